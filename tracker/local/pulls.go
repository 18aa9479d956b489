package local

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"threadsmith/internal/git"
	"threadsmith/internal/plaintext"
	"threadsmith/tracker"
)

// pullHeader is a pull request's front matter.
type pullHeader struct {
	Title  string `yaml:"title"`
	Author string `yaml:"author,omitempty"`
	Branch string `yaml:"branch"`
	Base   string `yaml:"base"`
	Draft  bool   `yaml:"draft"`
	// State is set to closed by a person, and to merged when that is first seen.
	State tracker.PullState `yaml:"state"`
	// Fork is the base's commit when the pull request was opened.
	Fork string `yaml:"fork"`
	// Head is the branch as it was last seen, and Deleted is when it was first missed.
	Head    string    `yaml:"head"`
	Deleted time.Time `yaml:"deleted,omitempty"`
}

// pullFile is a pull request as it is on disk.
type pullFile struct {
	document
	pullHeader
}

var commitOrNone = regexp.MustCompile(`^[0-9a-f]*$`)

func (r *Repository) load(id string) (file pullFile, err error) {
	pulls, err := r.pulls()
	if err != nil {
		return file, err
	}
	file.document, file.pullHeader, err = read[pullHeader](pulls, id)
	if err != nil {
		return file, err
	}
	file.State = cmp.Or(tracker.PullState(strings.ToLower(string(file.State))), tracker.PullOpen)
	switch {
	case !slices.Contains([]tracker.PullState{tracker.PullOpen, tracker.PullClosed, tracker.PullMerged}, file.State):
		err = fmt.Errorf("%s: state is %q; write open, closed or merged", pulls.path(id), file.State)
	case file.Branch == "" || file.Base == "":
		err = fmt.Errorf("%s: the front matter must name a branch and a base", pulls.path(id))
	case !commitOrNone.MatchString(file.Fork + file.Head):
		err = fmt.Errorf("%s: fork and head must be commit ids", pulls.path(id))
	}
	return file, err
}

func (r *Repository) update(id string, change func(*pullFile)) error {
	pulls, err := r.pulls()
	if err != nil {
		return err
	}
	return pulls.locked(func() error {
		file, err := r.load(id)
		if err != nil {
			return err
		}
		change(&file)
		front, err := yaml.Marshal(file.pullHeader)
		if err != nil {
			return err
		}
		file.front = string(front)
		return pulls.write(id, file.document)
	})
}

// refresh brings a header up to date with the branches.
func (r *Repository) refresh(ctx context.Context, h pullHeader) (_ pullHeader, conflicted bool, _ error) {
	if h.State != tracker.PullOpen {
		return h, false, nil
	}
	tips, err := r.tips(ctx, h.Branch, h.Base)
	tip, base := tips[h.Branch], tips[h.Base]
	present := tip != ""
	if present && !h.Deleted.IsZero() && h.Head != "" {
		// A new branch of the same name is other work.
		present, err = r.descendsFrom(ctx, tip, h.Head)
	}
	if present {
		h.Head = tip
		h.Deleted = time.Time{}
	} else if h.Deleted.IsZero() {
		h.Deleted = time.Now().UTC().Truncate(time.Millisecond)
	}
	h.Fork = cmp.Or(h.Fork, base)
	if err != nil || base == "" || h.Head == "" {
		return h, false, err
	}
	merged, conflicted, err := r.compare(ctx, h.Head, h.Fork, base)
	if !present && errors.Is(err, git.ErrUnrelated) {
		// Deleting the branch closes the pull request, whatever has become of its base.
		return h, false, nil
	}
	if merged {
		h.State = tracker.PullMerged
	}
	return h, conflicted && present, err
}

// Pull implements tracker.Host. It notes what it sees in the file, since git forgets a deleted branch.
func (r *Repository) Pull(ctx context.Context, id string) (tracker.Pull, error) {
	file, err := r.load(id)
	if err != nil {
		return tracker.Pull{}, err
	}
	seen, conflicted, err := r.refresh(ctx, file.pullHeader)
	if err == nil && seen != file.pullHeader {
		err = r.update(id, func(latest *pullFile) {
			if latest.State == tracker.PullOpen {
				latest.State = seen.State
				latest.Fork = seen.Fork
				latest.Head = seen.Head
				latest.Deleted = seen.Deleted
			}
		})
	}
	if err != nil {
		return tracker.Pull{}, err
	}
	return tracker.Pull{
		ID:         id,
		URL:        pullURL(id),
		Title:      seen.Title,
		Author:     Account(seen.Author),
		State:      seen.state(),
		Draft:      seen.Draft,
		Body:       unescape(file.opening),
		Base:       seen.Base,
		Branch:     seen.Branch,
		Head:       seen.Head,
		HeadRef:    "refs/heads/" + seen.Branch,
		Conflicted: conflicted,
		Closed:     seen.Deleted,
	}, nil
}

func pullURL(id string) string { return repoURL + "/pulls/" + id }

// state counts a branch that was deleted unmerged as closed.
func (h pullHeader) state() tracker.PullState {
	if h.State == tracker.PullOpen && !h.Deleted.IsZero() {
		return tracker.PullClosed
	}
	return h.State
}

// FindPull implements tracker.Host.
func (r *Repository) FindPull(ctx context.Context, branch string) (tracker.Pull, error) {
	id, err := r.find(ctx, branch)
	if err != nil {
		return tracker.Pull{}, err
	}
	return r.Pull(ctx, id)
}

// find returns the id of the open pull request from a branch. It writes nothing, so it may run under the lock.
func (r *Repository) find(ctx context.Context, branch string) (id string, err error) {
	pulls, err := r.pulls()
	if err != nil {
		return "", err
	}
	ids, _, err := pulls.list()
	if err != nil {
		return "", err
	}
	for _, id := range slices.Backward(ids) {
		file, err := r.load(id)
		switch {
		case errors.Is(err, tracker.ErrNotFound), file.Branch != "" && file.Branch != branch:
			continue
		case err != nil:
			return "", err
		}
		if seen, _, err := r.refresh(ctx, file.pullHeader); err != nil || seen.state() == tracker.PullOpen {
			return id, err
		}
	}
	return "", fmt.Errorf("open pull request from %s: %w", branch, tracker.ErrNotFound)
}

// OpenPull implements tracker.Host.
func (r *Repository) OpenPull(ctx context.Context, p tracker.Proposal) (tracker.Pull, error) {
	pulls, err := r.pulls()
	tips, tipsErr := r.tips(ctx, p.Branch, p.Base)
	if err := cmp.Or(err, tipsErr); err != nil {
		return tracker.Pull{}, err
	}
	if tips[p.Branch] == "" || tips[p.Base] == "" {
		return tracker.Pull{}, fmt.Errorf("a pull request needs both the branches %s and %s", p.Branch, p.Base)
	}
	front, err := yaml.Marshal(pullHeader{
		Title:  plaintext.OneLine(p.Title),
		Author: r.self.Login,
		Branch: p.Branch,
		Base:   p.Base,
		Draft:  true,
		State:  tracker.PullOpen,
		Fork:   tips[p.Base],
		Head:   tips[p.Branch],
	})
	if err != nil {
		return tracker.Pull{}, err
	}
	var id string
	err = pulls.lockedToAdd(func() (err error) {
		id, err = r.find(ctx, p.Branch)
		switch {
		case err == nil:
			err = fmt.Errorf("%s is already open from %s", pullURL(id), p.Branch)
		case errors.Is(err, tracker.ErrNotFound):
			id, err = pulls.add(front, p.Body)
		}
		return err
	})
	if err != nil {
		return tracker.Pull{}, err
	}
	return r.Pull(ctx, id)
}

// DescribePull implements tracker.Host.
func (r *Repository) DescribePull(_ context.Context, id, body string) error {
	return r.update(id, func(file *pullFile) { file.opening = escape(storable(body)) })
}

// RetitlePull implements tracker.Host.
func (r *Repository) RetitlePull(_ context.Context, id, title string) error {
	return r.update(id, func(file *pullFile) { file.Title = plaintext.OneLine(title) })
}

// ClosePull implements tracker.Host.
func (r *Repository) ClosePull(_ context.Context, id string) error {
	return r.update(id, func(file *pullFile) {
		if file.State == tracker.PullOpen {
			file.State = tracker.PullClosed
		}
	})
}
