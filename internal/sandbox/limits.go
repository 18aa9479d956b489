package sandbox

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"sync"
	"time"

	"threadsmith/config"
	"threadsmith/internal/folder"
)

// lookEvery is how often a running job is measured. Control groups would be exact, but few accounts may make them.
const lookEvery = 250 * time.Millisecond

// LimitError says that a job's commands were ended for using too much.
type LimitError struct {
	// Key is that of the limit, under sandbox.limits. It is empty if the machine has less than that allows.
	Key string
	// Used says what was passed, as in "2 GB of memory".
	Used string
}

func (e *LimitError) Error() string {
	if e.Key == "" {
		return fmt.Sprintf("the job used more than %s, which is nearly all that this machine has", e.Used)
	}
	return fmt.Sprintf("the job used more than %s, which is its limit (sandbox.limits.%s)", e.Used, e.Key)
}

// inBytes takes 0 for no limit, which only a config that was not loaded has.
func inBytes(gigabytes float64) int64 {
	const most = math.MaxInt64 / 4
	return int64(min(cmp.Or(gigabytes*(1<<30), most), most))
}

// usage holds all the commands of a job, together, to its limits.
type usage struct {
	limits    config.SandboxLimits
	workspace Workspace
	// machineMemory gives the bytes that the machine has, or 0.
	machineMemory func() int64

	mu       sync.Mutex
	commands map[*watched]bool
	// stopLooking is set while any command runs.
	stopLooking context.CancelFunc
	// passed is the limit that ended the job's commands. No later command runs, since its services would be gone.
	passed error

	// measuring guards what was found when the job's folders were last measured.
	measuring       sync.Mutex
	measured        time.Time
	taken, diskFree int64
}

// watched is one running command.
type watched struct {
	usage  *usage
	cancel context.CancelCauseFunc
	// pid is 0 until it has started.
	pid int
}

// watch returns a context that ends, with a *LimitError for its cause, if the job passes a limit.
func (u *usage) watch(ctx context.Context) (context.Context, *watched) {
	ctx, cancel := context.WithCancelCause(ctx)
	command := &watched{usage: u, cancel: cancel}
	_ = u.checkDisk() // The first call notes how much of the disk is free.
	u.mu.Lock()
	defer u.mu.Unlock()
	if len(u.commands) == 0 {
		u.commands = map[*watched]bool{}
		looking, stop := context.WithCancel(context.Background())
		u.stopLooking = stop
		go u.keepLooking(looking, u.checkProcesses)
		go u.keepLooking(looking, u.checkDisk)
	}
	u.commands[command] = true
	if u.passed != nil {
		cancel(u.passed)
	}
	return ctx, command
}

func (w *watched) started(pid int) {
	w.usage.mu.Lock()
	defer w.usage.mu.Unlock()
	w.pid = pid
}

func (w *watched) stop() {
	w.cancel(nil)
	w.usage.mu.Lock()
	defer w.usage.mu.Unlock()
	delete(w.usage.commands, w)
	if len(w.usage.commands) == 0 {
		w.usage.stopLooking()
	}
}

func (u *usage) keepLooking(ctx context.Context, check func() error) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(lookEvery):
		}
		if err := check(); err != nil {
			u.endAll(err)
		}
	}
}

func (u *usage) endAll(cause error) {
	u.mu.Lock()
	defer u.mu.Unlock()
	u.passed = cause
	for command := range u.commands {
		command.cancel(cause)
	}
}

func (u *usage) checkProcesses() error {
	var roots []int
	u.mu.Lock()
	for command := range u.commands {
		if command.pid != 0 {
			roots = append(roots, command.pid)
		}
	}
	u.mu.Unlock()
	limit, tooMuch := u.memoryLimit()
	processes, memory := measureProcesses(roots, limit)
	switch {
	case u.limits.Processes > 0 && processes > u.limits.Processes:
		return &LimitError{"processes", fmt.Sprintf("%d processes", u.limits.Processes)}
	case memory > limit:
		return tooMuch
	}
	return nil
}

// memoryLimit stays below what the machine has. Past that, the kernel would kill some process, and a gate would only look red.
func (u *usage) memoryLimit() (limit int64, tooMuch *LimitError) {
	limit = inBytes(u.limits.MemoryGB)
	if most := u.machineMemory() / 10 * 9; most > 0 && most < limit {
		return most, &LimitError{Used: fmt.Sprintf("%.3g GB of memory", float64(most)/(1<<30))}
	}
	return limit, &LimitError{"memory_gb", fmt.Sprintf("%g GB of memory", u.limits.MemoryGB)}
}

// checkDisk measures the job's folders only now and then, or when the disk has lost half the room that the job has left.
func (u *usage) checkDisk() error {
	const atLeastEvery = time.Minute
	u.measuring.Lock()
	defer u.measuring.Unlock()
	limit := inBytes(u.limits.DiskGB)
	free := folder.Free(u.workspace.Dir)
	u.diskFree = max(u.diskFree, free)
	if u.measured.IsZero() {
		u.measured = time.Now()
	}
	if u.diskFree-free > (limit-u.taken)/2 || time.Since(u.measured) > atLeastEvery {
		checkout, _ := folder.Measure(u.workspace.Dir)
		scratch, _ := folder.Measure(u.workspace.Scratch)
		u.taken = checkout + scratch
		u.diskFree = free
		u.measured = time.Now()
	}
	if u.taken > limit {
		return &LimitError{"disk_gb", fmt.Sprintf("%g GB of disk", u.limits.DiskGB)}
	}
	return nil
}

// descendants lists a process and all below it, nearest first.
func descendants(root int, children map[int][]int) []int {
	tree := []int{root}
	for i := 0; i < len(tree); i++ {
		tree = append(tree, children[tree[i]]...)
		delete(children, tree[i]) // An id that was reused during the listing could form a loop.
	}
	return tree
}
