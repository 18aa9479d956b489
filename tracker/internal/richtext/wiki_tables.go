package richtext

import (
	"regexp"
	"strings"
)

// wikiGrid is a table that is being read. A cell goes on over line ends and macros, until a bar closes it.
type wikiGrid struct {
	grid *block
	// open is the cell that no bar has closed yet.
	open *block
}

func (t *wikiGrid) startRow() {
	t.grid.children = append(t.grid.children, &block{kind: row})
	t.open = nil
}

// place adds a block to the open cell, or to a new one.
func (t *wikiGrid) place(b *block) {
	if t.open == nil {
		t.open = &block{kind: cell}
		line := t.grid.children[len(t.grid.children)-1]
		line.children = append(line.children, t.open)
	}
	t.open.children = append(t.open.children, b)
}

var (
	cellEnd = regexp.MustCompile(`\\.|\[[^\[\]]*\]|![^\s!|][^!|]*\.\w{2,5}\|[^!|]*!|\|+`)
	// blockMark opens a list item or heading. A cell is written as one line, so it has no use for them.
	blockMark = regexp.MustCompile(`^\s*(?:[*#]+|h[1-6]\.)\s`)
)

// read adds a line, or the rest of one, to the last row.
func (t *wikiGrid) read(line string) {
	addText := func(text string) {
		if text != "" {
			t.place(paragraphOf(wikiSpans(strings.TrimSpace(blockMark.ReplaceAllString(text, "")))...))
		}
	}
	from := 0
	for _, at := range cellEnd.FindAllStringIndex(line, -1) {
		if line[at[0]] == '|' {
			addText(line[from:at[0]])
			t.open = nil
			from = at[1]
		}
	}
	addText(line[from:])
}
