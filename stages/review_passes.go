package stages

import (
	"strings"

	"threadsmith/internal/plaintext"
	"threadsmith/internal/scope"
	"threadsmith/internal/workspace"
)

// maxPasses bounds the agents that one review takes.
const maxPasses = 8

// inPasses packs a diff into parts of at most size bytes, lock files last. A file may span parts.
func inPasses(patches []workspace.Patch, generated []string, size int) (passes, skipped []string) {
	isGenerated := func(p workspace.Patch) bool { return scope.Any(generated, p.Path) }
	passes = []string{""}
	for _, last := range []bool{false, true} {
		for _, patch := range patches {
			if isGenerated(patch) != last {
				continue
			}
			room := size - len(passes[len(passes)-1])
			if patch.Omitted || strings.Contains(patch.Text, "\nBinary files ") || last && len(patch.Text) > room || len(patch.Text) > room+(maxPasses-len(passes))*size*3/4 {
				skipped = append(skipped, patch.Path)
				continue
			}
			if len(patch.Text) > room && len(patch.Text) <= size {
				passes = append(passes, "")
			}
			passes = pour(passes, patch, size)
		}
	}
	return passes, skipped
}

func pour(passes []string, patch workspace.Patch, size int) []string {
	for text := patch.Text; ; {
		current := &passes[len(passes)-1]
		room := max(size-len(*current), 0)
		if len(text) <= room {
			*current += text
			return passes
		}
		cut := strings.LastIndexByte(text[:room], '\n') + 1
		if cut < room/2 {
			cut = room
		}
		*current += text[:cut]
		text, passes = text[cut:], append(passes, plaintext.Clip(patch.Path, size/8)+", continued:\n")
	}
}
