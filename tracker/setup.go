package tracker

import "context"

// Labeler is a Tracker on which a label must exist before people can pick it.
type Labeler interface {
	// HasLabel reports whether the project has the label, ignoring case.
	HasLabel(ctx context.Context, name string) (bool, error)
	// CreateLabel adds the enrol label to the project, unless it exists.
	CreateLabel(ctx context.Context, name string) error
}

// LabelDeleter is a Tracker on which a label outlives its last use. The bridge deletes none, except that of a trial.
type LabelDeleter interface {
	// DeleteLabel removes a label that the bridge has made. It is no error if there is none.
	DeleteLabel(ctx context.Context, name string) error
}

// Directory is a Tracker that can find a misspelt account.
type Directory interface {
	// Knows reports whether name, as written in a config file, stands for any account.
	Knows(ctx context.Context, name string) (bool, error)
}

// Obstacle is something in a service's settings that would stand in the bridge's way.
type Obstacle struct {
	What, Fix string
	// Minor says that a ticket can get from its plan to its merge all the same.
	Minor bool
}

// TicketInspector is a Tracker whose projects have permissions and screens of their own.
type TicketInspector interface {
	// InspectTickets changes nothing. It may ask about some of the tickets that it is given.
	InspectTickets(ctx context.Context, tickets []Ticket) ([]Obstacle, error)
}

// PullInspector is a Host that answers as if there were no pull requests where they are switched off.
type PullInspector interface {
	// InspectPulls changes nothing.
	InspectPulls(ctx context.Context) ([]Obstacle, error)
}

// CIInspector is a Host on which running CI again takes a right of its own.
type CIInspector interface {
	// InspectCI changes nothing.
	InspectCI(ctx context.Context) ([]Obstacle, error)
}

// Attacher is a Tracker whose API takes files. The bridge attaches none, except to prove that it can read them.
type Attacher interface {
	Attach(ctx context.Context, id, name string, content []byte) error
}
