// Package richtext converts between Markdown and Jira's two formats, ADF and
// wiki markup, through one document model.
//
// Text stays text in both directions. What Markdown lacks becomes something in
// which no marker counts: a panel is a quote, and an attachment is a link.
//
// model.go defines the model: a tree of blocks, whose text is a list of styled
// spans. Each format has a file that reads it into the model and one that writes
// it, such as adf_read.go and adf_write.go; wiki_spans.go reads the inside of a
// line of wiki markup, and wiki_tables.go its tables. colours.go tells which text cannot be seen.
// spans.go tidies and groups spans for all three writers.
package richtext

import (
	"encoding/json"
	"strings"
)

const (
	// MaxBytes bounds the native text that is converted. Of a longer one, this
	// much is returned as a code block, which is too long to count as a comment.
	MaxBytes = 1 << 20
	// maxDepth bounds the quotes and lists around a block.
	maxDepth = 16
)

// ToADF returns Markdown as a document in the Atlassian Document Format.
func ToADF(markdown string) json.RawMessage {
	doc, _ := json.Marshal(adfDocument{"doc", 1, writeADF(readMarkdown(markdown))}) // It holds nothing that JSON refuses.
	return doc
}

// FromADF returns what an ADF document shows, as Markdown.
func FromADF(doc json.RawMessage) string {
	if len(doc) > MaxBytes {
		return oversized(string(doc[:MaxBytes]))
	}
	return writeMarkdown(readADF(doc))
}

// ToWiki returns Markdown as Jira wiki markup.
func ToWiki(markdown string) string { return writeWiki(readMarkdown(markdown)) }

// FromWiki returns what Jira wiki markup shows, as Markdown.
func FromWiki(wiki string) string {
	if len(wiki) > MaxBytes {
		return oversized(wiki[:MaxBytes])
	}
	return writeMarkdown(readWiki(wiki))
}

func oversized(start string) string {
	return writeMarkdown([]*block{{kind: code, text: strings.ToValidUTF8(start, "")}})
}
