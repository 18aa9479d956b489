package richtext

import (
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
	return adfBlocks(doc.Content)
}

func adfBlocks(nodes []adfNode) []*block {
	blocks := make([]*block, len(nodes))
	for i, node := range nodes {
		blocks[i] = readADFBlock(node)
	}
	return blocks
}

func readADFBlock(node adfNode) *block {
	switch node.Type {
	case "paragraph":
		return paragraphOf(adfSpans(node.Content)...)
	case "heading":
		return &block{kind: heading, number: node.Attrs.Level, spans: adfSpans(node.Content)}
	case "codeBlock":
		var text strings.Builder
		for _, s := range adfSpans(node.Content) {
			text.WriteString(s.text)
		}
		return &block{kind: code, language: node.Attrs.Language, text: text.String()}
	case "taskList", "decisionList":
		return &block{kind: bullets, children: adfBlocks(node.Content)}
	case "taskItem", "decisionItem":
		return &block{kind: item, children: []*block{paragraphOf(adfSpans(node.Content)...)}}
	case "blockCard", "embedCard":
		return paragraphOf(card(node))
	case "mediaSingle", "mediaGroup":
		return paragraphOf(placeholder("attachment"))
	case "extension", "bodiedExtension", "multiBodiedExtension": // An app decides what these show.
		return paragraphOf(placeholder("macro"))
	}
	b := &block{kind: quote, number: 1, children: adfBlocks(node.Content)}
	switch known := slices.Index(adfTypes[:], node.Type); {
	case known >= 0:
		b.kind = kind(known)
	case node.Type == "nestedExpand":
		b.kind = fold
	case node.Type == "text":
		b.children = []*block{paragraphOf(adfSpans([]adfNode{node})...)}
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

func card(node adfNode) span {
	if !webAddress.MatchString(node.Attrs.URL) {
		return placeholder("link")
	}
	return span{text: node.Attrs.URL}.linkedTo(node.Attrs.URL)
}

// An emoji is drawn from its id, so its text could be anything.
var (
	emojiText = regexp.MustCompile(`^[^\x00-\x7f\pL]{1,16}$`)
	emojiName = regexp.MustCompile(`^:[a-z0-9_+-]{1,40}:$`)
)

func adfSpans(nodes []adfNode) []span {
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
			s = placeholder("attachment")
		case "placeholder": // Only the editor shows it.
		default:
			s = placeholder("unsupported content")
		}
		spans = append(spans, withMarks(s, node.Marks))
	}
	return spans
}

func withMarks(s span, marks []adfNode) span {
	for _, mark := range marks {
		if mark.Type == "textColor" && isInvisible(mark.Attrs.Color) {
			return span{}
		}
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
