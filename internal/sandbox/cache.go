package sandbox

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"

	"threadsmith/internal/buildcache"
	"threadsmith/internal/folder"
	"threadsmith/internal/plaintext"
)

// cache gives each command a view of the project's build cache, and keeps what it writes there from everyone else.
// Setup and gates write to one folder, which lasts until the session is reset. An agent sees that too, and writes to
// a folder that lasts as long as it runs. With overlay mounts such a folder holds only changes, and otherwise a whole copy.
type cache struct {
	box     *Sandbox
	scratch string
	// shared says that the project's cache is to be used.
	shared bool

	mu sync.Mutex
	// stack is nil until a command needs it, and if the project keeps no cache.
	stack *buildcache.Stack
	// agentRan is set from an agent's start until the next reset.
	agentRan bool
}

// shellFolder is what setup and gates write to.
func (c *cache) shellFolder() string { return filepath.Join(c.scratch, "cache") }

func (c *cache) hold() error {
	if c.stack != nil || !c.shared {
		return nil
	}
	stack, err := c.box.store().Hold()
	if err == nil {
		c.stack = stack
	}
	return err
}

func (c *cache) layers() []string {
	if c.stack == nil {
		return nil
	}
	return c.stack.Layers
}

// cacheView is one command's cache.
type cacheView struct {
	// dir is where the cache is found outside the sandbox, once any layers are mounted.
	dir string
	// copyOf is the folder that it is a copy of, to which setup may have made links.
	copyOf string
	// temporary is deleted after the command. It holds the links to the layers.
	temporary string
	// layers counts those to mount beneath the command's own folder, in ns.
	layers int
	ns     *namespace
}

func (c *cache) viewFor(cmd Command, n *network) (view cacheView, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if cmd.service {
		view.dir = filepath.Join(cmd.Home.base, "cache")
		return view, os.MkdirAll(view.dir, 0o700)
	}
	if err := c.hold(); err != nil {
		return view, err
	}
	below := c.layers()
	view.temporary, err = os.MkdirTemp(c.scratch, "layers")
	if err != nil {
		return view, err
	}
	view.dir = c.shellFolder()
	if cmd.isAgent() {
		c.agentRan = true
		if entries, _ := os.ReadDir(c.shellFolder()); len(entries) > 0 {
			below = slices.Concat([]string{c.shellFolder()}, below)
			view.copyOf = c.shellFolder()
		}
		view.dir = filepath.Join(view.temporary, "own")
	}
	if len(below) > 0 && c.box.canOverlay(n, c.scratch) {
		view.copyOf = ""
		return view, view.stack(below, n)
	}
	// Several layers cannot be copied as one, and a cache that cannot be copied is only a slower build.
	if !exists(view.dir) && (view.copyOf != "" || len(below) == 1) {
		_ = folder.Copy(view.dir, below[0])
	}
	return view, os.MkdirAll(view.dir, 0o700)
}

// stack prepares an overlay mount. It names the layers by links, since the options of a mount are short and cannot hold every path.
func (v *cacheView) stack(below []string, n *network) (err error) {
	v.ns, err = n.forMounts()
	at := func(name string) string { return filepath.Join(v.temporary, name) }
	for i, layer := range below {
		err = errors.Join(err, os.Symlink(layer, at(strconv.Itoa(i))))
	}
	err = errors.Join(err, os.MkdirAll(v.dir, 0o700), os.Symlink(v.dir, at("upper")), os.Mkdir(at("work"), 0o700),
		os.Mkdir(at("all"), 0o700))
	v.dir = at("all")
	v.layers = len(below)
	return err
}

// mountLayers takes the mount program, the folder of links, the options and a command.
const mountLayers = `cd "$2" && "$1" -t overlay -o "$3" overlay all && : >mounted && shift 3 && exec "$@"`

// mount returns the start of a command line that mounts the layers for the rest of it alone. It must run in the view's namespace.
func (v cacheView) mount() ([]string, error) {
	unshare, unshareErr := systemProgram("unshare")
	mount, mountErr := systemProgram("mount")
	var lower []string
	for i := range v.layers {
		lower = append(lower, strconv.Itoa(i))
	}
	// Without volatile, the end of each command would wait for the whole disk to be written.
	options := "userxattr,volatile,upperdir=upper,workdir=work,lowerdir=" + strings.Join(lower, ":")
	return []string{unshare, "--mount", "/bin/sh", "-c", mountLayers, "sh", mount, v.temporary, options}, errors.Join(unshareErr, mountErr)
}

// mountError keeps a mount that failed from being taken for a command that did.
func (v cacheView) mountError() error {
	if v.layers > 0 && !exists(filepath.Join(v.temporary, "mounted")) {
		return fmt.Errorf("the build cache was not mounted in %s", v.temporary)
	}
	return nil
}

func (v cacheView) remove() { _ = folder.Remove(v.temporary) }

// canOverlay tries a mount once. It needs bubblewrap, Linux 5.11, and a state folder that is not itself on an overlay.
func (s *Sandbox) canOverlay(n *network, scratch string) bool {
	if n.forMounts == nil {
		return false
	}
	s.tryingOverlay.Do(func() {
		err := tryOverlay(n, scratch)
		s.overlays = err == nil
		if err != nil {
			s.opts.Log.Warn("the build cache cannot be mounted, so each job copies it", "error", err)
		}
	})
	return s.overlays
}

func tryOverlay(n *network, scratch string) error {
	dir, err := os.MkdirTemp(scratch, "trial")
	if err != nil {
		return err
	}
	view := cacheView{dir: filepath.Join(dir, "own"), temporary: dir}
	defer view.remove()
	lower := filepath.Join(dir, "lower")
	if err := errors.Join(os.Mkdir(lower, 0o700), view.stack([]string{lower}, n)); err != nil {
		return err
	}
	enter, enterErr := view.ns.enter()
	mount, mountErr := view.mount()
	if err := errors.Join(enterErr, mountErr); err != nil {
		return err
	}
	args := slices.Concat(enter, mount, []string{"/bin/sh", "-c", ": >all/file"})
	if said, err := exec.Command(args[0], args[1:]...).CombinedOutput(); err != nil {
		return fmt.Errorf("%w: %s", err, plaintext.OneLine(string(said)))
	}
	return nil
}

func (s *Sandbox) store() buildcache.Store {
	return buildcache.Store{Dir: s.opts.CacheDir, Limit: inBytes(s.cfg.Limits.CacheGB)}
}

// KeepCache hands what setup and gates have cached on to later jobs. The caller vouches that, since the session was opened
// or reset, they ran only the operator's commands on merged code. Nothing is kept once an agent has run.
func (s *Session) KeepCache() {
	c := &s.cache
	if c.stack == nil || c.agentRan {
		return
	}
	if entries, _ := os.ReadDir(c.shellFolder()); len(entries) == 0 {
		return
	}
	keep := c.stack.Replace
	if n, err := s.network(); err == nil && s.box.canOverlay(n, c.scratch) {
		keep = c.stack.Add
	}
	if err := keep(c.shellFolder()); err != nil {
		s.box.opts.Log.Warn("the build cache was not kept", "error", err)
	}
}

// CacheName names the cache that commands will find. Under one name it only grows, so what setup once put there is still there.
func (s *Session) CacheName() (string, error) {
	if err := s.cache.hold(); err != nil || s.cache.stack == nil {
		return "", err
	}
	return s.cache.stack.Generation(), nil
}

// HasUnkeptCache reports whether setup and gates have cached files that the next reset will delete.
func (s *Session) HasUnkeptCache() bool {
	_, fresh := folder.Measure(s.cache.shellFolder(), s.cache.layers()...)
	return fresh > 0
}

// ClaimWarming reports whether jobs have lacked so much in the cache that the caller should run the gates on a merged commit.
func (s *Session) ClaimWarming(commit string) bool {
	return s.cache.shared && s.box.store().ClaimWarming(commit)
}

// drop forgets what commands wrote, and lets the next one start from the newest stack.
func (c *cache) drop() error {
	if c.stack != nil {
		c.stack.NoteUse(c.shellFolder())
		c.stack.Release()
	}
	c.stack = nil
	c.agentRan = false
	return folder.Remove(c.shellFolder())
}

// close leaves the job's own folders to whoever deletes the scratch folder.
func (c *cache) close() {
	if c.stack == nil {
		return
	}
	c.stack.NoteUse(c.shellFolder())
	c.stack.Release()
	if err := c.box.store().Prune(); err != nil {
		c.box.opts.Log.Warn("old build caches were not deleted", "error", err)
	}
}
