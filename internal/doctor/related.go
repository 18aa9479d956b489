package doctor

import (
	"context"
	"fmt"

	"threadsmith/internal/git"
)

// tryRelated has a check for each related project.
func (e *examiner) tryRelated(ctx context.Context) {
	for _, name := range e.project.Config.Related {
		check := func(ctx context.Context) Check { return e.checkRelated(ctx, name) }
		e.try(ctx, "related "+name, check, "git", "state folder", "repository")
	}
}

func (e *examiner) checkRelated(ctx context.Context, name string) Check {
	link, err := e.project.LinkTo(ctx, name)
	if err == nil && link.MayRead {
		_, err = link.Project.Mirror.HostRefs(ctx, git.Heads+"*")
	}
	switch {
	case err != nil:
		return failed(err, fmt.Sprintf("give this machine the tokens of %s too, and run `threadsmith doctor --project %s`", name, name))
	case link.MayRead && link.MayWrite:
		return ok("the planner sees it, and parts can be opened there")
	}
	check := ok("the planner does not see it, and no part can be opened there")
	if link.MayRead {
		check = ok("the planner sees it, but no part can be opened there, since more people may read it")
	} else if link.MayWrite {
		check = ok("parts can be opened there, but the planner does not see it, since fewer people may read it")
	}
	if link.Unsure || !link.MayRead && !link.MayWrite {
		check.Status = Warning
		check.Fix = "set `visibility` on each of the two projects whose service cannot tell who reads it, or is a server of your own"
	}
	return check
}
