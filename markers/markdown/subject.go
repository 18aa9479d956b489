package markdown

import "regexp"

// typeAndScope matches how a conventional commit starts, as in "fix(cart): ". A scope may be a package such as @shop/cart.
var typeAndScope = regexp.MustCompile(`^[A-Za-z]+(?:\((?:(?:@[\w.-]+/)?[\w./*-]+(?:, ?)?)+\))?!?: `)

// Subject is Plain for the first line of a commit or the title of a pull request. It leaves a conventional type and scope
// as they are, since linters read those.
func Subject(text string) string {
	text = Unwrap(text)
	prefix := typeAndScope.FindString(text)
	subject := prefix + Plain(text[len(prefix):])
	// In "fix: #12", the type itself is the word that would close a ticket, so the reference is broken up instead.
	if match := closingWord.FindStringIndex(subject); match != nil && match[1] > len(prefix) {
		last := match[1] - 1
		return subject[:last] + joiner + subject[last:]
	}
	return subject
}
