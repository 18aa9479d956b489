package workspace

import (
	"context"
	"io"
	"strings"

	"threadsmith/internal/git"
)

// WriteMessage stores a message, exactly as given, in a commit with no parent and no
// files. The commit is never signed, since using a key may need a person.
func (m *Mirror) WriteMessage(ctx context.Context, message string) (commit string, err error) {
	// A host may refuse any push with a commit by an address that it does not know.
	author, err := m.author(ctx)
	if err != nil {
		return "", err
	}
	err = m.withObjects(ctx, nil, func() error {
		commit, err = m.gitAs(author).WithStdin(message).Run(ctx, "commit-tree", git.EmptyTree)
		return err
	})
	return commit, err
}

// ReadMessages returns the message of each commit, in order and exactly as stored.
func (m *Mirror) ReadMessages(ctx context.Context, commits ...string) (messages []string, err error) {
	err = m.withObjects(ctx, commits, func() error {
		messages = nil
		return m.eachObject(ctx, commits, func(_ object, content io.Reader) error {
			commit, err := io.ReadAll(io.LimitReader(content, maxFile))
			_, message, _ := strings.Cut(string(commit), "\n\n")
			messages = append(messages, message)
			return err
		})
	})
	return messages, err
}
