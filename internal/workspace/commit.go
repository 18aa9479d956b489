package workspace

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"threadsmith/internal/git"
	"threadsmith/internal/lists"
	"threadsmith/internal/plaintext"
)

// Commit is a commit, with its trailers apart from its message.
type Commit struct {
	ID, Tree string
	Parents  []string
	Message  string
	Trailers []Trailer
	// Unsigned makes it without a signature, whatever the config says.
	Unsigned bool
	// Reworked is set by Log on a commit that someone other than its author has amended or rebased.
	Reworked bool
}

// Trailer is a "Key: value" line at the end of a commit's message.
type Trailer struct{ Key, Value string }

func (t Trailer) String() string { return t.Key + ": " + t.Value }

// Trailer returns the first value of a key, in any letter case, or "".
func (c Commit) Trailer(key string) string {
	for _, trailer := range c.Trailers {
		if strings.EqualFold(trailer.Key, key) {
			return trailer.Value
		}
	}
	return ""
}

// MergeBase returns the best common ancestor of two commits, or git.ErrUnrelated.
func (m *Mirror) MergeBase(ctx context.Context, a, b string) (base string, err error) {
	args := []string{"merge-base", a, b}
	return m.remembered(args, func() (string, error) {
		err := m.withObjects(ctx, []string{a, b}, func() error {
			base, err = m.git().Run(ctx, args...)
			if failed, ok := errors.AsType[*git.Error](err); ok && failed.Code == 1 && failed.Stderr == "" {
				return fmt.Errorf("%w: %s and %s", git.ErrUnrelated, a, b)
			}
			return err
		})
		return base, err
	})
}

// Conflicts reports whether merging two commits would conflict. The error is git.ErrUnrelated if they cannot be merged at all.
func (m *Mirror) Conflicts(ctx context.Context, a, b string) (bool, error) {
	args := []string{"merge-tree", "--write-tree", "--name-only", a, b}
	isClean, err := m.remembered(args, func() (string, error) {
		var clean bool
		err := m.withObjects(ctx, []string{a, b}, func() (err error) {
			clean, err = m.git().Test(ctx, args...)
			if errors.Is(err, git.ErrUnrelated) {
				// Git's own error would have the mirror searched for damage.
				return fmt.Errorf("%w: %s and %s", git.ErrUnrelated, a, b)
			}
			return err
		})
		return strconv.FormatBool(clean), err
	})
	return err == nil && isClean == "false", err
}

// Log returns base..head along first parents, newest first.
func (m *Mirror) Log(ctx context.Context, base, head string) ([]Commit, error) {
	// With -z, a NUL ends each commit, just as it ends each of these fields.
	placeholders := []string{"%H", "%T", "%P", "%B", "%(trailers)", "%(trailers:only,unfold)", "%ae", "%ce"}
	format := "--format=" + strings.Join(placeholders, "%x00")
	out, err := m.rememberedOutput(ctx, []string{base, head}, "log", "-z", "--first-parent", format, head, "^"+base, "--")
	if err != nil {
		return nil, err
	}
	var commits []Commit
	for fields := range slices.Chunk(strings.Split(out, "\x00"), len(placeholders)) {
		if len(fields) < len(placeholders) {
			break // Nothing follows the last NUL.
		}
		c := Commit{ID: fields[0], Tree: fields[1], Parents: strings.Fields(fields[2]), Reworked: fields[6] != fields[7]}
		c.Message, c.Trailers = splitTrailers(fields[3], fields[4], fields[5])
		commits = append(commits, c)
	}
	return commits, nil
}

// Subjects returns the subjects of the newest commits below a tip, newest first. Those of merges show no one's habits, and are left out.
func (m *Mirror) Subjects(ctx context.Context, tip string, most int) ([]string, error) {
	limit := "--max-count=" + strconv.Itoa(most)
	out, err := m.rememberedOutput(ctx, []string{tip}, "log", "-z", "--no-merges", limit, "--format=%s", tip, "--")
	return records(out), err
}

// splitTrailers takes a whole message, its block of trailers as written, and those trailers one to a line.
func splitTrailers(message, block, unfolded string) (string, []Trailer) {
	var trailers []Trailer
	for line := range strings.Lines(unfolded) {
		key, value, _ := strings.Cut(line, ":")
		trailers = append(trailers, Trailer{Key: key, Value: strings.TrimSpace(value)})
	}
	blockStart := strings.LastIndex(message, strings.TrimSpace(block))
	if blockStart >= 0 && len(trailers) > 0 {
		message = message[:blockStart]
	}
	return strings.TrimSpace(message), trailers
}

const (
	signoffKey     = "Signed-off-by"
	longestTrailer = 100
)

// Commit makes a commit from all but c.ID, and signs it, or signs it off, if so configured.
// Secrets are masked, and lines of the message that look like trailers are indented.
func (m *Mirror) Commit(ctx context.Context, c Commit) (id string, err error) {
	author, err := m.author(ctx)
	if err != nil {
		return "", err
	}
	// A commit that is made again may have had another author.
	c.Trailers = lists.Keep(c.Trailers, func(trailer Trailer) bool { return trailer.Key != signoffKey })
	if m.opts.Commit.Signoff {
		c.Trailers = append(c.Trailers, Trailer{Key: signoffKey, Value: author.String()})
	}
	message, err := c.text()
	if err != nil {
		return "", err
	}
	run := m.gitAs(author)
	args := []string{"commit-tree", c.Tree}
	for i, parent := range c.Parents {
		if !slices.Contains(c.Parents[:i], parent) {
			args = append(args, "-p", parent)
		}
	}
	if sign := m.opts.Commit; sign.Sign != "" && !c.Unsigned {
		operator, err := m.operatorConfig()
		if err != nil {
			return "", err
		}
		// A key's relative path starts where the bridge runs.
		run.Dir = ""
		run = run.WithConfig(operator...).WithConfig("gpg.format=" + sign.Sign)
		args = append(args, "--gpg-sign="+sign.Key)
	}
	err = m.withObjects(ctx, append(slices.Clone(c.Parents), c.Tree), func() error {
		id, err = run.WithStdin(m.opts.Secrets.Redact(message)).Run(ctx, args...)
		if failed, ok := errors.AsType[*git.Error](err); ok && m.opts.Commit.Sign != "" && failed.Code == 1 {
			return fmt.Errorf("cannot sign with commit.key %q: %s", m.opts.Commit.Key, failed.Stderr)
		}
		return err
	})
	return id, err
}

var (
	trailerKey = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9-]*$`)
	// Git also stops looking for trailers at a line of dashes or scissors.
	trailerLike = regexp.MustCompile(`\n([A-Za-z0-9-]+[ \t]*:|---|# -+ >8)`)
	divider     = regexp.MustCompile(`^(---|# -+ >8|Conflicts:)`)
)

// text writes the message and its trailers, so that git reads back exactly those trailers.
func (c Commit) text() (string, error) {
	plain := strings.NewReplacer("\r\n", "\n", "\r", "\n", "\x00", "")
	message := plain.Replace(strings.ToValidUTF8(c.Message, "\uFFFD"))
	message = cmp.Or(strings.TrimSpace(message), "Update")
	message = trailerLike.ReplaceAllString(message, "\n $1")
	message = divider.ReplaceAllString(message, " $1")
	text := message + "\n"
	if len(c.Trailers) > 0 {
		text += "\n"
	}
	for _, trailer := range c.Trailers {
		if !trailerKey.MatchString(trailer.Key) {
			return "", fmt.Errorf("%q cannot be the key of a trailer", trailer.Key)
		}
		// Git joins indented lines to the one before, and linters refuse long ones.
		lines := plaintext.Wrap(plain.Replace(trailer.Value), longestTrailer-len(trailer.Key+": "))
		text += trailer.Key + ": " + strings.Join(lines, "\n ") + "\n"
	}
	return text, nil
}
