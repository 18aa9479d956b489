//go:build unix

package sandbox

import (
	"crypto/rand"
	"io"
	"os"
	"os/exec"
	"syscall"
	"time"
)

// watchdog leads the command's process group and kills it on reading a line.
// If its input ends instead, the bridge has died, and the group first gets the
// request to stop that a container engine needs. Processes that left the group
// are found, where there is a /proc, by the variable that they inherited.
const watchdog = `trap '' TERM HUP INT
echo ready
read -r _ || { kill -s TERM 0; sleep 2; }
for pass in 1 2 3; do
	strays=$(grep -lsF "$1" /proc/[0-9]*/environ)
	[ -n "$strays" ] || break
	for file in $strays; do pid=${file#/proc/}; kill -s KILL "${pid%/environ}"; done
done
kill -s KILL 0`

// startTree starts cmd. The function that it returns kills all that descends from it.
func startTree(cmd *exec.Cmd) (end func(), err error) {
	tag := "THREADSMITH_RUN=" + rand.Text()
	guard := exec.Command("/bin/sh", "-c", watchdog, "threadsmith-watchdog", tag)
	guard.Env = []string{"PATH=/usr/bin:/bin:" + os.Getenv("PATH")}
	guard.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	lifeline, err := guard.StdinPipe()
	if err != nil {
		return nil, err
	}
	ready, err := guard.StdoutPipe()
	if err != nil {
		return nil, err
	}
	if err := guard.Start(); err != nil {
		return nil, err
	}
	group := guard.Process.Pid
	end = func() {
		_, _ = io.WriteString(lifeline, "\n")
		timeout := time.AfterFunc(grace, func() { _ = ready.Close() })
		_, _ = io.Copy(io.Discard, ready)
		timeout.Stop()
		// The command may have killed or stopped the watchdog. Until Wait, the group's id is still ours.
		_ = syscall.Kill(-group, syscall.SIGKILL)
		_ = guard.Wait()
	}

	cmd.Env = append(cmd.Env, tag)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pgid: group}
	cmd.Cancel = func() error { return syscall.Kill(-group, syscall.SIGTERM) }
	_, err = ready.Read(make([]byte, 1))
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		end()
		return nil, err
	}
	return end, nil
}
