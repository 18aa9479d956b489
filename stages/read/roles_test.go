package read

import (
	"context"
	"testing"
	"time"

	"threadsmith/internal/expect"
	"threadsmith/stages/project"
	"threadsmith/tracker"
)

// writers is a service on which everyone may push, or nobody.
type writers struct {
	mayPush bool
	asked   int
}

func (w *writers) Self(context.Context) (tracker.Account, error) { return tracker.Account{}, nil }

func (w *writers) Named(context.Context, tracker.Account, string) (bool, error) { return false, nil }

func (w *writers) CanWrite(context.Context, tracker.Account) (bool, error) {
	w.asked++
	return w.mayPush, nil
}

func TestOnlyARecentYesSparesTheQuestion(t *testing.T) {
	service := new(writers)
	trusted := new(project.Trusted)
	const fresh, lenient = -time.Hour, time.Hour
	for _, step := range []struct {
		name            string
		mayPush         bool
		roleAge         time.Duration
		approver, asked bool
	}{
		{name: "a stranger", roleAge: lenient, asked: true},
		{name: "a right just granted", mayPush: true, roleAge: lenient, approver: true, asked: true},
		{name: "moments later", mayPush: true, roleAge: lenient, approver: true},
		{name: "the right is gone before publishing", roleAge: fresh, asked: true},
		{name: "and stays gone", roleAge: lenient, asked: true},
	} {
		*service = writers{mayPush: step.mayPush}
		pass := &roles{people: service, trusted: trusted, oldest: time.Now().Add(-step.roleAge)}
		role := expect.Value(pass.of(t.Context(), tracker.Account{ID: "1", Login: "writer"}))(t)
		if role.Approver != step.approver || (service.asked > 0) != step.asked {
			t.Errorf("%s: got %+v after %d questions", step.name, role, service.asked)
		}
	}
}
