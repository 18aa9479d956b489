package plan

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"threadsmith/internal/lists"
	"threadsmith/internal/plaintext"
	"threadsmith/markers"
	"threadsmith/markers/markdown"
	"threadsmith/stages/job"
	"threadsmith/stages/prompt"
)

// relatedRepositories shows the planner those that it may see, and tells it in which it may open parts.
func (p *planner) relatedRepositories(ctx context.Context) (prompt.Section, error) {
	var lines []string
	for _, name := range p.config.Related {
		line, err := p.addRepository(ctx, name)
		if job.IsTemporary(ctx, err) {
			return prompt.Section{}, err
		}
		if err != nil {
			// The cause stays in the log, since it may say more of that project than this one's readers should know.
			p.job.Project.Log.Warn("a related project is left out of a plan", "ticket", p.ticket.ID, "related", name, "error", err)
			p.noteInOutlook("The planner could not read the project %s; `threadsmith doctor` says why.", markdown.Code(name))
			line = "It could not be read, and no part may name it."
		}
		lines = append(lines, name+": "+line)
	}
	return prompt.Section{Title: "the related projects", Text: plaintext.Bullets(lines), Rank: prompt.Essential}, nil
}

// addRepository returns what the planner is told of one project.
func (p *planner) addRepository(ctx context.Context, name string) (string, error) {
	link, err := p.job.Project.LinkTo(ctx, name)
	if err != nil {
		return "", err
	}
	files := "You cannot see its files, so do not guess at them."
	if link.MayRead {
		folder, err := p.job.Tools.ShowRepository(ctx, link.Project)
		if err != nil {
			return "", err
		}
		files = "Its files are in " + folder + " (read-only, with no history)."
	} else {
		p.unseen = append(p.unseen, name)
	}
	if link.Unsure && (!link.MayRead || !link.MayWrite) {
		p.noteInOutlook("Work cannot pass freely between this project and %s: %s", markdown.Code(name), job.WhyClosed(link))
	}
	if !link.MayWrite || p.ticket.Confidential() {
		return files + " No part may name it.", nil
	}
	p.openToParts = append(p.openToParts, name)
	return files + " A part may name it.", nil
}

// nameProjects spells each part's project as the config does, and leaves out the ticket's own.
func (p *planner) nameProjects(plan markers.Plan) {
	for i, part := range plan.Parts {
		typed := strings.TrimSpace(part.Project)
		if name, isRelated := p.config.RelatedName(typed); isRelated {
			plan.Parts[i].Project = name
		} else if typed == "" || strings.EqualFold(typed, p.config.Name) {
			plan.Parts[i].Project = ""
		}
	}
}

func (p *planner) projectFaults(plan markers.Plan) (faults []string) {
	choice := "Leave it empty: no other project takes parts of this ticket."
	if len(p.openToParts) > 0 {
		choice = "Leave it empty for this project, or name one of: " + strings.Join(p.openToParts, ", ") + "."
	}
	for i, part := range plan.Parts {
		if part.Project != "" && !slices.Contains(p.openToParts, part.Project) {
			faults = append(faults, fmt.Sprintf(`parts[%d]: "project" cannot be %q. %s`, i, plaintext.Clip(part.Project, 100), choice))
		}
	}
	return faults
}

// partsElsewhere tells an approver what an approval sets off in other projects. It is empty if no part leaves this one.
func (p *planner) partsElsewhere(plan markers.Plan) markdown.Text {
	names := lists.Without(lists.Map(plan.Parts, func(part markers.Part) string { return part.Project }), []string{""})
	if len(names) == 0 {
		return ""
	}
	slices.Sort(names)
	const form = "Approving this opens parts in %s. Their plans need the word of an approver there, and their costs count there."
	line := markdown.Sprintf(form, markdown.Codes(slices.Compact(names)))
	if blind := lists.Keep(p.unseen, func(name string) bool { return slices.Contains(names, name) }); len(blind) > 0 {
		line += markdown.Sprintf(" The planner was not shown %s, which fewer people may read.", markdown.Codes(blind))
	}
	return line
}
