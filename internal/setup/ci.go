package setup

import (
	"cmp"
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"go.yaml.in/yaml/v3"

	"threadsmith/config"
	"threadsmith/deploy"
	"threadsmith/internal/workflows"
)

// planCI makes the files that scan in the host's CI. It fills in Source and Bot if the options lack them.
func (in *Init) planCI(ctx context.Context, draft Draft) (deploy.Installation, error) {
	agents := deploy.Agents()
	agent := agents[0]
	if at := slices.IndexFunc(agents, func(a deploy.Agent) bool { return a.Program == draft.Agent }); at >= 0 {
		agent = agents[at]
	} else {
		in.todo = append(in.todo, "The workflow installs "+agent.Program+": change that line if CI is to run another agent")
	}
	o := &in.Options
	if draft.Tracker.Kind == GitHub {
		o.Bot = cmp.Or(o.Bot, "github-actions[bot]")
	}
	if draft.Tracker.Kind != config.Local {
		if o.Source == "" {
			o.Source = in.Ask(ctx, "CI takes threadsmith from its repository. Where is that, as OWNER/NAME@REF on this server or URL@REF?")
		}
		if o.Bot == "" {
			o.Bot = in.Ask(ctx, "Which account's token will CI hold?")
		}
	}
	job := deploy.Job{
		Host: draft.Tracker, Agent: agent, Source: o.Source, Bot: o.Bot, Config: filepath.ToSlash(in.configFromTop()),
		Label: "threadsmith", BranchPrefix: config.DefaultBranchPattern.Prefix(),
		Workflows: projectWorkflows(os.DirFS(in.top), draft.Tracker.Kind),
	}
	if project := in.existing; project != nil {
		job.Label = project.Label
		job.BranchPrefix = project.Branch.Prefix()
		job.TicketsElsewhere = project.Tracker.URL != project.Host.URL || project.Tracker.Project != project.Host.Project
	}
	return job.Install()
}

// projectWorkflows lists the repository's own workflows, from the one folder that its host reads.
func projectWorkflows(top fs.FS, kind string) (found []deploy.Workflow) {
	folders := []string{".github/workflows"}
	if kind == Gitea {
		folders = []string{".forgejo/workflows", ".gitea/workflows", ".github/workflows"}
	}
	for _, folder := range folders {
		// The pattern is well formed, and Glob has no other error.
		paths, _ := fs.Glob(top, folder+"/*.y*ml")
		for _, path := range paths {
			var workflow struct{ Name string }
			// A file that cannot be read has no name, and the host shows it by its path.
			text, _ := fs.ReadFile(top, path)
			_ = yaml.Unmarshal(text, &workflow)
			if !workflows.IsOwn(workflow.Name) {
				found = append(found, deploy.Workflow{Path: path, Name: workflow.Name})
			}
		}
		if len(paths) > 0 {
			break
		}
	}
	return found
}

func (in *Init) writeCI(installation deploy.Installation) error {
	for _, file := range installation.Files {
		if err := in.create("workflow", shorten(filepath.Join(in.top, file.Path)), file.Text); err != nil {
			return err
		}
	}
	if _, err := os.Lstat(filepath.Join(in.top, deploy.IncludedGitLabFile)); err == nil {
		in.todo = slices.Insert(in.todo, 0, "Delete "+deploy.IncludedGitLabFile+" with its include, webhook, trigger token and schedule: "+
			"they let any comment start this project's other jobs")
	}
	in.todo = append(in.todo, "Commit the config and the workflow's files to the default branch")
	in.todo = append(in.todo, installation.Steps...)
	return nil
}
