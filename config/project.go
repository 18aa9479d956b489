package config

import (
	"cmp"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/bmatcuk/doublestar/v4"
)

const maxName = 100

var (
	notInName  = regexp.MustCompile(`[^\pL\pM\pN._-]+`)
	globSyntax = regexp.MustCompile(`[*?\[\]{}\\]`)
)

func (l loader) project(at location, schedule string) Project {
	p := defaultProject(schedule)
	at.decode(reflect.ValueOf(&p).Elem())

	kind := l.tracker(at.key("tracker"), &p.Tracker)
	l.host(at.key("host"), &p.Host, p.Tracker, kind)
	p.Name = cmp.Or(p.Name, l.defaultName(p.Tracker))
	p.WebhookSecretEnv = variable(at.key("webhook_secret_env"), p.WebhookSecretEnv)
	checkSchedule(at.key("schedule"), p.Schedule)
	if p.Learn.Schedule != "" {
		checkSchedule(at.key("learn").key("schedule"), p.Learn.Schedule)
	}
	p.Learn.Shared = l.path(at.key("learn").key("shared"), p.Learn.Shared)
	checkFleetName(at.key("task_queue"), p.TaskQueue)
	if p.Label == "" || strings.Contains(p.Label, ",") {
		at.key("label").fail("is not one label", "name the label that enrols a ticket, without commas")
	}

	tidyAccounts(at.key("trust").key("approvers"), p.Trust.Approvers)
	tidyAccounts(at.key("trust").key("bots"), p.Trust.Bots)
	if kind.NeedsApprovers && len(p.Trust.Approvers) == 0 {
		problem := fmt.Sprintf("is missing, and %s cannot say who has write access to the code", kind.Name)
		at.key("trust").key("approvers").fail(problem, "list the accounts that may approve plans")
	}
	// Tools that follow YAML 1.1 save on and off as true and false.
	switch p.Autonomy {
	case "true":
		p.Autonomy = AutonomyOn
	case "false":
		p.Autonomy = AutonomyOff
	}
	at.key("autonomy").oneOf(string(p.Autonomy), string(AutonomyOff), string(AutonomyAsk), string(AutonomyOn), string(AutonomyYolo))
	at.key("forge").oneOf(string(p.Forge), string(ForgeAgent), string(ForgeExternal))
	if p.Visibility != "" {
		at.key("visibility").oneOf(p.Visibility, VisibilityPrivate, VisibilityPublic)
	}

	l.agents(at.key("agent"), &p.Agent)
	l.sandbox(at.key("sandbox"), &p.Sandbox)
	tidyGlobs(at.key("setup_inputs"), p.SetupInputs)
	nameServices(at.key("services"), p.Services)
	nameGates(at.key("gates"), p.Gates)
	l.scope(at.key("scope"), &p.Scope)
	checkBranch(at.key("branch"), p.Branch)
	l.commit(at.key("commit"), &p.Commit)
	checkLimits(at.key("limits"), p.Limits)
	return p
}

func (l loader) defaultName(tracker Service) string {
	name := path.Base(cmp.Or(tracker.Project, filepath.Base(filepath.Dir(l.file))))
	return cmp.Or(strings.Trim(notInName.ReplaceAllString(name, "-"), ".-"), "project")
}

func tidyAccounts(at location, names []string) {
	for i, name := range names {
		names[i] = strings.TrimPrefix(name, "@")
		if names[i] == "" {
			at.item(i).fail("has an empty name", "fill it in or remove it")
		}
	}
}

func nameGates(at location, gates []Gate) {
	seen := map[string]bool{}
	for i, gate := range gates {
		if gate.Run == "" {
			at.item(i).key("run").fail("is missing", "give the command that must pass, such as run: go test ./...")
		}
		firstLine, _, _ := strings.Cut(gate.Run, "\n")
		name := cmp.Or(gate.Name, firstLine)
		if seen[name] {
			at.item(i).fail(fmt.Sprintf("has two entries named %q", name), "give each its own name")
		}
		gates[i].Name = name
		seen[name] = true
	}
}

func (l loader) scope(at location, s *Scope) {
	tidyGlobs(at.key("protected"), s.Protected)
	tidyGlobs(at.key("always"), s.Always)
	tidyGlobs(at.key("locks"), s.Locks)
	tidyGlobs(at.key("tests"), s.Tests)
	// The config protects itself, under whatever name it has.
	configFile := globSyntax.ReplaceAllString(filepath.Base(l.file), `\$0`)
	own := append([]string{configFile}, s.Protected...)
	s.Protected = alwaysProtected()
	for _, glob := range own {
		if !slices.Contains(s.Protected, glob) {
			s.Protected = append(s.Protected, glob)
		}
	}
}

// tidyGlobs rewrites /dir/ and ./dir/, which as they stand would match no path that git reports.
func tidyGlobs(at location, globs []string) {
	for i, typed := range globs {
		glob := strings.TrimPrefix(strings.TrimPrefix(typed, "./"), "/")
		if strings.HasSuffix(glob, "/") {
			glob += "**"
		}
		if glob == "" || strings.HasPrefix(glob, "!") || strings.HasPrefix(glob, "../") || !doublestar.ValidatePattern(glob) {
			const fix = `write a path inside the repository, such as "migrations/**", with brackets closed and no leading !`
			at.item(i).fail(fmt.Sprintf("has the bad glob %q", typed), fix)
		}
		globs[i] = glob
	}
}

func (l loader) commit(at location, c *Commit) {
	if strings.ContainsAny(c.Name, "<>\n") {
		at.key("name").fail("is not a name that git takes", "write the name alone, and the address under email")
	}
	if c.Email != "" && !strings.Contains(c.Email, "@") || strings.ContainsAny(c.Email, "<> \n") {
		at.key("email").fail("is not an address", "write it like bot@example.com")
	}
	if c.Sign != "" {
		at.key("sign").oneOf(c.Sign, "ssh", "openpgp")
	}
	switch {
	case strings.Contains(c.Key, "PRIVATE KEY"):
		at.key("key").fail("holds the key itself", "give the path of an SSH key, or the ID of an OpenPGP key")
	case c.Sign == "" && c.Key != "":
		at.key("sign").fail("is missing, so the key would not be used", "set it to ssh or openpgp")
	case c.Sign != "ssh":
	case c.Key == "":
		at.key("key").fail("is missing", "give the path of the SSH key to sign with")
	case !strings.HasPrefix(c.Key, "key::") && !strings.Contains(c.Key, " AAAA"): // Git also takes a public key itself.
		c.Key = l.path(at.key("key"), c.Key)
	}
}

func checkLimits(at location, limits Limits) {
	atLeast(at.key("job_timeout"), limits.JobTimeout, time.Millisecond)
	atLeast(at.key("lease"), limits.Lease, 2*time.Second)
	atLeast(at.key("backoff"), limits.Backoff, 0)
	atLeast(at.key("ci_wait"), limits.CIWait, 0)
	atLeast(at.key("plans"), limits.Plans, 1)
	atLeast(at.key("repairs"), limits.Repairs, 0)
	atLeast(at.key("runs"), limits.Runs, 1)
	atLeast(at.key("plan_size"), limits.PlanSize, 2)
	atLeast(at.key("small_plan"), limits.SmallPlan, 0)
	atLeast(at.key("context"), limits.Context, 20_000)
	checkSpend(at.key("ticket_usd"), limits.TicketUSD)
	checkSpend(at.key("ticket_tokens"), float64(limits.TicketTokens))
	checkSpend(at.key("daily_usd"), limits.DailyUSD)
}

func checkSpend(at location, limit float64) {
	if limit <= 0 {
		at.fail(fmt.Sprintf("is %v, which allows no work and does not mean unlimited", limit), "set the most that you are willing to spend")
	}
}

// checkNames makes sure that each name can serve as a folder and in a URL, also where case is ignored.
func checkNames(locations []location, projects []Project) {
	lines := map[string]int{}
	for i, p := range projects {
		at := locations[i].key("name")
		if notInName.MatchString(p.Name) || strings.Trim(p.Name, ".") != p.Name || len(p.Name) > maxName {
			problem := fmt.Sprintf("%q cannot name a folder", p.Name)
			at.fail(problem, fmt.Sprintf("use up to %d letters, digits, dashes, underscores and inner dots", maxName))
		}
		if line, taken := lines[strings.ToLower(p.Name)]; taken {
			at.fail(fmt.Sprintf("%q is taken by the project on line %d", p.Name, line), "give each project its own name")
		}
		lines[strings.ToLower(p.Name)] = locations[i].line
	}
}

// checkRoutes refuses two projects that would both take every ticket.
func checkRoutes(locations []location, projects []Project) {
	for i, p := range projects {
		for _, other := range projects[:i] {
			if p.SharesTickets(other) && strings.EqualFold(p.Label, other.Label) && p.Route.Empty() && other.Route.Empty() {
				problem := fmt.Sprintf("is missing, so %s and %s would take the same tickets", other.Name, p.Name)
				locations[i].key("route").fail(problem, "give one of them a route or another label")
			}
		}
	}
}

// SharesTickets reports whether two projects read one project of one tracker. Their filters may overlap, so those do not part them.
func (p Project) SharesTickets(other Project) bool {
	a, b := p.Tracker, other.Tracker
	return a.URL == b.URL && strings.EqualFold(a.Project, b.Project) && a.Path == b.Path
}

// Empty reports whether the route names nothing.
func (r Route) Empty() bool { return len(r.Labels)+len(r.Components) == 0 }

// WebhookSecret is empty if the project names no variable for it, or that variable is not set. It then takes no webhooks.
func (p *Project) WebhookSecret() string { return strings.TrimSpace(os.Getenv(p.WebhookSecretEnv)) }

// LacksWebhookSecret reports whether the project is meant to take webhooks, and cannot.
func (p *Project) LacksWebhookSecret() bool {
	return p.WebhookSecretEnv != "" && p.WebhookSecret() == ""
}
