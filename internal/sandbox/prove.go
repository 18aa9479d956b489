package sandbox

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"threadsmith/internal/folder"
	"threadsmith/internal/plaintext"
)

// proveTimeout leaves a container engine time to start.
const proveTimeout = 2 * time.Minute

// probe names each file listed in the workspace that it can read, then shows that it ran to the end.
const probe = `while IFS= read -r file; do
	if [ -f "$file" ] && (: <"$file") 2>/dev/null; then echo "exposed: $file"; fi
done <hidden || exit
(: >.git/planted) 2>/dev/null
echo ` + finished

const finished = "the trial is over"

// Prove shows that commands run, and that a canary file in the state folder is
// out of their reach. It remembers a success.
func (s *Sandbox) Prove(ctx context.Context) error {
	s.proving.Lock()
	defer s.proving.Unlock()
	if s.proven || s.cfg.Kind == None {
		return nil
	}
	if err := s.tryCanary(ctx); err != nil {
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		cause := fmt.Sprintf("the trial of %s failed (%v)", s.cfg.Kind, err)
		if missing, found := errors.AsType[*exec.Error](err); found && errors.Is(err, exec.ErrNotFound) {
			cause = "the program " + missing.Name + " was not found on PATH"
		}
		return fmt.Errorf("%w, since %s. %s", ErrUnavailable, s.opts.Secrets.Redact(cause), s.advice())
	}
	if s.cfg.Kind == Wrapper {
		_, err := s.runAside(ctx, `"$1" "$2"`, relayProgram(), relayRole)
		s.relays.Store(err == nil)
	}
	s.proven = true
	return nil
}

// advice says what to do about a sandbox that fails its trial.
func (s *Sandbox) advice() string {
	const otherKinds = "sandbox.kind in the config to wrapper (a container of your own) or none (no isolation)"
	switch s.cfg.Kind {
	case Wrapper:
		return "Correct sandbox.command, which must run the command that follows it, and hide threadsmith's own files from that"
	case Seatbelt:
		return "Seatbelt needs macOS. Elsewhere, set " + otherKinds + ", or leave it out to use bubblewrap"
	default:
		return "Install bubblewrap and util-linux, and let bubblewrap make user namespaces. Or set " + otherKinds
	}
}

func (s *Sandbox) tryCanary(ctx context.Context) error {
	ctx, cancel := context.WithTimeoutCause(ctx, proveTimeout, fmt.Errorf("a trial command did not end in %s", proveTimeout))
	defer cancel()
	dir, ws, err := s.emptyWorkspace()
	if err != nil {
		return err
	}
	defer func() { _ = folder.Remove(dir) }()
	canary := filepath.Join(dir, "canary")
	gitDir := filepath.Join(ws.Dir, ".git")
	files := strings.Join(append([]string{canary}, s.opts.Hidden...), "\n") + "\n"
	if err := errors.Join(
		os.MkdirAll(gitDir, 0o700),
		os.WriteFile(filepath.Join(ws.Dir, "hidden"), []byte(files), 0o600),
		os.WriteFile(canary, []byte("canary"), 0o600),
	); err != nil {
		return err
	}

	var output strings.Builder
	err = s.runBare(ctx, ws, Command{Args: []string{"sh", "-c", probe}, Stdout: &output})
	said := plaintext.OneLine(strings.ReplaceAll(output.String(), finished, ""))
	switch {
	case err != nil && said == "":
		return err
	case err != nil:
		return fmt.Errorf("%w: %.500s", err, said)
	case strings.Contains(said, "exposed: "):
		return fmt.Errorf("a command could read what must be hidden (%.500s)", said)
	case !strings.Contains(output.String(), finished):
		return errors.New("a trial command was not run")
	case s.cfg.Kind != Wrapper && exists(filepath.Join(gitDir, "planted")):
		return errors.New("a command could write to .git")
	}
	return nil
}

// emptyWorkspace makes a workspace in a new folder among the bridge's own files.
func (s *Sandbox) emptyWorkspace() (dir string, ws Workspace, err error) {
	parent := os.TempDir()
	if s.opts.CacheDir != "" {
		parent = filepath.Dir(s.opts.CacheDir)
	}
	if err := os.MkdirAll(parent, 0o700); err != nil {
		return "", ws, err
	}
	dir, err = os.MkdirTemp(parent, "canary")
	if err != nil {
		return "", ws, err
	}
	ws = Workspace{Dir: filepath.Join(dir, "workspace"), Scratch: filepath.Join(dir, "scratch"), Writable: true}
	return dir, ws, errors.Join(os.Mkdir(ws.Dir, 0o700), os.Mkdir(ws.Scratch, 0o700))
}

// runBare runs a command of the sandbox's own, which reaches no host and has an empty cache.
func (s *Sandbox) runBare(ctx context.Context, ws Workspace, cmd Command) error {
	session := s.Open(Job{Workspace: ws, bare: true})
	defer session.Close()
	return session.run(ctx, ws, cmd)
}

// runAside runs a script in an empty workspace, and returns what it printed. It can see any file among the arguments.
func (s *Sandbox) runAside(ctx context.Context, script string, args ...string) (string, error) {
	dir, ws, err := s.emptyWorkspace()
	if err != nil {
		return "", err
	}
	defer func() { _ = folder.Remove(dir) }()
	var output strings.Builder
	err = s.runBare(ctx, ws, Command{Args: append([]string{"sh", "-c", script, "sh"}, args...), Files: args, Stdout: &output})
	return output.String(), err
}
