package agent

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"time"

	"github.com/gofrs/flock"

	"threadsmith/internal/sandbox"
	"threadsmith/internal/textfile"
)

const (
	renewalTimeout = time.Minute
	renewalPoll    = 50 * time.Millisecond
	// expiredJWT is unsigned, and ran out in 1970.
	expiredJWT = "eyJhbGciOiJub25lIn0.eyJleHAiOjF9.e30"
)

// Renew implements model.Renewer. A refresh token works only once, so jobs take turns, and all but the first find the work done.
func (l *login) Renew(ctx context.Context, stale string) error {
	path := l.file.path()
	// The lock also proves that the folder takes a write, before the old token is spent.
	lock := flock.New(path + ".threadsmith.lock")
	if _, err := lock.TryLockContext(ctx, renewalPoll); err != nil {
		return fmt.Errorf("its login cannot be locked to be refreshed: %w", err)
	}
	defer func() { _ = lock.Unlock() }()
	original, err := l.file.read(l.owner.known)
	if err != nil || original.text(l.file.token...) != stale {
		return err
	}
	// The job may be stopped meanwhile, but the new tokens must not be lost with it.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), renewalTimeout)
	defer cancel()
	renewed, err := newRenewal(l.file, original).run(ctx, l.owner)
	now, readErr := l.file.read(l.owner.known)
	switch {
	case readErr != nil:
		return readErr
	case now.text(l.file.token...) != stale:
		return nil // The operator has logged in, or refreshed it, meanwhile.
	case err != nil:
		return fmt.Errorf("its login has expired, and was not refreshed (%w)", err)
	}
	addSecrets(l.owner.known, renewed)
	l.owner.log.note("! the login was refreshed")
	return textfile.Write(path, refreshed("", now, renewed), 0o600)
}

// renewal is a start of the agent's own program that only refreshes a login. Providers let no other program do that.
// It has an empty folder, a fixed prompt and no model, so nothing of a repository or a ticket comes near the refresh token.
type renewal struct {
	file loginFile
	// lent is the login, made to look expired.
	lent object
}

func newRenewal(file loginFile, original object) *renewal {
	lent := original
	if file.only != "" {
		lent = object(nil).with(original.child(file.only), file.only)
	}
	if file.expiry != nil {
		return &renewal{file, lent.with(object("1"), file.expiry...)}
	}
	return &renewal{file, lent.withText(expiredJWT, file.token...)}
}

// run returns the login as the program has left it.
func (n *renewal) run(ctx context.Context, owner *run) (renewed object, err error) {
	dir, err := os.MkdirTemp(owner.request.Workspace.Scratch, "login")
	if err != nil {
		return nil, err
	}
	defer func() { _ = os.RemoveAll(dir) }() // It goes with the job in any case.
	empty := sandbox.Workspace{Dir: filepath.Join(dir, "empty"), Scratch: filepath.Join(dir, "scratch")}
	if err := errors.Join(os.Mkdir(empty.Dir, 0o700), os.Mkdir(empty.Scratch, 0o700)); err != nil {
		return nil, err
	}
	r := owner.runner.newRun(Request{Job: AnswerJob, Workspace: empty, Prompt: "Say nothing."}, owner.agent, owner.schema)
	r.agent.config.Allow = n.file.hosts
	r.agent.config.MCP = nil
	r.renewal = n
	r.log = newTranscript(nil, r.known)
	r.home, err = sandbox.NewHome(empty)
	if err != nil {
		return nil, err
	}
	ended := make(chan error, 1)
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	go func() {
		_, err := r.drive(ctx)
		ended <- err
	}()
	for ticks := time.Tick(renewalPoll); ; {
		select {
		case err := <-ended:
			if renewed == nil {
				renewed = n.result(r.home)
			}
			if renewed == nil {
				return nil, cmp.Or(err, errors.New("the program left it as it was"))
			}
			return renewed, nil
		case <-ticks:
			if renewed == nil {
				renewed = n.result(r.home)
			}
			if renewed != nil {
				stop()
			}
		}
	}
}

// connect takes the place of the product's own.
func (n *renewal) connect(r *run) error {
	r.withhold(r.agent.product.keys...)
	if n.file.baseVariable != "" {
		r.env[n.file.baseVariable] = r.account.url + "/none"
	}
	_, err := r.writeHome(n.file.inHome(), string(n.lent))
	return err
}

// result is nil until the program has written a new token.
func (n *renewal) result(home sandbox.Home) object {
	data, _ := os.ReadFile(filepath.Join(home.Dir(), n.file.inHome())) // It may be half written.
	token := object(data).text(n.file.token...)
	if token == "" || token == n.lent.text(n.file.token...) {
		return nil
	}
	return data
}

var refreshedField = regexp.MustCompile(`(?i)token$|^access$|^refresh$|^last_refresh$|^expir`)

// refreshed returns the original value with the renewed one's tokens and expiry times.
// Nothing else in the operator's file changes, and no token is emptied.
func refreshed(name string, original, renewed object) object {
	entries := original.fields()
	if entries == nil {
		if refreshedField.MatchString(name) && (renewed.text() != "" || renewed.number() != 0) {
			return renewed
		}
		return original
	}
	changed := false
	for name, value := range entries {
		entries[name] = json.RawMessage(refreshed(name, object(value), renewed.child(name)))
		changed = changed || !bytes.Equal(entries[name], value)
	}
	if changed {
		return objectOf(entries)
	}
	return original
}
