package recipe

import (
	"cmp"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// Service is a server that the gates need.
type Service struct {
	Entry
	Name, Ready string
	port        string
	// programs are those that Run and Ready use. They are nil if it is not known how to run the server.
	programs []string
}

// container is a service as CI starts it.
type container struct {
	// alias is its host's name inside CI.
	image, alias string
	env          variables
	// ports are as Docker takes them, with the outside one first.
	ports []string
}

// imageName takes an image's registry, owner and tag away.
func imageName(image string) string {
	name, _, _ := strings.Cut(path.Base(image), ":")
	name, _, _ = strings.Cut(name, "@")
	return name
}

func (c container) port(usual string) string {
	for _, mapping := range c.ports {
		outside, inside, isMapped := strings.Cut(strings.TrimSuffix(mapping, "/tcp"), ":")
		if _, err := strconv.Atoi(outside); err == nil && (!isMapped || inside == usual) {
			return outside
		}
	}
	return usual
}

// service says how to run the same server without a container.
func (c container) service() (s Service) {
	s.Name = imageName(c.image)
	switch s.Name {
	case "redis", "valkey":
		s.port = c.port("6379")
		s.Run = fmt.Sprintf("%s-server --port %s --save ''", s.Name, s.port)
		s.Ready = fmt.Sprintf("%s-cli -p %s ping", s.Name, s.port)
		s.programs = []string{s.Name + "-server", s.Name + "-cli"}
	case "postgres":
		s.port = c.port("5432")
		user := cmp.Or(c.env["POSTGRES_USER"], "postgres")
		s.Run = fmt.Sprintf(`data=$(mktemp -d) && initdb --auth trust --encoding UTF8 --username %s "$data"`, quote(user))
		if database := cmp.Or(c.env["POSTGRES_DB"], user); database != "postgres" {
			s.Run += fmt.Sprintf(` && echo %s | postgres --single -D "$data" postgres`, quote(`CREATE DATABASE "`+database+`"`))
		}
		s.Run += fmt.Sprintf(` && exec postgres -D "$data" -k "$data" -p %s`, s.port)
		s.Ready = "pg_isready --host localhost --port " + s.port
		if !strings.Contains(s.Run, "${") {
			s.programs = []string{"initdb", "postgres", "pg_isready"}
		}
	}
	return s
}

func (f *finder) addContainers(j job) {
	for _, c := range j.containers {
		s := c.service()
		s.From = j.from
		f.services = append(f.services, s)
	}
}

// chooseServices keeps one server for each port, since CI may try several makes or versions of one.
func (f *finder) chooseServices() {
	isServed := func(s Service) bool {
		return slices.ContainsFunc(f.recipe.Services, func(other Service) bool { return other.port == s.port || other.Name == s.Name })
	}
	for _, s := range f.services {
		if f.obstacleTo(s) == "" && !isServed(s) {
			f.recipe.Services = append(f.recipe.Services, s)
		}
	}
	for _, s := range f.services {
		if !isServed(s) {
			f.omit(Omission{Entry{Run: "the service " + s.Name, From: s.From}, f.obstacleTo(s)})
		}
	}
}

func (f *finder) obstacleTo(s Service) string {
	if s.programs == nil {
		return "the config needs a command for it under services"
	}
	for _, program := range s.programs {
		if !f.installed(program) {
			return program + " is not installed"
		}
	}
	return ""
}

var addressVariable = regexp.MustCompile(`HOST|URL|URI|ADDR|DSN|SERVER`)

// pointAtLoopback replaces the host names of a job's containers, since services run beside the gates.
func (j job) pointAtLoopback(env variables) variables {
	env = env.with(nil)
	for _, c := range j.containers {
		host := regexp.MustCompile(`(^|@|//)` + regexp.QuoteMeta(c.alias) + `($|/|:\d+(?:$|[/?]))`)
		for name, text := range env {
			if c.alias != "" && addressVariable.MatchString(name) && !strings.HasSuffix(name, "_METHOD") {
				env[name] = host.ReplaceAllString(text, "${1}localhost$2")
			}
		}
	}
	return env
}
