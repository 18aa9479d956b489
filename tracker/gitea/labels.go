package gitea

import (
	"context"
	"encoding/json"
	"net/http"
	"slices"
	"strings"

	sdk "code.gitea.io/sdk/gitea"

	"threadsmith/tracker"
)

// Relabel implements tracker.Tracker. Swapping two labels that exist takes two requests.
func (g *Gitea) Relabel(ctx context.Context, id string, add, remove []string) error {
	if len(add)+len(remove) == 0 {
		return nil
	}
	held, err := g.addLabels(ctx, id, add)
	if err != nil {
		return err
	}
	for _, label := range held {
		if tracker.ContainsFold(remove, label.Name) && !tracker.ContainsFold(add, label.Name) {
			if err := explain(g.api(ctx).DeleteIssueLabel(g.repo.Owner(), g.repo.Base(), numberOf(id), label.ID)); err != nil {
				return err
			}
		}
	}
	return nil
}

// addLabels returns all of the ticket's labels. It adds by name, which unlike
// a remembered id cannot go stale. Gitea passes over names that it does not know.
func (g *Gitea) addLabels(ctx context.Context, id string, names []string) ([]*sdk.Label, error) {
	if len(names) == 0 {
		return checked(g.api(ctx).GetIssueLabels(g.repo.Owner(), g.repo.Base(), numberOf(id), sdk.ListLabelsOptions{ListOptions: unpaged}))
	}
	body, _ := json.Marshal(struct { // It holds nothing that JSON refuses.
		Labels []string `json:"labels"`
	}{names})
	held, err := checked(call[[]*sdk.Label](ctx, g, http.MethodPost, "/issues/"+idOf(numberOf(id))+"/labels", body))
	unknown := slices.DeleteFunc(slices.Clone(names), func(name string) bool { return tracker.ContainsFold(namesOf(held), name) })
	if err != nil || len(unknown) == 0 {
		return held, err
	}
	ids, err := g.ensureLabels(ctx, unknown, tracker.StyleOf)
	if err != nil {
		return nil, err
	}
	return checked(g.api(ctx).AddIssueLabels(g.repo.Owner(), g.repo.Base(), numberOf(id), sdk.IssueLabelsOption{Labels: ids}))
}

func namesOf(labels []*sdk.Label) []string {
	var names []string
	for _, label := range labels {
		names = append(names, label.Name)
	}
	return names
}

// labels lists those of the repository and of its organisation.
func (g *Gitea) labels(ctx context.Context) ([]*sdk.Label, error) {
	api := g.api(ctx)
	key := func(label *sdk.Label) int64 { return label.ID }
	own, err := allPages(key, func(page sdk.ListOptions) ([]*sdk.Label, *sdk.Response, error) {
		return api.ListRepoLabels(g.repo.Owner(), g.repo.Base(), sdk.ListLabelsOptions{ListOptions: page})
	})
	if err != nil {
		return nil, err
	}
	shared, err := allPages(key, func(page sdk.ListOptions) ([]*sdk.Label, *sdk.Response, error) {
		return api.ListOrgLabels(g.repo.Owner(), sdk.ListOrgLabelsOptions{ListOptions: page})
	})
	if err != nil && !isHidden(err) {
		return nil, err
	}
	return append(own, shared...), nil
}

// ensureLabels creates the labels that do not exist, and returns the ids of all.
func (g *Gitea) ensureLabels(ctx context.Context, names []string, styleOf func(string) tracker.LabelStyle) ([]int64, error) {
	if len(names) == 0 {
		return nil, nil
	}
	g.labelling.Lock()
	defer g.labelling.Unlock()
	known, err := g.labels(ctx)
	if err != nil {
		return nil, err
	}
	var ids []int64
	for _, name := range names {
		at := slices.IndexFunc(known, func(label *sdk.Label) bool { return strings.EqualFold(label.Name, name) })
		if at < 0 {
			style := styleOf(name)
			options := sdk.CreateLabelOption{Name: name, Color: style.Color, Description: style.Description}
			label, err := checked(g.api(ctx).CreateLabel(g.repo.Owner(), g.repo.Base(), options))
			if err != nil {
				return nil, err
			}
			at = len(known)
			known = append(known, label)
		}
		ids = append(ids, known[at].ID)
	}
	return ids, nil
}
