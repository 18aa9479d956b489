package tracker_test

import (
	"regexp"
	"testing"

	"threadsmith/markers"
	"threadsmith/tracker"
)

func TestEachLabelHasAStyleOfItsOwn(t *testing.T) {
	labels := []string{"threadsmith"}
	for _, phase := range markers.Phases() {
		labels = append(labels, tracker.StateLabelPrefix+string(phase))
	}
	taken := map[string]bool{}
	for _, label := range labels {
		style := tracker.StyleOf(label)
		isValid := regexp.MustCompile(`^#[0-9a-f]{6}$`).MatchString(style.Color) && len(style.Description) <= 100
		if !isValid || taken[style.Color] || taken[style.Description] {
			t.Errorf("the style of %s is invalid, or another's: %+v", label, style)
		}
		taken[style.Color] = true
		taken[style.Description] = true
	}
}
