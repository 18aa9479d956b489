package gitlab

import (
	"regexp"
	"slices"
	"strings"

	"threadsmith/internal/plaintext"
)

var (
	// quickAction matches a line such as /close, which GitLab runs as a command.
	quickAction = regexp.MustCompile(`^/[^\s/]+(?:\s|$)`)
	codeFence   = regexp.MustCompile("^( {0,3})(?:(`{3,})[^`]*|(~{3,}).*)$")
	// quoteFence opens a quote of many lines, or an alert. To other Markdown it is an empty quote.
	quoteFence = regexp.MustCompile(`^ {0,3}(>{3,})[ \t]*(\[!\w+\].*)?$`)
)

// toGitLab rewrites Markdown so that it shows the same there, and runs no quick action.
func toGitLab(markdown string) string {
	lines := strings.Split(plaintext.Unix(markdown), "\n")
	for i := 0; i < len(lines); {
		if length := codeLength(lines[i:]); length > 0 {
			indentQuickActions(lines[i : i+length])
			i += length
			continue
		}
		if quickAction.MatchString(lines[i]) {
			lines[i] = `\` + lines[i]
		} else if quoteFence.MatchString(lines[i]) {
			lines[i] = strings.Replace(lines[i], ">", "> ", 1)
		}
		i++
	}
	return strings.Join(lines, "\n")
}

// indentQuickActions leaves no slash at the start of a line of a code block, so that safety does not rest on GitLab
// finding the same block. The code shows the same, since Markdown takes as many spaces off each line as the fence has before it.
func indentQuickActions(block []string) {
	if !slices.ContainsFunc(block, quickAction.MatchString) {
		return
	}
	fenceIsIndented := block[0][0] == ' '
	for i, line := range block {
		if !fenceIsIndented || quickAction.MatchString(line) {
			block[i] = " " + line
		}
	}
}

// fromGitLab turns quotes of many lines into ordinary ones, and restores the fences that toGitLab broke up.
func fromGitLab(text string) string {
	if !strings.Contains(text, ">>") {
		return text
	}
	lines := strings.Split(plaintext.Unix(text), "\n")
	for i := 0; i < len(lines); {
		if open := quoteFence.FindStringSubmatch(lines[i]); open != nil {
			i += requote(lines[i:], open[1], open[2])
			continue
		}
		if whole := strings.Replace(lines[i], "> ", ">", 1); quoteFence.MatchString(whole) {
			lines[i] = whole
		}
		i += max(1, codeLength(lines[i:]))
	}
	return strings.Join(lines, "\n")
}

// requote rewrites the quote that lines start with, and returns its length. One left open runs to the end.
func requote(lines []string, fence, alert string) int {
	lines[0] = strings.TrimSpace("> " + alert)
	for i := 1; i < len(lines); i++ {
		if end := quoteFence.FindStringSubmatch(lines[i]); end != nil && len(end[1]) >= len(fence) && end[2] == "" {
			lines[i] = ""
			return i + 1
		}
		lines[i] = "> " + lines[i]
	}
	return len(lines)
}

// codeLength counts the lines of the fenced code that lines start with, if they do.
func codeLength(lines []string) int {
	open := codeFence.FindStringSubmatch(lines[0])
	if open == nil {
		return 0
	}
	fence := open[2] + open[3]
	for i, line := range lines[1:] {
		bare := strings.TrimSpace(line)
		if strings.HasPrefix(bare, fence) && strings.Trim(bare, fence[:1]) == "" && codeFence.MatchString(line) {
			return i + 2
		}
	}
	return len(lines)
}

// toTitle fits a title to GitLab's one line of 255 characters.
func toTitle(title string) *string {
	const longest = 255
	letters := []rune(plaintext.OneLine(title))
	if len(letters) > longest {
		letters = append(letters[:longest-1], '…')
	}
	return new(string(letters))
}
