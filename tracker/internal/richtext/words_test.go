package richtext

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"threadsmith/internal/fake/adftest"
	"threadsmith/markers"
)

// nodeKind says how to make one type of ADF node.
type nodeKind struct {
	// attrs holds WORD wherever Jira shows a word.
	attrs string
	// holds names the types that may stand in it, and first a child that must open it.
	holds, first string
	// exactly is how many children follow that one. Zero leaves it to chance.
	exactly int
}

const (
	inlineNodes = "text text text date emoji hardBreak inlineCard mention placeholder status"
	allInline   = inlineNodes + " inlineExtension mediaInline"
	itemBlocks  = "paragraph bulletList orderedList mediaSingle codeBlock extension"
	panelBlocks = itemBlocks + " taskList heading mediaGroup decisionList rule"
	plainBlocks = panelBlocks + " panel blockquote blockCard embedCard"
	ofAnApp     = `"extensionKey":"k","extensionType":"t"`
)

var nodeKinds = map[string]nodeKind{
	"blockCard":       {attrs: `"url":"https://x.test/WORD"`},
	"blockTaskItem":   {attrs: `"localId":"1","state":"DONE"`, holds: "paragraph", exactly: 2},
	"blockquote":      {holds: itemBlocks + " mediaGroup"},
	"bodiedExtension": {attrs: ofAnApp, holds: plainBlocks + " table"},
	"bodiedSyncBlock": {attrs: `"resourceId":"1","localId":"1"`, holds: "paragraph table expand layoutSection"},
	"bulletList":      {holds: "listItem"},
	"caption":         {holds: inlineNodes},
	"codeBlock":       {first: "plain text"},
	"date":            {attrs: `"timestamp":"0"`},
	"decisionItem":    {attrs: `"localId":"1","state":"DECIDED"`, holds: allInline},
	"decisionList":    {attrs: `"localId":"1"`, holds: "decisionItem"},
	"doc":             {holds: plainBlocks + " table expand bodiedExtension layoutSection syncBlock bodiedSyncBlock"},
	"embedCard":       {attrs: `"url":"https://x.test/WORD","layout":"center"`},
	"emoji":           {attrs: `"shortName":":WORD:"`},
	"expand":          {attrs: `"title":"WORD"`, holds: plainBlocks + " table nestedExpand"},
	"extension":       {attrs: ofAnApp},
	"hardBreak":       {},
	"heading":         {attrs: `"level":2`, holds: allInline},
	"inlineCard":      {attrs: `"data":{"name":"WORD","url":"https://x.test/WORD"}`},
	"inlineExtension": {attrs: ofAnApp},
	"layoutColumn":    {attrs: `"width":50`, holds: plainBlocks + " table expand bodiedExtension"},
	"layoutSection":   {holds: "layoutColumn", exactly: 2},
	"listItem":        {first: "paragraph", holds: itemBlocks + " taskList"},
	"media":           {attrs: `"type":"external","url":"https://x.test/WORD","alt":"WORD"`},
	"mediaGroup":      {holds: "media"},
	"mediaInline":     {attrs: `"id":"1","collection":"","alt":"WORD"`},
	"mediaSingle":     {attrs: `"layout":"center"`, first: "media", holds: "caption", exactly: 1},
	"mention":         {attrs: `"id":"1","text":"@WORD"`},
	"nestedExpand":    {attrs: `"title":"WORD"`, holds: panelBlocks + " panel blockquote"},
	"orderedList":     {holds: "listItem"},
	"panel":           {attrs: `"panelType":"info"`, holds: panelBlocks + " blockCard"},
	"paragraph":       {holds: allInline},
	"placeholder":     {attrs: `"text":"Only the editor shows this"`},
	"rule":            {},
	"status":          {attrs: `"text":"WORD","color":"green"`},
	"syncBlock":       {attrs: `"resourceId":"1","localId":"1"`},
	"table":           {holds: "tableRow"},
	"tableCell":       {attrs: `"rowspan":2`, holds: plainBlocks + " nestedExpand"},
	"tableHeader":     {attrs: `"colspan":2`, holds: plainBlocks + " nestedExpand"},
	"tableRow":        {holds: "tableCell tableHeader"},
	"taskItem":        {attrs: `"localId":"1","state":"TODO"`, holds: allInline},
	"taskList":        {attrs: `"localId":"1"`, holds: "taskItem taskList blockTaskItem"},
	"text":            {},
}

var textMarks = []string{
	"", `{"type":"strong"}`, `{"type":"em"}`, `{"type":"code"}`, `{"type":"strike"}`, `{"type":"underline"}`,
	`{"type":"subsup","attrs":{"type":"sub"}}`, `{"type":"link","attrs":{"href":"https://x.test/"}}`,
	`{"type":"textColor","attrs":{"color":"#ff5630"}}`, `{"type":"annotation","attrs":{"id":"1","annotationType":"inlineComment"}}`,
	`{"type":"textColor","attrs":{"color":"#ffffff"}},{"type":"backgroundColor","attrs":{"color":"#000000"}}`,
}

// author writes a document in which no word comes twice.
type author struct {
	t     *rapid.T
	words []string
	used  map[string]bool
}

func (a *author) fill(text string) string {
	for strings.Contains(text, "WORD") {
		a.words = append(a.words, fmt.Sprintf("w%dx", len(a.words)))
		text = strings.Replace(text, "WORD", a.words[len(a.words)-1], 1)
	}
	return text
}

func (a *author) write(name string, depth int) string {
	a.used[name] = true
	switch name {
	case "plain text":
		return a.fill(`{"type":"text","text":"WORD"}`)
	case "text":
		return a.fill(`{"type":"text","text":"WORD","marks":[` + rapid.SampledFrom(textMarks).Draw(a.t, "marks") + `]}`)
	}
	kind := nodeKinds[name]
	fields := []string{fmt.Sprintf(`"type":%q`, name)}
	if name == "doc" {
		fields = append(fields, `"version":1`)
	}
	if kind.attrs != "" {
		fields = append(fields, `"attrs":{`+a.fill(kind.attrs)+`}`)
	}
	if children := a.children(kind, depth); len(children) > 0 {
		fields = append(fields, `"content":[`+strings.Join(children, ",")+`]`)
	}
	return "{" + strings.Join(fields, ",") + "}"
}

func (a *author) children(kind nodeKind, depth int) (children []string) {
	if kind.first != "" {
		children = append(children, a.write(kind.first, depth+1))
	}
	choices := strings.Fields(kind.holds)
	if len(choices) == 0 {
		return children
	}
	if depth > 5 {
		choices = choices[:1] // The first choice always leads to an end.
	}
	count := kind.exactly
	if count == 0 {
		count = rapid.IntRange(1, max(1, 4-depth)).Draw(a.t, "children")
	}
	for range count {
		// The draw is large, since rapid favours the first few of a short list.
		children = append(children, a.write(choices[rapid.IntRange(0, 1<<20).Draw(a.t, "type")%len(choices)], depth+1))
	}
	return children
}

func TestNoWordOfADocumentIsLost(t *testing.T) {
	schema := adftest.Load(t)
	used := map[string]bool{}
	rapid.Check(t, func(t *rapid.T) {
		a := &author{t: t, used: used}
		doc := []byte(a.write("doc", 0))
		if err := schema.Check(doc); err != nil {
			t.Fatalf("%s is not valid ADF: %.500v", doc, err)
		}
		read, _ := markers.Visible(FromADF(doc))
		for _, word := range a.words {
			if !strings.Contains(read, word) {
				t.Fatalf("%s lost %s, and became\n%s", doc, word, read)
			}
		}
	})
	for _, name := range slices.Concat(slices.Collect(maps.Keys(nodeKinds)), adftest.NodeTypes(t)) {
		if !used[name] {
			t.Errorf("no document held a %s", name)
		}
	}
}

func TestADFKeepsItsShape(t *testing.T) {
	white := node("textColor", `"color":"#ffffff"`)
	task := func(state, text string) string { return node("taskItem", `"state":"`+state+`"`, words(text)) }
	cellOf := func(attrs, text string, marks ...string) string {
		return node("tableCell", attrs, para(words(text, marks...)))
	}
	for want, body := range map[string]string{
		"- [x] a\n  - [ ] b\n- [ ] c": node("taskList", "", task("DONE", "a"), node("taskList", "", task("TODO", "b")), task("TODO", "c")),
		"| a | b | c |\n| --- | --- | --- |\n|  | d |  |\n| e | f | g |": node("table", "",
			node("tableRow", "", cellOf(`"rowspan":2`, "a"), cellOf("", "b"), cellOf("", "c")),
			node("tableRow", "", cellOf(`"colspan":2`, "d")),
			node("tableRow", "", cellOf("", "e"), cellOf("", "f"), cellOf("", "g"))),
		"| dark |  |  |\n| --- | --- | --- |": node("table", "", node("tableRow", "",
			cellOf(`"background":"#0747a6"`, "dark", white),
			cellOf(`"background":"#deebff"`, "pale", white),
			cellOf(`"background":"#0747a6"`, "same", node("textColor", `"color":"#0747A6"`)))),
		"[attachment: cart.png](https://x.test/1)\nThe empty cart": node("mediaSingle", "",
			node("media", `"alt":"cart.png","url":"https://x.test/1"`), node("caption", "", words("The empty cart"))),
		"> [macro]()\n> \n> Inside": node("bodiedExtension", "", para(words("Inside"))),
	} {
		if got := fromBlocks(body); got != want {
			t.Errorf("%s became\n%q, want\n%q", body, got, want)
		}
	}
	wide := node("tableRow", "", strings.Repeat(cellOf(`"colspan":999999999,"rowspan":999999999`, "a")+",", 99)+cellOf("", "b"))
	if got := fromBlocks(node("table", "", wide, wide, wide)); len(got) > 1<<17 || strings.Count(got, "b") != 3 {
		t.Errorf("cells of absurd sizes became %d bytes", len(got))
	}
}

func TestWikiMarkupKeepsItsShape(t *testing.T) {
	const head = "| a | b |\n| --- | --- |\n"
	for body, want := range map[string]string{
		"||a||b||\n|one\ntwo|three|\n|c|d|":                         head + "| one two | three |\n| c | d |",
		"||a||b||\n|* one\n* two|three|\n\nAfter":                   head + "| one two | three |\n\nAfter",
		"||a||b||\n|x|{code:go}\nf(a|b)\n{code}|\n|c|d|":            head + "| x | `f(a\\|b)` |\n| c | d |",
		"||a||b||\n|see {noformat}y{noformat} too|{panel}z{panel}|": head + "| see `y` too | z |",
		"||a||b||\n|{color:white}unseen{color}|d|":                  head + "|  | d |",
		"||a||b||\n|{color:red}{color}|d|":                          head + "|  | d |",
		"||a||b||\n|{anchor:top}|d|":                                head + "|  | d |",
		"{code:language=go}x{code}":                                 "```go\nx\n```",
		"||a||b||\n{code}x{code}":                                   head + "\n```\nx\n```",
		"{panel:title=Mind this|borderStyle=none}Body{panel}":       "> **Mind this**\n> \n> Body",
		"{expand:The log}Body{expand}":                              "> **The log**\n> \n> Body",
		"{code:go|title=cart.go}x{code}":                            "[cart.go]()\n\n```go\nx\n```",
		"{panel:bgColor=#000}{color:white}Light{color}{panel}":      "> Light",
		"- a\n-- b\n--- c\n- d":                                     "- a\n  - b\n    - c\n- d",
		"!cart.png|alt=Empty cart,width=20!":                        "[attachment: cart.png, Empty cart]()",
		"!https://x.test/a.png!":                                    "[attachment](https://x.test/a.png)",
	} {
		if got := FromWiki(body); got != want {
			t.Errorf("%q became\n%q, want\n%q", body, got, want)
		}
	}
}
