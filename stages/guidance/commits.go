package guidance

import (
	"context"
	"encoding/json"
	"path"
	"regexp"
	"slices"
	"strings"

	"threadsmith/internal/lists"
	"threadsmith/internal/plaintext"
	"threadsmith/markers/markdown"
	"threadsmith/stages/prompt"
)

// This file reads how a repository wants its commits and pull requests written.

const (
	recentSubjects = 20
	// longestRules bounds what is shown of one file, and longestTemplate what is used of a template.
	longestRules    = 4 << 10
	longestTemplate = 16 << 10
)

var (
	// linterConfig matches the files that are about commit messages as a whole.
	linterConfig = regexp.MustCompile(`(?i)^(?:\.config/|\.github/)?(?:\.?commitlint(?:rc|\.config)(?:\.\w+)?|\.gitlint|` +
		`\.?cz\.(?:toml|json|yaml)|\.gitmessage(?:\.txt)?|committed\.toml|semantic\.ya?ml|commit[_-]convention\.md)$`)
	// pullNumber is what a host adds to a subject when it squashes. An agent that took it for the style would make one up.
	pullNumber   = regexp.MustCompile(` \([#!]\d+\)$`)
	aboutCommits = regexp.MustCompile(`(?i)\bcommit(s|ting)?\b|\btitles?\b`)
)

// CommitRules shows an agent the base's newest subjects, and what the repository has written down about messages.
func (b *Base) CommitRules(ctx context.Context) ([]prompt.Section, error) {
	subjects, err := b.project.Mirror.Subjects(ctx, b.Tip, recentSubjects)
	if err != nil {
		return nil, err
	}
	subjects = lists.Map(subjects, func(subject string) string { return plaintext.Clip(pullNumber.ReplaceAllString(subject, ""), 200) })
	sections := []prompt.Section{{Title: "the newest subjects in the history", Text: strings.Join(subjects, "\n"), Rank: prompt.Useful}}
	names := lists.Keep(b.files, func(name string) bool {
		return strings.Count(name, "/") < 2 && (name == "package.json" || linterConfig.MatchString(name) || contributing.MatchString(name))
	})
	err = b.project.Mirror.ReadFiles(ctx, b.Tip, names, func(name, text string) {
		if rules := plaintext.Clip(strings.TrimSpace(rulesIn(name, text)), longestRules); rules != "" {
			sections = append(sections, prompt.Section{Title: "rules for commit messages", From: name, Text: rules, Rank: prompt.Useful})
		}
	})
	return sections, err
}

// rulesIn returns the part of a file that is about commit messages. A file that cannot be parsed has none.
func rulesIn(name, text string) string {
	switch {
	case name == "package.json":
		var manifest struct{ Commitlint json.RawMessage }
		_ = json.Unmarshal([]byte(text), &manifest)
		return string(manifest.Commitlint)
	case contributing.MatchString(name):
		parts, _ := markdown.Outline(text)
		return partsAboutCommits(parts)
	}
	return text
}

// partsAboutCommits joins the parts whose headings say so, each with the parts below it.
func partsAboutCommits(parts []markdown.Part) string {
	var text strings.Builder
	// within is the level of the wanted heading that a part is under, or 0.
	within := 0
	for _, part := range parts {
		if part.Level <= within {
			within = 0
		}
		if within == 0 && aboutCommits.MatchString(part.Title) {
			within = part.Level
		}
		if within > 0 {
			text.WriteString(part.Source)
		}
	}
	return text.String()
}

// templateFile matches the places where hosts look for a template. Its group is the name of one that is in a folder of several.
var templateFile = regexp.MustCompile(`(?i)^(?:(?:\.github/|\.gitea/|\.forgejo/|docs/)?pull_request_template|` +
	`\.gitlab/merge_request_templates)(?:\.md|\.txt|/([^/]+)\.md)?$`)

// PullTemplate returns the template for pull requests, or nothing. Of several in a folder, it takes only the default.
func (b *Base) PullTemplate(ctx context.Context) (string, error) {
	found := lists.Keep(b.files, func(name string) bool { return strings.Count(name, "/") < 3 && templateFile.MatchString(name) })
	usual := lists.Keep(found, func(name string) bool {
		choice := strings.ToLower(templateFile.FindStringSubmatch(name)[1])
		return choice == "" || choice == "default" || choice == "pull_request_template" || len(found) == 1
	})
	if len(usual) == 0 {
		return "", nil
	}
	ownFolder := "." + b.project.Config.Host.Kind
	at := slices.IndexFunc(usual, func(name string) bool { return strings.HasPrefix(path.Dir(name), ownFolder) })
	file := usual[max(at, 0)]
	text, err := b.Read(ctx, file)
	_, template := splitHeader(text)
	if len(template) > longestTemplate {
		b.project.Log.Warn("the template for pull requests is too long, and is not used", "file", file, "limit", longestTemplate)
		return "", err
	}
	return template, err
}
