package main

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"threadsmith/internal/learn"
	"threadsmith/internal/lists"
	"threadsmith/scanner"
	"threadsmith/stages/project"
)

// offers leaves out a shared file unless all the projects that read it are open, since they decide what may go into it.
// So it finds none under --project, and on a worker none for a file that another queue reads.
func (a *app) offers(ctx context.Context, open []*scanner.Project) ([]learn.Offer, error) {
	isLeftOut := map[string]bool{}
	for _, settings := range a.config.Projects {
		if scanner.Named(open, settings.Name) == nil {
			isLeftOut[settings.Learn.Shared] = true
		}
	}
	projects := lists.Map(open, func(p *scanner.Project) *project.Project { return p.Project })
	return learn.Offers(ctx, lists.Keep(projects, func(p *project.Project) bool { return !isLeftOut[p.Config.Learn.Shared] }))
}

// offersOrWarn is for a run whose own work is done, whatever another project's trouble.
func (a *app) offersOrWarn(ctx context.Context, projects []*scanner.Project) []learn.Offer {
	found, err := a.offers(ctx, projects)
	if err != nil {
		a.log.Warn("no lessons are offered for a shared file", "error", err)
	}
	return found
}

func (a *app) logOffers(ctx context.Context, projects []*scanner.Project) {
	for _, offer := range a.offersOrWarn(ctx, projects) {
		a.log.Info("a lesson could be shared", "lesson", offer.Text, "take", "threadsmith learn --share "+offer.ID)
	}
}

func (a *app) printOffers(offers []learn.Offer) {
	for _, offer := range offers {
		a.say("Reliable in %s: %s", strings.Join(offer.Projects, " and "), oneLine(offer.Text))
		if offer.File == "" {
			a.say("  To give it to every project, set learn.shared, then: threadsmith learn --share %s", oneLine(offer.ID))
		} else {
			a.say("  To add it to %s: threadsmith learn --share %s", offer.File, oneLine(offer.ID))
		}
	}
}

func (a *app) share(ctx context.Context, id string) error {
	if a.project != "" {
		return usagef("--share looks at every project, so it cannot be used with --project")
	}
	projects, err := a.openChosen()
	if err != nil {
		return err
	}
	all, err := a.offers(ctx, projects)
	if err != nil {
		return err
	}
	taken := lists.Keep(all, func(offer learn.Offer) bool { return offer.ID == id })
	if len(taken) == 0 {
		return fmt.Errorf("no lesson %q is on offer; threadsmith learn lists those that are", id)
	}
	for _, offer := range taken {
		p := projects[slices.IndexFunc(projects, func(p *scanner.Project) bool { return p.Project.Config.Name == offer.Projects[0] })]
		if err := learn.Share(ctx, p.Project, p, offer); err != nil {
			return err
		}
		if !a.json {
			a.say("Added to %s: %s", offer.File, oneLine(offer.Text))
		}
	}
	if !a.json {
		return nil
	}
	return a.printJSON(struct {
		Shared []learn.Offer `json:"shared"`
	}{taken})
}
