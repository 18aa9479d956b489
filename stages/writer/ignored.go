package writer

import (
	"context"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"threadsmith/internal/lists"
	"threadsmith/internal/scope"
	"threadsmith/stages/evidence"
	"threadsmith/stages/prompt"
)

// byProduct matches what installs, builds and test runs leave behind.
var byProduct = regexp.MustCompile(
	`(^|/)(node_modules|vendor|venv|__pycache__|dist|build|out|target|obj|coverage|\.[^/]+|[^/]+\.egg-info)/|` +
		`\.(py[co]|o|class|log|test|tsbuildinfo)$|(^|/)\.coverage$`)

// noteIgnored adds to a change the ignored files that an agent has just made for it. Those are the ones within the plan's
// globs, and the ones that the task or the agent names.
func (w *Writer) noteIgnored(ctx context.Context, t Task, before map[string]bool, made *Change) error {
	now, err := w.Tools.Checkout.Files.Ignored(ctx)
	if err != nil {
		return err
	}
	asked := lists.Map(slices.Concat(t.Brief, t.Trouble), func(section prompt.Section) string { return section.Text })
	words := strings.Join(append(asked, made.Said.Summary), "\n")
	isMeant := func(name string) bool {
		if byProduct.MatchString(name) {
			return strings.Contains(made.Said.Summary, name)
		}
		return scope.Any(t.Bounds.Planned, name) || strings.Contains(words, name) ||
			path.Ext(name) != "" && strings.Contains(words, path.Base(name))
	}
	fresh := lists.Keep(slices.Collect(maps.Keys(now)), func(name string) bool { return !before[name] && isMeant(name) })
	slices.Sort(fresh)
	// A file that was there before this agent and is gone now was deleted on purpose.
	earlier := lists.Keep(made.Ignored, func(name string) bool { return now[name] || !before[name] })
	all := slices.Concat(earlier, lists.Without(fresh, earlier))
	made.Ignored = nil
	if len(all) == 0 {
		return nil
	}
	files, err := w.Mirror.Files(ctx, w.Gates.Work())
	made.Ignored = lists.First(lists.Without(all, files), evidence.MaxListed)
	return err
}
