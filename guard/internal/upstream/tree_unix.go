//go:build unix

package upstream

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"time"
)

// watchdogScript keeps the last line that it is sent, which is a list of processes. It kills
// them when its input closes, as it does even if the guard is killed outright. It ignores
// the signals that a closing terminal sends.
const watchdogScript = `trap '' HUP INT TERM; while read -r line; do family=$line; done; kill -s KILL -- $family`

// reportInterval is how often the watchdog learns of the descendants that have
// left the server's process group.
const reportInterval = 250 * time.Millisecond

// pipe is os.Pipe without the runtime's poller, which would add two system
// calls and the waking of a thread to every message.
func pipe() (r, w *os.File, err error) {
	var ends [2]int
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	if err := syscall.Pipe(ends[:]); err != nil {
		return nil, nil, err
	}
	syscall.CloseOnExec(ends[0])
	syscall.CloseOnExec(ends[1])
	return os.NewFile(uintptr(ends[0]), "pipe"), os.NewFile(uintptr(ends[1]), "pipe"), nil
}

// A processTree is a server and all that it starts. The server leads a session and
// a process group of its own.
type processTree struct {
	leader        int
	watchdog      *exec.Cmd
	watchdogInput io.WriteCloser
	stop          chan struct{}
	stopped       chan struct{}
}

func startTree(server *exec.Cmd) (*processTree, error) {
	if err := adoptOrphans(); err != nil {
		return nil, err
	}
	server.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if err := server.Start(); err != nil {
		return nil, err
	}
	t := &processTree{leader: server.Process.Pid, stop: make(chan struct{}), stopped: make(chan struct{})}
	if err := t.startWatchdog(); err != nil {
		t.kill()
		return nil, errors.Join(err, server.Wait())
	}
	go t.reportDescendants()
	return t, nil
}

func (t *processTree) startWatchdog() (err error) {
	t.watchdog = exec.Command("/bin/sh", "-c", watchdogScript)
	t.watchdog.SysProcAttr = &syscall.SysProcAttr{Setpgid: true} // out of reach of a signal to the guard's group
	if t.watchdogInput, err = t.watchdog.StdinPipe(); err != nil {
		return err
	}
	if err := t.tellWatchdog(nil); err != nil {
		return err
	}
	return t.watchdog.Start()
}

func (t *processTree) tellWatchdog(members []int) error {
	_, err := fmt.Fprintln(t.watchdogInput, strings.Trim(fmt.Sprint(append(members, -t.leader)), "[]"))
	return err
}

func (t *processTree) reportDescendants() {
	defer close(t.stopped)
	ticker := time.NewTicker(reportInterval)
	defer ticker.Stop()
	for {
		select {
		case <-t.stop:
			return
		case <-ticker.C:
			if t.tellWatchdog(descendants(t.leader)) != nil {
				return // the watchdog was killed; end still does its work
			}
		}
	}
}

func (t *processTree) terminate() { signal(syscall.SIGTERM, -t.leader) }

func (t *processTree) kill() { signal(syscall.SIGKILL, -t.leader) }

// end kills what is left once the server has been waited for.
func (t *processTree) end() error {
	close(t.stop)
	<-t.stopped
	t.kill()
	var err error
	deadline := time.Now().Add(exitTimeout)
	for left := descendants(0); len(left) > 0; left = descendants(0) {
		if time.Now().After(deadline) {
			err = fmt.Errorf("cannot kill the server's processes %v", left)
			break
		}
		signal(syscall.SIGKILL, left...)
		time.Sleep(time.Millisecond)
	}
	signal(syscall.SIGKILL, t.watchdog.Process.Pid)
	_ = t.watchdog.Wait() // reports that signal
	return err
}

func signal(sig syscall.Signal, pids ...int) {
	for _, pid := range pids {
		_ = syscall.Kill(pid, sig) // it may be gone already
	}
}
