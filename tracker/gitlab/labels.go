package gitlab

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	sdk "github.com/xanzy/go-gitlab"

	"threadsmith/tracker"
	"threadsmith/tracker/internal/httpapi"
)

// spellings lists the labels of the project and its groups that equal name but for case. To GitLab, those are different labels.
func (g *GitLab) spellings(ctx context.Context, name string) ([]string, error) {
	labels, err := allPages(func(page sdk.ListOptions) ([]*sdk.Label, *sdk.Response, error) {
		options := &sdk.ListLabelsOptions{ListOptions: page, Search: &name, IncludeAncestorGroups: new(true)}
		return g.api.Labels.ListLabels(g.repo.String(), options, sdk.WithContext(ctx))
	})
	if errors.Is(err, tracker.ErrNotFound) {
		return nil, g.unreachable()
	}
	var found []string
	for _, label := range labels {
		if strings.EqualFold(label.Name, name) && !slices.Contains(found, label.Name) {
			found = append(found, label.Name)
		}
	}
	return found, err
}

// ensureLabels makes the labels that the project lacks, and returns all as the project spells them.
func (g *GitLab) ensureLabels(ctx context.Context, names []string, styleOf func(string) tracker.LabelStyle) (*sdk.LabelOptions, error) {
	var labels sdk.LabelOptions
	for _, name := range names {
		if strings.Contains(name, ",") {
			return nil, fmt.Errorf("the label %q holds a comma, which GitLab does not allow", name)
		}
		known, err := g.spellings(ctx, name)
		if err == nil && len(known) == 0 {
			style := styleOf(name)
			options := &sdk.CreateLabelOptions{Name: &name, Color: &style.Color, Description: &style.Description}
			err = errorOf(g.api.Labels.CreateLabel(g.repo.String(), options, sdk.WithContext(ctx)))
		}
		// Another worker may have made it meanwhile.
		if err != nil && !httpapi.HasStatus(err, http.StatusConflict) && !httpapi.HasStatus(err, http.StatusBadRequest) {
			return nil, err
		}
		if len(known) > 0 {
			name = known[0]
		}
		labels = append(labels, name)
	}
	return orNil(labels), nil
}

// orNil keeps an empty list out of a request.
func orNil(labels sdk.LabelOptions) *sdk.LabelOptions {
	if len(labels) == 0 {
		return nil
	}
	return &labels
}

// Relabel implements tracker.Tracker.
func (g *GitLab) Relabel(ctx context.Context, id string, add, remove []string) error {
	before, err := checked(g.api.Issues.GetIssue(g.repo.String(), numberOf(id), sdk.WithContext(ctx)))
	if err != nil {
		return err
	}
	add = slices.DeleteFunc(slices.Clone(add), tracker.Draft{Labels: before.Labels}.HasLabel)
	remove = slices.DeleteFunc(before.Labels, func(label string) bool { return !tracker.ContainsFold(remove, label) })
	if len(add)+len(remove) == 0 {
		return nil
	}
	added, err := g.ensureLabels(ctx, add, tracker.StyleOf)
	if err != nil {
		return err
	}
	options := &sdk.UpdateIssueOptions{AddLabels: added, RemoveLabels: orNil(remove)}
	after, err := checked(g.api.Issues.UpdateIssue(g.repo.String(), numberOf(id), options, sdk.WithContext(ctx)))
	if err != nil {
		return err
	}
	return checkLabels(after, add, remove)
}

// checkLabels confirms a change of labels. GitLab drops, without an error, those that an account may not set.
func checkLabels(after *sdk.Issue, added, removed []string) error {
	has := tracker.Draft{Labels: after.Labels}.HasLabel
	if slices.ContainsFunc(removed, has) || slices.ContainsFunc(added, func(name string) bool { return !has(name) }) {
		return fmt.Errorf("GitLab ignored the labels for %s: give the token's account the Reporter role or more", after.WebURL)
	}
	return nil
}
