package recipe

import (
	"cmp"
	"regexp"

	"go.yaml.in/yaml/v3"
)

const circleFile = ".circleci/config.yml"

var circleParameter = regexp.MustCompile(`<< *(parameters|pipeline)\.[^>]*>>`)

// circleJobs reads the commands that CircleCI's jobs spell out. Those of orbs are not in the repository.
func (t tree) circleJobs() (jobs []job) {
	for name, node := range entries(decodeYAML[struct{ Jobs yaml.Node }](t.text(circleFile)).Jobs) {
		if ships(name) {
			continue
		}
		settings := decodeNode[struct {
			Docker []struct {
				Image       string
				Environment variables
			}
			Environment variables
			Steps       []struct{ Run yaml.Node }
		}](node)
		found := job{from: circleFile + ", job " + name}
		env := settings.Environment
		for i, image := range settings.Docker {
			// The job itself runs in the first image.
			if i == 0 {
				env = image.Environment.with(env)
			} else {
				found.containers = append(found.containers, container{image: image.Image, env: image.Environment})
			}
		}
		for _, s := range settings.Steps {
			run := decodeNode[struct {
				Command     string
				Environment variables
				Dir         string `yaml:"working_directory"`
			}](s.Run)
			script := circleParameter.ReplaceAllLiteralString(cmp.Or(run.Command, s.Run.Value), unknownValue)
			found.steps = append(found.steps, step{script: script, dir: run.Dir, env: env.with(run.Environment)})
		}
		jobs = append(jobs, found)
	}
	return jobs
}
