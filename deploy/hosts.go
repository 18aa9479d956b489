package deploy

import (
	"cmp"
	"path"
)

// host is what differs between the hosts' installations.
type host struct {
	files []placement
	// token is the token's variable, as the ready files name it.
	token string
	steps []string
}

// placement says where in the repository a ready file goes.
type placement struct{ ready, path string }

const (
	githubFolder = ".github/workflows"
	giteaFolder  = ".gitea/workflows"
	// gitlabFolder is outside .gitlab, all of which many pipelines include by a pattern.
	gitlabFolder = ".threadsmith/ci"
)

// IncludedGitLabFile is where the first release put a job for the project's own pipeline to include.
const IncludedGitLabFile = ".gitlab/ci/threadsmith.yml"

func (j Job) forHost() (h host, known bool) {
	switch j.Host.Kind {
	case "github":
		return j.onGitHub(), true
	case "gitea":
		return j.onGitea(), true
	case "gitlab":
		return j.onGitLab(), true
	}
	return host{}, false
}

func (j Job) onGitHub() host {
	return host{
		files: []placement{
			{"github.yml", githubFolder + "/threadsmith.yml"}, {"github-review.yml", githubFolder + "/threadsmith-review.yml"},
		},
		token: "GH_TOKEN",
		steps: []string{
			"Add the Actions secret " + j.Agent.Key,
			"In the repository's Actions settings, allow GitHub Actions to create pull requests",
			"For your own CI to run on those pull requests, give the workflow a GitHub App's token, as its comments show",
			"Once it is committed, run the workflow by hand: that fills the cache, which a comment's run can only read",
		},
	}
}

func (j Job) onGitea() host {
	// Gitea reads GitHub's folder only while it has none of its own, so making that would switch the project's CI off.
	folder := giteaFolder
	if len(j.Workflows) > 0 {
		folder = path.Dir(j.Workflows[0].Path)
	}
	return host{
		files: []placement{{"gitea.yml", folder + "/threadsmith.yml"}, {"gitea-review.yml", folder + "/threadsmith-review.yml"}},
		token: "GITEA_TOKEN",
		steps: []string{
			"Add the Actions secrets " + j.Agent.Key + " and THREADSMITH_TOKEN, a token of " + j.Bot,
			"For the sandbox, use a runner that runs jobs on its host or has container.privileged set",
		},
	}
}

// runnerProject is the GitLab project whose only pipeline is the job.
func (j Job) runnerProject() string { return j.Host.Project + "-threadsmith" }

func (j Job) onGitLab() host {
	const pipeline, template, token = gitlabFolder + "/threadsmith.yml", gitlabFolder + "/webhook.txt", "GITLAB_TOKEN"
	runner := j.runnerProject()
	return host{
		files: []placement{{"gitlab.yml", pipeline}, {"gitlab-webhook.txt", template}},
		token: token,
		steps: []string{
			"Create the private project " + runner + " with a README on the branch main, and make " + j.Bot + " its Maintainer",
			"There, set the CI/CD configuration file to " + pipeline + "@" + j.Host.Project,
			"There, add the masked, protected variables " + j.Agent.Key + " and " + cmp.Or(j.Host.TokenEnv, token) + ", a token of " +
				j.Bot,
			"There, add a pipeline schedule for main at " + j.schedule(),
			"In " + j.Host.Project + ", add a webhook for comments, issues, merge requests and pipelines. Its URL is " + j.Host.URL +
				"/api/graphql, its header Authorization is Bearer and that token, and its custom template is " + template,
		},
	}
}
