package local_test

import (
	"testing"

	"threadsmith/internal/fake/localtest"
	"threadsmith/tracker/trackertest"
)

func desk(t *testing.T) trackertest.Desk   { t.Parallel(); return localtest.New(t) }
func forge(t *testing.T) trackertest.Forge { t.Parallel(); return localtest.New(t) }

func TestTracker(t *testing.T) { trackertest.TestTracker(t, desk) }
func TestHost(t *testing.T)    { trackertest.TestHost(t, forge) }
func TestReviews(t *testing.T) { trackertest.TestReviews(t, forge) }
