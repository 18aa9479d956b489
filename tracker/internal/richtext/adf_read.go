package richtext

import (
	"cmp"
	"encoding/json"
	"errors"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

func readADF(source json.RawMessage) []*block {
	var doc adfDocument
	// An attribute of another type than expected is skipped, and spoils nothing else.
	err := json.Unmarshal(source, &doc)
	_, wrongType := errors.AsType[*json.UnmarshalTypeError](err)
	onlyAttributeSkipped := wrongType && doc.Type != ""
	if len(source) > 0 && err != nil && !onlyAttributeSkipped {
		return []*block{paragraphOf(placeholder("unreadable"))}
	}
	return adfReader{emptyCells: new(maxEmptyCells)}.blocks(doc.Content)
}

// maxEmptyCells bounds the cells that are added to a document's tables in the place of merged ones.
const maxEmptyCells = 10_000

// adfReader reads the nodes that lie on one background.
type adfReader struct {
	background string
	// emptyCells is how many may still be added.
	emptyCells *int
}

func (r adfReader) blocks(nodes []adfNode) []*block {
	blocks := make([]*block, len(nodes))
	for i, node := range nodes {
		blocks[i] = r.block(node)
	}
	return blocks
}

func (r adfReader) block(node adfNode) *block {
	switch node.Type {
	case "paragraph":
		return paragraphOf(r.spans(node.Content)...)
	case "heading":
		return &block{kind: heading, number: node.Attrs.Level, spans: r.spans(node.Content)}
	case "codeBlock":
		var text strings.Builder
		for _, s := range r.spans(node.Content) {
			text.WriteString(s.text)
		}
		return &block{kind: code, language: node.Attrs.Language, text: text.String()}
	case "taskList", "decisionList":
		return r.taskList(node)
	case "taskItem", "decisionItem":
		return ticked(node.Attrs.State, paragraphOf(r.spans(node.Content)...))
	case "blockTaskItem":
		return ticked(node.Attrs.State, r.blocks(node.Content)...)
	case "table":
		return r.table(node)
	case "blockCard", "embedCard":
		return paragraphOf(card(node))
	case "mediaSingle", "mediaGroup":
		return r.media(node)
	case "extension": // An app decides what this shows.
		return paragraphOf(placeholder("macro"))
	case "bodiedExtension", "multiBodiedExtension":
		return &block{kind: quote, children: slices.Insert(r.blocks(node.Content), 0, paragraphOf(placeholder("macro")))}
	case "tableCell", "tableHeader":
		r.background = cmp.Or(node.Attrs.Background, r.background)
	case "panel":
		r.background = node.Attrs.PanelColor // Every standard panel is pale.
	}
	return r.container(node)
}

// container reads a node that holds blocks. One of a type that the model lacks becomes a quote.
func (r adfReader) container(node adfNode) *block {
	b := &block{kind: quote, number: 1, children: r.blocks(node.Content)}
	switch known := slices.Index(adfTypes[:], node.Type); {
	case known >= 0:
		b.kind = kind(known)
	case node.Type == "nestedExpand":
		b.kind = fold
	case node.Type == "text":
		b.children = []*block{paragraphOf(r.spans([]adfNode{node})...)}
	case len(node.Content) == 0:
		return paragraphOf(placeholder("unsupported content"))
	}
	if node.Attrs.Order != nil {
		b.number = *node.Attrs.Order
	}
	if node.Attrs.Title != nil && b.kind == fold {
		b.text = *node.Attrs.Title
	}
	return b
}

// taskList moves each inner list into the item before it. ADF puts the two side by side.
func (r adfReader) taskList(node adfNode) *block {
	list := &block{kind: bullets}
	for _, child := range r.blocks(node.Content) {
		if child.kind == item {
			list.children = append(list.children, child)
			continue
		}
		if len(list.children) == 0 {
			list.children = append(list.children, &block{kind: item})
		}
		last := list.children[len(list.children)-1]
		last.children = append(last.children, child)
	}
	return list
}

var boxes = map[string]string{"TODO": "[ ] ", "DONE": "[x] "}

// ticked makes a list item that opens with the box of a task.
func ticked(state string, content ...*block) *block {
	if len(content) == 0 || content[0].kind != paragraph {
		content = slices.Insert(content, 0, paragraphOf())
	}
	content[0].spans = slices.Insert(content[0].spans, 0, span{text: boxes[state]})
	return &block{kind: item, children: content}
}

// table leaves an empty cell wherever a merged one reaches, so that each value stays in its column.
func (r adfReader) table(node adfNode) *block {
	grid := &block{kind: table}
	// coveredUntil holds, by column, the first row that no cell above reaches into.
	coveredUntil := map[int]int{}
	for number, source := range node.Content {
		line := &block{kind: row}
		addEmpty := func() {
			*r.emptyCells--
			line.children = append(line.children, &block{kind: cell})
		}
		for _, content := range source.Content {
			for coveredUntil[len(line.children)] > number && *r.emptyCells > 0 {
				addEmpty()
			}
			first := len(line.children)
			line.children = append(line.children, r.block(content))
			for len(line.children)-first < content.Attrs.Columns && *r.emptyCells > 0 {
				addEmpty()
			}
			for column := first; column < len(line.children); column++ {
				coveredUntil[column] = number + content.Attrs.Rows
			}
		}
		grid.children = append(grid.children, line)
	}
	return grid
}

// media gives each file a line, and the caption another.
func (r adfReader) media(node adfNode) *block {
	var spans []span
	for _, child := range node.Content {
		spans = append(spans, span{text: "\n"})
		if child.Type == "caption" {
			spans = append(spans, r.spans(child.Content)...)
		} else {
			spans = append(spans, attachment(child.Attrs.Alt).linkedTo(child.Attrs.URL))
		}
	}
	if len(spans) == 0 {
		return paragraphOf(attachment())
	}
	return paragraphOf(spans...)
}

func card(node adfNode) span {
	address := cmp.Or(node.Attrs.URL, node.Attrs.Data.URL)
	if !webAddress.MatchString(address) {
		return placeholder(cmp.Or(node.Attrs.Data.Name, "link"))
	}
	return span{text: cmp.Or(node.Attrs.Data.Name, address)}.linkedTo(address)
}

// An emoji is drawn from its id, so its text could be anything.
var (
	emojiText = regexp.MustCompile(`^[^\x00-\x7f\pL]{1,16}$`)
	emojiName = regexp.MustCompile(`^:[a-z0-9_+-]{1,40}:$`)
)

func (r adfReader) spans(nodes []adfNode) []span {
	spans := make([]span, 0, len(nodes))
	for _, node := range nodes {
		var s span
		switch attrs := node.Attrs; node.Type {
		case "text":
			s.text = node.Text
		case "hardBreak":
			s.text = "\n"
		case "mention":
			s.text = mention(attrs.Text)
		case "emoji":
			s.text = emojiText.FindString(attrs.Text)
			if s.text == "" {
				s.text = emojiName.FindString(attrs.ShortName)
			}
		case "date":
			millis, _ := strconv.ParseInt(attrs.Timestamp, 10, 64)
			s.text = time.UnixMilli(millis).UTC().Format(time.DateOnly)
		case "inlineCard":
			s = card(node)
		case "status":
			s = placeholder(attrs.Text)
		case "mediaInline":
			s = attachment(attrs.Alt)
		case "placeholder": // Only the editor shows it.
		default:
			s = placeholder("unsupported content")
		}
		if !r.hides(node.Marks) {
			spans = append(spans, withMarks(s, node.Marks))
		}
	}
	return spans
}

// hides reports whether the marks give a text the colour of what lies behind it.
func (r adfReader) hides(marks []adfNode) bool {
	for _, mark := range marks {
		if mark.Type == "backgroundColor" {
			r.background = mark.Attrs.Color
		}
	}
	return slices.ContainsFunc(marks, func(mark adfNode) bool {
		return mark.Type == "textColor" && isInvisible(mark.Attrs.Color, r.background)
	})
}

func withMarks(s span, marks []adfNode) span {
	for _, mark := range marks {
		if mark.Type == "link" {
			s = s.linkedTo(mark.Attrs.Href)
		}
		for _, known := range adfMarks {
			if known.name == mark.Type {
				s.style |= known.style
			}
		}
	}
	return s
}
