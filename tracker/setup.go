package tracker

import "context"

// Labeler is a Tracker on which a label must exist before people can pick it.
type Labeler interface {
	// HasLabel reports whether the project has the label, ignoring case.
	HasLabel(ctx context.Context, name string) (bool, error)
	// CreateLabel adds the enrol label to the project, unless it exists.
	CreateLabel(ctx context.Context, name string) error
}

// Directory is a Tracker that can find a misspelt account.
type Directory interface {
	// Knows reports whether name, as written in a config file, stands for any account.
	Knows(ctx context.Context, name string) (bool, error)
}
