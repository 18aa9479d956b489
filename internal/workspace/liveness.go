package workspace

import (
	"os"

	"github.com/gofrs/flock"

	"threadsmith/internal/folder"
)

// livenessFolder holds the files of the liveness locks.
const livenessFolder = "holders"

// LivenessLock is a locked file that shows that the holder of a lease is alive. The
// operating system unlocks it when the process ends, so another process that shares
// the mirror need not wait for a dead holder's lease to expire.
type LivenessLock struct{ file *flock.Flock }

// LockLiveness takes the lock of a holder, whose ID must be new.
func (m *Mirror) LockLiveness(holderID string) (*LivenessLock, error) {
	if err := os.MkdirAll(m.path(livenessFolder), 0o700); err != nil {
		return nil, err
	}
	file := flock.New(m.livenessPath(holderID))
	return &LivenessLock{file: file}, file.Lock()
}

// Locked reports whether the lock has been neither abandoned nor removed.
func (l *LivenessLock) Locked() bool { return l.file.Locked() }

// Abandon unlocks the file and leaves it in place, just as the death of the process would.
func (l *LivenessLock) Abandon() {
	_ = l.file.Unlock() // If this fails, others wait for the lease to expire.
}

// Remove unlocks the file and deletes it.
func (l *LivenessLock) Remove() {
	if l.file.Unlock() == nil {
		_ = os.Remove(l.file.Path()) // If this fails, Sweep removes it.
	}
}

// HolderDied reports whether a holder's file is here and unlocked. A missing
// file proves nothing, because the holder may be on another machine.
func (m *Mirror) HolderDied(holderID string) bool { return existsUnlocked(m.livenessPath(holderID)) }

// ForgetLiveness deletes the file of a holder whose lease was taken over.
func (m *Mirror) ForgetLiveness(holderID string) {
	_ = folder.Remove(m.livenessPath(holderID)) // If this fails, Sweep removes it.
}

func (m *Mirror) livenessPath(holderID string) string {
	return m.path(livenessFolder, digest(holderID))
}

func existsUnlocked(path string) bool {
	file := flock.New(path, flock.SetFlag(os.O_RDONLY))
	free, _ := file.TryRLock()
	return free && file.Unlock() == nil
}
