package playbook_test

import (
	"reflect"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"threadsmith/internal/expect"
	"threadsmith/internal/lessons"
	"threadsmith/internal/playbook"
	"threadsmith/markers"
)

func endpoint() playbook.Playbook {
	return playbook.Playbook{
		Title: "Endpoint", When: "a ticket asks for an endpoint.",
		Parts: []playbook.Part{
			{
				Title:      "Add the schema",
				Body:       "Start from the last one.",
				Acceptance: []markers.Acceptance{{Text: "It lints", Check: "make lint"}},
			},
			{Title: "Serve <name>", Acceptance: []markers.Acceptance{{Text: "It answers", Check: "go test ./<name>"}}},
		},
		Acceptance: []markers.Acceptance{{Text: "It is documented"}},
	}
}

func TestParse(t *testing.T) {
	const unindented = "# Endpoint\x00\n\na ticket asks for\nan endpoint.\n\nMore prose.\n\n" +
		"1) Add the schema\nStart from the last one.\n- It lints: `make lint`\n" +
		"2) Serve <name> Check: It answers: `go test ./<name>`\n\n" +
		"**Acceptance:**\n- It is documented"
	const withHeadings = "---\ndescription: a ticket asks for an endpoint.\n---\n# Endpoint\n" +
		"## Part 1: Add the schema\nStart from the last one.\n### Checks\n- [ ] It lints\n```\nmake lint\n```\n" +
		"## 2. Serve <name>\nAcceptance: It answers: `go test ./<name>`\n" +
		"## Done when\n* It is documented\n## Notes\n- Other"
	const fromAWordProcessor = "Endpoint\n===\n\n## When to use\n\na ticket asks for an endpoint.\n\n## Steps\n\n" +
		"\t•\u00a0**Add the schema**: Start from the last one.\n\t\t•\tIt\n\t\tlints: `make lint`\n" +
		"\t• Serve <name>\n\t\t- It answers：`go test ./<name>`\n\n" +
		"## Acceptance\n- It is\n  documented"
	for _, text := range []string{endpoint().String(), unindented, withHeadings, fromAWordProcessor} {
		if got := playbook.Parse(text); !reflect.DeepEqual(got, endpoint()) {
			t.Errorf("%q gave\n%+v", text, got)
		}
	}
}

func TestComplete(t *testing.T) {
	documented := markers.Acceptance{Text: "It is documented"}
	for name, c := range map[string]struct{ plan, want markers.Plan }{
		"one piece": {
			markers.Plan{Steps: []string{"Serve carts from the store."}, Acceptance: []markers.Acceptance{{Text: "It lints."}}},
			markers.Plan{
				Steps: []string{"Add the schema", "Serve carts from the store."},
				Acceptance: []markers.Acceptance{
					{Text: "It lints.", Check: "make lint"},
					documented,
					{Text: "It answers: `go test ./<name>`"},
				},
			},
		},
		"in its own terms": {
			markers.Plan{Parts: []markers.Part{{Title: "Describe carts"}, {Title: "Serve carts", Body: "Run go test ./carts"}}},
			markers.Plan{
				Parts: []markers.Part{
					{Title: "Describe carts", Body: "Acceptance: It lints: `make lint`"},
					{Title: "Serve carts", Body: "Run go test ./carts"},
				},
				Acceptance: []markers.Acceptance{documented},
			},
		},
		"a part is missing": {
			markers.Plan{Parts: []markers.Part{{Title: "Add the schema", Body: "It lints."}}},
			markers.Plan{
				Parts: []markers.Part{
					{Title: "Add the schema", Body: "It lints."},
					{Title: "Serve <name>", Body: "Acceptance: It answers: `go test ./<name>`", After: []int{0}},
				},
				Acceptance: []markers.Acceptance{documented},
			},
		},
	} {
		got, missing := endpoint().Complete(c.plan)
		if _, still := endpoint().Complete(got); !reflect.DeepEqual(got, c.want) || len(missing) == 0 || len(still) > 0 {
			t.Errorf("%s: got %+v, which lacked %q and lacks %q", name, got, missing, still)
		}
	}
}

func TestADroppedPartGoesBackInItsPlace(t *testing.T) {
	book := playbook.Parse("1. Test\n   - Edit this file: `api/schema.yaml`\n   - Run `go test ./api`\n2. Upgrade\n3. Ship")
	wantChecks := []markers.Acceptance{{Text: "Edit this file: `api/schema.yaml`"}, {Check: "go test ./api"}}
	if !reflect.DeepEqual(book.Parts[0].Acceptance, wantChecks) {
		t.Errorf("the checks are %+v", book.Parts[0].Acceptance)
	}
	got, _ := book.Complete(markers.Plan{Parts: []markers.Part{{Title: "Upgrade to the latest"}, {Title: "Ship", After: []int{0}}}})
	got.Parts[0].Body = ""
	wantParts := []markers.Part{{Title: "Test"}, {Title: "Upgrade to the latest", After: []int{0}}, {Title: "Ship", After: []int{1}}}
	if !reflect.DeepEqual(got.Parts, wantParts) {
		t.Errorf("the parts are %+v", got.Parts)
	}
}

func TestSkillKeepsToTheSpecification(t *testing.T) {
	for _, name := range []string{"", "Shop", "a--b", "-a", "a_b", strings.Repeat("a", 65)} {
		if lessons.CheckSkillName(name) == nil {
			t.Errorf("%q passed as a name", name)
		}
	}
	text, err := playbook.AsSkill("x", "---\nname: old\n---\nWhen: \"a\": <b> # --- "+strings.Repeat("é ", 900)).Render("001")
	parts := strings.SplitN(text, "---\n", 3)
	var front map[string]any
	if err != nil || yaml.Unmarshal([]byte(parts[1]), &front) != nil {
		t.Fatalf("%v:\n%s", err, text)
	}
	description, _ := front["description"].(string)
	validDescription := strings.Contains(description, `"a": b #`) && len(description) <= 1024
	if front["name"] != "001" || !validDescription || strings.Contains(text, "old") || !lessons.IsExport(text) {
		t.Errorf("the skill is\n%s", text)
	}
}

func TestALineThatNamesNoSkillIsReadAsEver(t *testing.T) {
	const text = "1. Deploy\n   Role: whoever is on call\n   - Role: admin\n2. Test\n   - **Skills:** `tdd`, gone.\n"
	book := playbook.ParseUsing(text, func(use playbook.Use) bool { return use.Name == "tdd" })
	expect.Equal(t, book.Parts[0], playbook.Parse(text).Parts[0])
	expect.Equal(t, book.Parts[1], playbook.Part{Title: "Test", Uses: []playbook.Use{{Kind: "skill", Name: "tdd"}}})
	expect.Equal(t, book.Missing, []playbook.Use{{Kind: "role", Name: "admin"}, {Kind: "skill", Name: "gone"}})
	expect.Equal(t, book.UsesOfSteps([]string{"Deploy it"}), nil)
}
