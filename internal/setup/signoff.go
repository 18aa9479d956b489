package setup

import (
	"context"
	"strings"

	"threadsmith/internal/git"
)

// historySignsOff reports whether most of people's recent commits have a DCO line. Bots add one wherever they work.
func historySignsOff(ctx context.Context) bool {
	// A repository with no commits has no such custom.
	log, _ := git.Runner{}.Run(ctx, "log", "--no-merges", "--no-show-signature", "--max-count=50",
		"--format=%ae%x00%(trailers:key=Signed-off-by,unfold,separator=%x20)")
	var commits, signed int
	for line := range strings.Lines(log) {
		author, signoff, _ := strings.Cut(strings.TrimSpace(line), "\x00")
		if strings.Contains(author, "[bot]") {
			continue
		}
		commits++
		if signoff != "" {
			signed++
		}
	}
	return signed*2 > commits
}
