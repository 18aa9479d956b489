package markers

import (
	"regexp"
	"strconv"
	"strings"
	"unicode"
)

// token is something in brackets that starts with a marker's name.
type token struct {
	Marker
	// end is the position in the view just past it.
	end int
	// malformed marks an attempt at the marker that cannot be followed.
	malformed bool
	// loose marks words after the name with no colon: mid-sentence, that is just prose.
	loose bool
	alias bool
	// bare marks an approval that is only the word.
	bare bool
}

var (
	tokenName    = regexp.MustCompile(`^\[ *([A-Za-z-]+?)(?: *:? *[vV] *(\d{1,9}) *\]| *(\]|:)| +[^ \]:])`)
	tokenRest    = regexp.MustCompile(`^[^\[\]\n]*\]`)
	branchNarrow = regexp.MustCompile(`^([^\s\p{Z}\[]+)[ \t\p{Z}]*\\?\]`)
	branchWide   = regexp.MustCompile(`^([^\s\p{Z}\[]+?)[ \t\p{Z}]*[］】]`)
	ticketList   = regexp.MustCompile(`^(?:[A-Za-z][\w]*-)?\d+$`)
)

// token reads the marker that starts at pos, if one does.
func (v view) token(pos int) (token, bool) {
	match := tokenName.FindStringSubmatch(v.text[pos:])
	if match == nil {
		return token{}, false
	}
	spec, known := Lookup(match[1])
	if !known {
		return token{}, false
	}
	t := token{Marker: Marker{Kind: spec.Kind}, end: pos + len(match[0]), alias: !strings.EqualFold(match[1], string(spec.Kind))}
	version, closer := match[2], match[3]
	colon := strings.IndexByte(match[0], ':')
	switch {
	case spec.Argument != "" && colon >= 0:
		return v.argument(t, pos+colon+1)
	case version != "":
		t.Version, _ = strconv.Atoi(version)
		t.malformed = !spec.Report && (!spec.Versioned || t.Version == 0)
		return t, true
	case closer == "]":
		t.malformed = spec.Argument != "" && spec.Kind != After
		return t, true
	}
	rest := tokenRest.FindString(v.text[t.end:])
	t.end += len(rest)
	t.loose = closer == ""
	t.malformed = rest != "" && (t.loose || strings.TrimSpace(rest) != "]")
	// A stop in capitals with words inside its brackets was surely meant, and must not pass in silence.
	isPlainStop := spec.Halts && spec.Kind != Skeleton && !t.alias && match[1] == string(spec.Kind)
	mayBeLoose := spec.Argument != "" || isPlainStop
	return t, rest != "" && (!t.malformed || !spec.Report) && (!t.loose || mayBeLoose)
}

// argument completes a token from what follows its colon.
func (v view) argument(t token, pos int) (token, bool) {
	pos = len(v.text) - len(strings.TrimLeft(v.text[pos:], " "))
	if t.Kind == Base && !strings.HasPrefix(v.text[pos:], "]") {
		t.Argument, t.end = v.branch(pos)
		if t.Argument != "" {
			return t, true
		}
	}
	rest := tokenRest.FindString(v.text[pos:])
	t.end = pos + len(rest)
	t.Argument = strings.TrimFunc(strings.TrimSuffix(rest, "]"), func(r rune) bool { return r <= ' ' })
	switch t.Kind {
	case After:
		var wellFormed bool
		t.Argument, wellFormed = ticketRefs(t.Argument)
		t.malformed = !wellFormed || strings.Contains(rest, opaqueMark)
	case Dismiss:
		var wellFormed bool
		t.Argument, wellFormed = ticketIDs(t.Argument)
		t.malformed = !wellFormed || t.Argument == "" || strings.Contains(t.Argument, "-")
	case Playbook:
		t.malformed = t.Argument == ""
	default:
		t.malformed = true
	}
	t.malformed = t.malformed || rest == ""
	return t, true
}

// branch reads from the source, since git allows much that Markdown would
// swallow, such as __init__ or a closing bracket.
func (v view) branch(pos int) (name string, end int) {
	start := v.offset(pos)
	match := branchNarrow.FindStringSubmatch(v.source[start:])
	if match == nil {
		match = branchWide.FindStringSubmatch(v.source[start:])
	}
	if match == nil {
		return "", pos
	}
	for end = pos; end < len(v.text) && v.offset(end) < start+len(match[0]); {
		end++
	}
	// Git allows neither backslashes nor asterisks, so those are markup.
	name = strings.TrimFunc(strings.ReplaceAll(match[1], `\`, ""), func(r rune) bool { return r == '*' || unicode.Is(unicode.Cf, r) })
	if len(name) > 2 && name[0] == '`' && name[len(name)-1] == '`' {
		name = name[1 : len(name)-1]
	}
	return name, end
}

var projectPrefix = regexp.MustCompile(`^([\pL\pM\pN._-]+)#([^#]+)$`)

// ticketRefs is ticketIDs for a list that may also name the tickets of other projects, as in "#3 and api#12".
func ticketRefs(list string) (string, bool) {
	var refs []string
	for _, word := range strings.FieldsFunc(list, isBetweenRefs) {
		var ref Ref
		if match := projectPrefix.FindStringSubmatch(word); match != nil && isProjectName(match[1]) {
			ref.Project, word = match[1], match[2]
		}
		var wellFormed bool
		ref.ID, wellFormed = ticketIDs(word)
		if !wellFormed || ref.Project != "" && ref.ID == "" {
			return list, false
		}
		if ref.ID != "" {
			refs = append(refs, ref.String())
		}
	}
	return strings.Join(refs, ", "), true
}

// isProjectName is false for what stands before the sign in "3#4" and "3 and#4".
func isProjectName(word string) bool {
	return strings.Trim(word, "0123456789") != "" && !strings.EqualFold(word, "and")
}

func isBetweenRefs(r rune) bool { return r <= ' ' || strings.ContainsRune(",;&、", r) }

// ticketIDs rewrites "#3 and 4" as "3, 4".
func ticketIDs(list string) (string, bool) {
	var ids []string
	for _, id := range strings.FieldsFunc(list, func(r rune) bool { return r == '#' || isBetweenRefs(r) }) {
		if strings.EqualFold(id, "and") {
			continue
		}
		if !ticketList.MatchString(id) {
			return list, false
		}
		ids = append(ids, strings.ToUpper(id))
	}
	return strings.Join(ids, ", "), true
}
