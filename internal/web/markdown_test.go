package web

import (
	"slices"
	"strings"
	"testing"

	"golang.org/x/net/html"
	"pgregory.net/rapid"

	"threadsmith/internal/secrets"
	"threadsmith/internal/testseed"
)

func TestMain(m *testing.M) { testseed.Main(m, 100) }

func masking() *site {
	s := &site{options: Options{Secrets: new(secrets.Set)}}
	s.options.Secrets.Add(secret)
	return s
}

func TestMarkdown(t *testing.T) {
	const fold = "<details><summary>Findings</summary>\n\n1. One\n\n</details>"
	for _, c := range []struct {
		source string
		folds  bool
		want   string
	}{
		{"**a** `<b>`", false, "<p><strong>a</strong> <code>&lt;b&gt;</code></p>"},
		{"# Waiting on you", false, "<h3>Waiting on you</h3>"},
		{"a <img src=x> b", false, "<p>a &lt;img src=x&gt; b</p>"},
		{"<!-- hidden\nwords -->", false, "<pre>&lt;!-- hidden\nwords --&gt;</pre>"},
		{"[a](https://a.example/?b=1&c)", false, `<p><a rel="nofollow" href="https://a.example/?b=1&amp;c">a</a></p>`},
		{"[a](java&#115;cript:x) [b](/metrics) [c](//a.example) <mailto:d@a.example>", false, "<p>a b c mailto:d@a.example</p>"},
		{"[a](https://user:word@a.example)", false, "<p>a</p>"},
		{"![a](https://a.example/a.png)", false, `<p><a rel="nofollow" href="https://a.example/a.png">[image: a]</a></p>`},
		{`made\_up&#43;secret&0123`, false, "<pre>[redacted]</pre>"},
		{"**made**\\_up+secret&0123", false, "<pre>[redacted]</pre>"},
		{"```a\tunseen\n<b>\n```", false, "<pre><code>&lt;b&gt;\n</code></pre>"},
		{"a&#x202e;b", false, "<pre>ab</pre>"},
		{fold, true, "<details><summary>Findings</summary><ol>\n<li>One</li>\n</ol>\n</details>"},
		{"<details><summary>Open</summary>\n\na", true, "<details><summary>Open</summary><p>a</p>\n</details>"},
		{"</details>", true, "<pre>&lt;/details&gt;</pre>"},
		{"<details><summary>a</summary>", false, "<pre>&lt;details&gt;&lt;summary&gt;a&lt;/summary&gt;</pre>"},
	} {
		if got := strings.TrimSpace(string(masking().markdown(c.source, c.folds))); got != c.want {
			t.Errorf("%q:\n got %q\nwant %q", c.source, got, c.want)
		}
	}
}

func TestMarkdownThatWouldSwellIsShownAsTyped(t *testing.T) {
	for name, source := range map[string]string{
		"a sparse table":  strings.Repeat("|a", 2000) + "\n" + strings.Repeat("|-", 2000) + "\n" + strings.Repeat("|a\n", 2000),
		"a repeated link": "[a]: https://a.example/" + strings.Repeat("a", 4000) + "\n\n" + strings.Repeat("[a] ", 1000),
		"open brackets":   strings.Repeat("[a](", 16000),
	} {
		if got := string(masking().markdown(source, false)); got != "<pre>"+source+"</pre>" {
			t.Errorf("%s: %d bytes became %d", name, len(source), len(got))
		}
	}
}

func TestAnyMarkdownIsInert(t *testing.T) {
	pieces := []string{
		"\n", "\n\n", " ", "a", `"`, "'", "<", ">", "&", "\\", "`", "```", "*", "# ", "- ", "1. ", "|", "|:-:|",
		"[", "![", "](", ")", "]: ", "https://a.example/", "www.a.example", "javascript:", "data:text/html,", "&#x6a;", " onclick=x ",
		"<script>", "</script>", "<!--", "-->", "<details><summary>", "</summary>", "</details>",
		"<details><summary>a</summary>\n\n", "\n\n</details>\n\n", "</div>", "<style>", "<a href=",
	}
	tags := strings.Fields("p br hr a em strong del code pre h3 ul ol li blockquote table thead tbody tr th td details summary")
	s := masking()
	rapid.Check(t, func(t *rapid.T) {
		source := strings.Join(rapid.SliceOfN(rapid.SampledFrom(pieces), 5, 60).Draw(t, "source"), "")
		out := string(s.markdown(source, rapid.Bool().Draw(t, "folds")))
		var open []string
		for tokens := html.NewTokenizer(strings.NewReader(out)); tokens.Next() != html.ErrorToken; {
			token := tokens.Token()
			switch {
			case token.Type == html.TextToken:
			case !slices.Contains(tags, token.Data):
				t.Fatalf("%s is in %s", token, out)
			case token.Type == html.EndTagToken:
				if len(open) == 0 || open[len(open)-1] != token.Data {
					t.Fatalf("%s closes nothing in %s", token, out)
				}
				open = open[:len(open)-1]
			case token.Data != "br" && token.Data != "hr":
				open = append(open, token.Data)
			}
			for _, a := range token.Attr {
				web := a.Key == "href" && (strings.HasPrefix(a.Val, "https://") || strings.HasPrefix(a.Val, "http://"))
				if !web && a.Key != "rel" && a.Key != "start" && a.Key != "align" {
					t.Fatalf("%s is in %s", token, out)
				}
			}
		}
		if len(open) > 0 {
			t.Fatalf("%s are left open in %s", open, out)
		}
	})
}
