package review

import (
	"slices"
	"strings"

	"threadsmith/internal/lists"
	"threadsmith/internal/plaintext"
	"threadsmith/internal/scope"
	"threadsmith/internal/workspace"
)

// maxPasses bounds the agents that one review takes.
const maxPasses = 8

// inPasses packs a diff into parts of at most size bytes, and lists the files that it leaves out. A file may span parts.
// Generated files, such as lock files, come last and get only the room that is left.
func inPasses(patches []workspace.Patch, generated []string, size int) (passes, skipped []string) {
	isGenerated := func(patch workspace.Patch) bool { return scope.Any(generated, patch.Path) }
	isWritten := func(patch workspace.Patch) bool { return !isGenerated(patch) }
	passes = []string{""}
	for _, patch := range slices.Concat(lists.Keep(patches, isWritten), lists.Keep(patches, isGenerated)) {
		roomInPass := size - len(passes[len(passes)-1])
		room := roomInPass
		if isWritten(patch) {
			// A pass is cut at the end of a line, so not all of it can be counted on.
			room += (maxPasses - len(passes)) * size * 3 / 4
		}
		if patch.Omitted || strings.Contains(patch.Text, "\nBinary files ") || len(patch.Text) > room {
			skipped = append(skipped, patch.Path)
			continue
		}
		if len(patch.Text) > roomInPass && len(patch.Text) <= size {
			passes = append(passes, "")
		}
		passes = appendPatch(passes, patch, size)
	}
	return passes, skipped
}

// appendPatch adds a patch to the last pass, and starts more passes for what does not fit.
func appendPatch(passes []string, patch workspace.Patch, size int) []string {
	for text := patch.Text; ; {
		last := len(passes) - 1
		room := max(size-len(passes[last]), 0)
		if len(text) <= room {
			passes[last] += text
			return passes
		}
		cut := strings.LastIndexByte(text[:room], '\n') + 1
		if cut < room/2 {
			cut = room
		}
		passes[last] += text[:cut]
		text = text[cut:]
		passes = append(passes, plaintext.Clip(patch.Path, size/8)+", continued:\n")
	}
}
