package markers

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"threadsmith/tracker"
)

// Saved is a thread as JSON, with the roles spelt out, so that it folds with no tracker or config.
type Saved struct {
	Repo      string         `json:"repo"`
	Self      string         `json:"self"`
	Approvers []string       `json:"approvers"`
	Bots      []string       `json:"bots"`
	Labelled  bool           `json:"labelled"`
	Closed    bool           `json:"closed,omitempty"`
	Deletions []time.Time    `json:"deletions,omitempty"`
	Autonomy  string         `json:"autonomy,omitempty"`
	Comments  []SavedComment `json:"comments"`
}

// SavedComment is one comment of a Saved thread.
type SavedComment struct {
	ID      string     `json:"id"`
	Author  string     `json:"author"`
	Body    string     `json:"body"`
	Created time.Time  `json:"created"`
	Edited  *time.Time `json:"edited"`
}

// Thread checks a saved thread and gives each comment its role.
func (s Saved) Thread() (Thread, error) {
	if s.Comments == nil && s.Self == "" {
		return Thread{}, errors.New(`this is not a thread: it has neither "self" nor "comments"`)
	}
	roles := map[string]Role{}
	for _, name := range s.Approvers {
		roles[name] = Role{Approver: true}
	}
	for _, name := range s.Bots {
		roles[name] = Role{Bot: true}
	}
	thread := Thread{
		Repo: s.Repo, Self: s.Self, Labelled: s.Labelled, Closed: s.Closed, Deletions: s.Deletions, Yolo: s.Autonomy == "yolo",
		Comments: make([]Comment, len(s.Comments)),
	}
	ids := make(map[string]bool, len(s.Comments))
	for i, saved := range s.Comments {
		if saved.ID == "" || ids[saved.ID] {
			return Thread{}, fmt.Errorf(`comments[%d]: "id" is %q, but each comment needs one of its own`, i, saved.ID)
		}
		ids[saved.ID] = true
		author := tracker.Account{ID: saved.Author, Login: saved.Author}
		c := Comment{
			Comment: tracker.Comment{ID: saved.ID, Author: author, Body: saved.Body, Created: saved.Created}, Role: roles[saved.Author],
		}
		c.Self = saved.Author == s.Self && s.Self != ""
		if saved.Edited != nil {
			c.Edited = *saved.Edited
		}
		thread.Comments[i] = c
	}
	return thread, nil
}

// Save is the reverse of Saved.Thread. Accounts that share a name are told apart by their ids.
func (t Thread) Save(self tracker.Account, autonomy string) Saved {
	s := Saved{
		Repo: t.Repo, Self: self.Login, Labelled: t.Labelled, Closed: t.Closed, Deletions: t.Deletions, Autonomy: autonomy,
		Approvers: []string{}, Bots: []string{},
		Comments: []SavedComment{},
	}
	owners := map[string]string{self.Login: self.ID}
	for _, c := range t.Comments {
		name := c.Author.Login
		if c.Self {
			name = self.Login
		} else if owner, taken := owners[name]; taken && owner != c.Author.ID {
			name += "#" + c.Author.ID
		}
		owners[name] = c.Author.ID
		if c.Approver && !slices.Contains(s.Approvers, name) {
			s.Approvers = append(s.Approvers, name)
		}
		if c.Bot && !slices.Contains(s.Bots, name) {
			s.Bots = append(s.Bots, name)
		}
		saved := SavedComment{ID: c.ID, Author: name, Body: c.Body, Created: c.Created}
		if !c.Edited.IsZero() {
			saved.Edited = &c.Edited
		}
		s.Comments = append(s.Comments, saved)
	}
	return s
}

// Summary is a state as commands print it in JSON.
type Summary struct {
	State    Phase     `json:"state"`
	Phase    Phase     `json:"phase"`
	Plan     int       `json:"plan"`
	Approved bool      `json:"approved"`
	Base     string    `json:"base"`
	PR       string    `json:"pr"`
	Hint     bool      `json:"hint"`
	Asks     int       `json:"asks"`
	After    []string  `json:"after"`
	Urgent   bool      `json:"urgent"`
	Failures int       `json:"failures"`
	Spent    Usage     `json:"spent"`
	Ignored  []Ignored `json:"ignored"`
}

// Summary condenses the state.
func (s State) Summary() Summary {
	return Summary{
		State: s.Name(), Phase: s.Phase, Plan: s.Plan.Version, Approved: s.Approval != nil, Base: s.Base, PR: s.Pull.URL,
		Hint: len(s.Hints) > 0, Asks: len(s.Asks), After: append([]string{}, s.After...), Urgent: s.Urgent,
		Failures: s.Failures, Spent: s.Spent, Ignored: append([]Ignored{}, s.Ignored...),
	}
}
