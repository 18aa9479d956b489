package agent

import (
	"bytes"
	"cmp"
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"sync"
	"time"

	"threadsmith/internal/secrets"
)

// A refresh can retire the old token, so other jobs must not go long without the new one.
const loginSyncInterval = time.Second

// loginFile is where an agent keeps a subscription's tokens.
type loginFile struct {
	// dir is under HOME, unless the operator's dirVariable says otherwise.
	dir, dirVariable, name string
	// only is the one entry to copy, in a file that also holds other services' tokens.
	only string
}

// path finds the operator's own file.
func (f loginFile) path() (path string, found bool) {
	home, _ := os.UserHomeDir()
	dir := cmp.Or(os.Getenv(f.dirVariable), filepath.Join(home, f.dir))
	path, err := filepath.EvalSymlinks(filepath.Join(dir, f.name))
	return path, err == nil && f.name != "" && filepath.IsAbs(path)
}

// loginCopy is a copy of the operator's login in an agent's home, kept in step with the original.
type loginCopy struct {
	file           loginFile
	known          *secrets.Set
	original, copy jsonFile

	mu sync.Mutex
	// lastOriginal and lastCopy are what the two held when they were last in step.
	lastOriginal, lastCopy []byte
}

// copyLogin copies the login, if there is one and no key, into the agent's home.
func (r *run) copyLogin() error {
	file := r.agent.product.login
	path, found := file.path()
	if !found || r.hasKey() {
		return nil
	}
	r.loginCopy = &loginCopy{
		file:     file,
		known:    r.known,
		original: jsonFile{dir: filepath.Dir(path), name: filepath.Base(path)},
		copy:     jsonFile{dir: r.home.Dir(), name: filepath.Join(file.dir, file.name)},
	}
	if err := r.loginCopy.sync(); err != nil {
		return unavailablef(longPause, "%s cannot use its login (%v): %s", r.agent.product.name, err, r.agent.product.loginAdvice)
	}
	return nil
}

// keepLoginFresh syncs the copy from time to time, and once more when the function that it returns is called.
func (r *run) keepLoginFresh() (end func()) {
	done := make(chan struct{})
	go func() {
		ticks := time.Tick(loginSyncInterval)
		for {
			select {
			case <-ticks:
				_ = r.loginCopy.sync() // A file may be half written. The last try counts.
			case done <- struct{}{}:
				return
			}
		}
	}()
	return func() {
		<-done
		if err := r.loginCopy.sync(); err != nil {
			r.log.note("! any refresh of the login could not be saved: %v", err)
		}
	}
}

// sync carries refreshed tokens from whichever side has them to the other. If both do, the operator's win.
func (l *loginCopy) sync() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	copied, copyErr := l.copy.read()
	if !bytes.Equal(copied, l.lastCopy) {
		l.addSecrets(copied)
	}
	original, err := l.original.read()
	switch {
	case err != nil:
		return err
	case !bytes.Equal(original, l.lastOriginal):
		return l.replaceCopy(original)
	case copyErr != nil || bytes.Equal(copied, l.lastCopy):
		return copyErr
	}
	merged := refreshed("", original, copied)
	if !bytes.Equal(merged, original) {
		if err := l.original.write(merged); err != nil {
			return err
		}
	}
	l.lastOriginal = merged
	l.lastCopy = copied
	return nil
}

// replaceCopy writes the copy anew from the original.
func (l *loginCopy) replaceCopy(original []byte) error {
	l.addSecrets(original)
	entries := fields(original)
	maps.DeleteFunc(entries, func(name string, _ json.RawMessage) bool { return l.file.only != "" && name != l.file.only })
	copied, err := json.Marshal(entries)
	if err != nil {
		return err
	}
	if err := l.copy.write(copied); err != nil {
		return err
	}
	l.lastOriginal = original
	l.lastCopy = copied
	return nil
}

var (
	secretField    = regexp.MustCompile(`(?i)(token|key|secret|^access|^refresh)$`)
	refreshedField = regexp.MustCompile(`(?i)token$|^access$|^refresh$|^last_refresh$|^expir`)
)

// addSecrets makes the tokens in a login known, at any depth, so that they are redacted.
func (l *loginCopy) addSecrets(object json.RawMessage) {
	for name, value := range fields(object) {
		var text string
		if secretField.MatchString(name) && json.Unmarshal(value, &text) == nil {
			l.known.Add(text)
		}
		l.addSecrets(value)
	}
}

// refreshed returns the original value with the copy's tokens and expiry times.
// An agent can change nothing else in the operator's file, nor empty a token.
func refreshed(name string, original, copied json.RawMessage) json.RawMessage {
	entries, copiedEntries := fields(original), fields(copied)
	if entries == nil {
		if refreshedField.MatchString(name) && (bothSet[string](original, copied) || bothSet[float64](original, copied)) {
			return copied
		}
		return original
	}
	changed := false
	for name, value := range entries {
		entries[name] = refreshed(name, value, copiedEntries[name])
		changed = changed || !bytes.Equal(entries[name], value)
	}
	merged, err := json.Marshal(entries)
	if changed && err == nil {
		return merged
	}
	return original
}

func bothSet[T comparable](a, b json.RawMessage) bool {
	var x, y, zero T
	return json.Unmarshal(a, &x) == nil && json.Unmarshal(b, &y) == nil && x != zero && y != zero
}

// fields returns the entries of a JSON object, and nil for any other value.
func fields(value json.RawMessage) map[string]json.RawMessage {
	var entries map[string]json.RawMessage
	_ = json.Unmarshal(value, &entries)
	return entries
}
