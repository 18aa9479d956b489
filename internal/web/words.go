package web

import (
	"fmt"
	"html/template"
	"net/url"
	"regexp"
	"strings"
	"time"

	"threadsmith/internal/plaintext"
	"threadsmith/markers"
)

func (s *site) functions() template.FuncMap {
	return template.FuncMap{
		"notice": func() string { return s.options.Notice },
		// All text from outside goes through text or reason, and every address through link.
		"text":   s.clean,
		"reason": s.reason,
		"link":   s.link,
		"lower":  strings.ToLower,
		"age":    func(since time.Time) string { return span(time.Since(since)) },
		"stamp":  func(at time.Time) string { return at.Local().Format("2 Jan 2006, 15:04 MST") },
		"usd":    usd,
		"cost":   cost,
		"number": number[int],
		"tokens": number[int64],
	}
}

// clean drops what would reorder or garble a line. It masks secrets only after that, since dropping can join the halves of one.
func (s *site) clean(text string) string { return s.options.Secrets.Redact(plaintext.Printable(text)) }

var quoted = regexp.MustCompile("(\\[[A-Z]+(?: v\\d+)?\\])|`([^`]+)`")

// reason sets off the markers and code in a sentence.
func (s *site) reason(text string) template.HTML {
	escaped := template.HTMLEscapeString(plaintext.Clip(s.clean(text), 1000))
	return template.HTML(quoted.ReplaceAllString(escaped, "<code>$1$2</code>"))
}

// link is empty for all but a web address that holds no secret.
func (s *site) link(address string) string {
	parsed, err := url.Parse(address)
	if err != nil {
		return ""
	}
	onWeb := (parsed.Scheme == "http" || parsed.Scheme == "https") && parsed.Host != ""
	if !onWeb || parsed.User != nil || s.options.Secrets.Leaks(address) {
		return ""
	}
	return address
}

func span(d time.Duration) string {
	switch {
	case d < time.Minute:
		return "<1 min"
	case d < time.Hour:
		return fmt.Sprintf("%d min", d/time.Minute)
	case d < 48*time.Hour:
		return fmt.Sprintf("%d h", d/time.Hour)
	}
	return fmt.Sprintf("%d days", d/(24*time.Hour))
}

func usd(amount float64) string {
	if amount > 0 && amount < 0.005 {
		return "<$0.01"
	}
	whole, cents, _ := strings.Cut(fmt.Sprintf("%.2f", amount), ".")
	return "$" + grouped(whole) + "." + cents
}

// cost is empty when no agent ran, and never passes an unknown cost off as zero.
func cost(used markers.Usage) string {
	switch {
	case used.Estimate >= 0.005:
		return "about " + usd(used.Charged())
	case used.Unpriced > 0 && used.USD == 0:
		return "unknown"
	case used.Unpriced > 0:
		return usd(used.USD) + " + unknown"
	case used.Runs == 0 && used.USD == 0:
		return ""
	}
	return usd(used.USD)
}

func number[N int | int64](n N) string { return grouped(fmt.Sprint(n)) }

func grouped(digits string) string {
	if cut := len(digits) - 3; cut > 0 {
		return grouped(digits[:cut]) + "," + digits[cut:]
	}
	return digits
}
