package trackertest

import "threadsmith/tracker/internal/richtext"

// TypedInADF returns what Jira Cloud stores when a person enters this Markdown in its editor.
func TypedInADF(markdown string) string { return string(richtext.ToADF(markdown)) }

// TypedInWiki returns the wiki markup that a person enters in Jira Data Center to mean this Markdown.
func TypedInWiki(markdown string) string { return richtext.ToWiki(markdown) }
