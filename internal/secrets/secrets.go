// Package secrets keeps the secrets that the bridge knows out of what it writes.
//
// A Set learns secrets, and finds each as it is and in the encodings that logs and requests
// use. secrets.go masks them in a whole text, and writer.go in a stream.
package secrets

import (
	"cmp"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
)

const (
	// Mask stands where a secret was.
	Mask = "[redacted]"
	// minLength is that of the shortest secret. Anything shorter would match ordinary text.
	minLength = 8
)

// Set holds secrets. It is safe for concurrent use, and its zero value is ready.
type Set struct {
	mu sync.RWMutex
	// forms holds every encoding of every secret. It is only ever appended to, so a snapshot stays valid.
	forms []string
	// words holds values that are no secret, whatever their variables are called.
	words []string
}

// Add remembers secrets. It ignores values that are too short to be one.
func (s *Set) Add(values ...string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, value := range values {
		value = strings.TrimSpace(value)
		if len(value) < minLength || slices.Contains(s.words, value) {
			continue
		}
		for _, form := range encodings(value) {
			if !slices.Contains(s.forms, form) {
				s.forms = append(s.forms, form)
			}
		}
	}
}

var (
	secretName  = regexp.MustCompile(`(?i)SECRET|PASSWORD|PASSWD|CREDENTIAL|APIKEY|(TOKEN|(^|_)(KEY|PAT|PASS|AUTH|CREDS?|HEADERS))(_|$)`)
	secretValue = regexp.MustCompile(`^[\w+=.-]*[A-Za-z0-9]{20}[\w+=.-]*$`)
	urlPassword = regexp.MustCompile(`://[^/@\s:]*:([^/\s]+)@`)
)

// AddVariable remembers what is secret in an environment variable: the value
// if it looks random or the name says so, and the password of any URL in it.
func (s *Set) AddVariable(name, value string) {
	if secretValue.MatchString(value) || secretName.MatchString(name) && !isPath(value) {
		s.Add(value)
	}
	for _, match := range urlPassword.FindAllStringSubmatch(value, -1) {
		plain, _ := url.PathUnescape(match[1])
		s.Add(match[1], plain)
	}
}

var plainWords = regexp.MustCompile(`^[A-Za-z][a-z]{0,14}(?:[ _-][a-z]{1,15}){0,3}$`)

// Written takes NAME=value entries that stand in a config file. A plain word
// there, such as a test database's password, must not be masked wherever it occurs.
func (s *Set) Written(entries ...string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, entry := range entries {
		_, value, _ := strings.Cut(entry, "=")
		if password := urlPassword.FindStringSubmatch(value); password != nil {
			value = password[1]
		}
		if plainWords.MatchString(value) {
			s.words = append(s.words, value)
		}
	}
}

func isPath(value string) bool {
	_, err := os.Stat(value)
	return err == nil && filepath.IsAbs(value)
}

func encodings(value string) []string {
	forms := []string{value, url.QueryEscape(value), url.PathEscape(value), hex.EncodeToString([]byte(value))}
	for _, escapeHTML := range []bool{false, true} {
		var quoted strings.Builder
		encoder := json.NewEncoder(&quoted)
		encoder.SetEscapeHTML(escapeHTML)
		if encoder.Encode(value) == nil {
			inside := strings.TrimPrefix(strings.TrimSuffix(quoted.String(), "\"\n"), `"`)
			forms = append(forms, inside)
		}
	}
	// Inside longer text, as in user:token, a secret can start at any of three
	// offsets. Keep the characters that depend on the secret alone.
	for offset := range 3 {
		shifted := append(make([]byte, offset), value...)
		// Each character of base64 stands for six bits.
		from := (offset*8 + 5) / 6
		to := len(shifted) * 8 / 6
		for _, encoding := range []*base64.Encoding{base64.StdEncoding, base64.URLEncoding} {
			forms = append(forms, encoding.EncodeToString(shifted)[from:to])
		}
	}
	return forms
}

// Leaks reports whether text holds a secret.
func (s *Set) Leaks(text string) bool {
	return slices.ContainsFunc(s.snapshot(), func(form string) bool { return strings.Contains(text, form) })
}

// Redact returns text with every secret masked.
func (s *Set) Redact(text string) string {
	var clean strings.Builder
	done := 0
	for _, found := range s.find(text) {
		clean.WriteString(text[done:found.from])
		clean.WriteString(Mask)
		done = found.to
	}
	return clean.String() + text[done:]
}

type span struct{ from, to int }

// find returns where the secrets are, in order, with overlapping ones merged.
func (s *Set) find(text string) []span {
	var all, merged []span
	for _, form := range s.snapshot() {
		for from := 0; ; from++ {
			next := strings.Index(text[from:], form)
			if next < 0 {
				break
			}
			from += next
			all = append(all, span{from, from + len(form)})
		}
	}
	slices.SortFunc(all, func(a, b span) int { return cmp.Compare(a.from, b.from) })
	for _, found := range all {
		last := len(merged) - 1
		if last >= 0 && found.from < merged[last].to {
			merged[last].to = max(merged[last].to, found.to)
		} else {
			merged = append(merged, found)
		}
	}
	return merged
}

func (s *Set) snapshot() []string {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.forms
}
