package github

import (
	"context"
	"fmt"
	"strings"

	sdk "github.com/google/go-github/v66/github"

	"threadsmith/tracker"
	"threadsmith/tracker/internal/httpapi"
)

// projectItemFields needs no paging of fields, since a project has at most 50.
const projectItemFields = `projectItems(first: 100, includeArchived: false) { nodes { id project { id
	fields(first: 100) { nodes { ... on ProjectV2SingleSelectField { id name options { id name } } } } } } }`

type projectItem struct {
	ID      string
	Project struct {
		ID     string
		Fields page[struct {
			ID, Name string
			Options  []struct{ ID, Name string }
		}]
	}
}

// Move implements tracker.Tracker. Any status but Closed is an option of the
// Status field, and is set in each of the issue's projects that has it.
func (g *GitHub) Move(ctx context.Context, id, status string) error {
	found, err := g.restIssue(ctx, id)
	if err != nil || isClosed(found) {
		return err
	}
	if strings.EqualFold(status, tracker.Closed) {
		request := &sdk.IssueRequest{State: new("closed"), StateReason: new("completed")}
		_, err := checked(g.rest.Issues.Edit(ctx, g.repo.Owner(), g.repo.Base(), found.GetNumber(), request))
		return err
	}
	placed, err := queryByNumber[struct{ ProjectItems page[projectItem] }](ctx, g, "issue", id, projectItemFields)
	if err != nil {
		return fmt.Errorf("cannot read the projects of #%s: %w", id, err)
	}
	if len(placed.ProjectItems.Nodes) == 0 {
		return fmt.Errorf("cannot move #%s to %q: it is in no GitHub Project that this token can see", id, status)
	}
	choices, offered := choicesOf(placed.ProjectItems.Nodes, status)
	if len(choices) == 0 {
		return fmt.Errorf("cannot move #%s to %q: the Status of its projects offers only %q", id, status, offered)
	}
	const mutation = `mutation($project: ID!, $item: ID!, $field: ID!, $option: String!) { updateProjectV2ItemFieldValue(input: {
		projectId: $project, itemId: $item, fieldId: $field, value: {singleSelectOptionId: $option}}) { clientMutationId } }`
	for _, choice := range choices {
		if err := g.graph.Mutate(ctx, mutation, choice, nil); err != nil {
			return fmt.Errorf("cannot move #%s to %q: %w", id, status, err)
		}
	}
	return nil
}

// choicesOf returns the variables that set the status in each project that has it, and the names of all statuses on offer.
func choicesOf(items []projectItem, status string) (choices []httpapi.Variables, offered []string) {
	for _, item := range items {
		for _, field := range item.Project.Fields.Nodes {
			if field.Name != "Status" {
				continue
			}
			for _, option := range field.Options {
				offered = append(offered, option.Name)
				if strings.EqualFold(strings.TrimSpace(option.Name), strings.TrimSpace(status)) {
					choices = append(choices, httpapi.Variables{
						"project": item.Project.ID,
						"item":    item.ID,
						"field":   field.ID,
						"option":  option.ID,
					})
				}
			}
		}
	}
	return choices, offered
}
