package richtext

type adfDocument struct {
	Type    string    `json:"type"`
	Version int       `json:"version"`
	Content []adfNode `json:"content"`
}

// adfNode is a node or a mark.
type adfNode struct {
	Type    string    `json:"type"`
	Text    string    `json:"text,omitempty"`
	Attrs   adfAttrs  `json:"attrs,omitzero"`
	Marks   []adfNode `json:"marks,omitempty"`
	Content []adfNode `json:"content,omitempty"`
}

type adfAttrs struct {
	Level     int     `json:"level,omitempty"`
	Order     *int    `json:"order,omitempty"`
	Language  string  `json:"language,omitempty"`
	Title     *string `json:"title,omitempty"`
	Href      string  `json:"href,omitempty"`
	URL       string  `json:"url,omitempty"`
	Text      string  `json:"text,omitempty"`
	ShortName string  `json:"shortName,omitempty"`
	Timestamp string  `json:"timestamp,omitempty"`
	Color     string  `json:"color,omitempty"`

	// The rest is only read.
	State      string `json:"state,omitempty"`
	Alt        string `json:"alt,omitempty"`
	Background string `json:"background,omitempty"`
	PanelColor string `json:"panelColor,omitempty"`
	Rows       int    `json:"rowspan,omitempty"`
	Columns    int    `json:"colspan,omitempty"`
	// Data describes a card that has no address of its own.
	Data struct{ Name, URL string } `json:"data,omitzero"`
}

var adfTypes = [...]string{
	paragraph: "paragraph", heading: "heading", code: "codeBlock", quote: "blockquote", bullets: "bulletList", numbers: "orderedList",
	item: "listItem", table: "table", row: "tableRow", cell: "tableCell", rule: "rule", fold: "expand",
}

// writeADF returns at least one node, since ADF requires one wherever blocks may go.
func writeADF(blocks []*block) []adfNode {
	if len(blocks) == 0 {
		blocks = []*block{paragraphOf()}
	}
	nodes := make([]adfNode, len(blocks))
	for i, b := range blocks {
		nodes[i] = adfBlock(b)
	}
	return nodes
}

func adfBlock(b *block) adfNode {
	node := adfNode{Type: adfTypes[b.kind]}
	switch b.kind {
	case paragraph, heading:
		node.Attrs.Level = b.number
		node.Content = adfText(b.spans)
	case code:
		node.Attrs.Language = b.language
		if b.text != "" {
			node.Content = []adfNode{{Type: "text", Text: b.text}}
		}
	case rule:
	default:
		node.Content = writeADF(b.children)
	}
	switch {
	case b.kind == numbers && b.number != 1:
		node.Attrs.Order = &b.number
	case b.kind == fold:
		node.Attrs.Title = &b.text
	case b.kind == table:
		for i := range node.Content[0].Content {
			node.Content[0].Content[i].Type = "tableHeader"
		}
	}
	return node
}

var adfMarks = []struct {
	style style
	name  string
}{{struck, "strike"}, {linked, "link"}, {bold, "strong"}, {italic, "em"}, {mono, "code"}}

func adfText(spans []span) []adfNode {
	var nodes []adfNode
	for i, line := range lines(spans) {
		if i > 0 {
			nodes = append(nodes, adfNode{Type: "hardBreak"})
		}
		for _, s := range line {
			nodes = append(nodes, adfNode{Type: "text", Text: s.text, Marks: adfMarksOf(s)})
		}
	}
	return nodes
}

func adfMarksOf(s span) []adfNode {
	// Code combines only with a link.
	if s.has(struck) {
		s.style &^= mono
	} else if s.has(mono) {
		s.style &^= bold | italic
	}
	var marks []adfNode
	for _, mark := range adfMarks {
		switch {
		case !s.has(mark.style):
		case mark.style != linked:
			marks = append(marks, adfNode{Type: mark.name})
		case s.href != "":
			marks = append(marks, adfNode{Type: mark.name, Attrs: adfAttrs{Href: s.href}})
		}
	}
	return marks
}
