package guardcmd

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

// fillDisk makes every write of the process to a file fail, until the function
// that it returns is called.
func (c *child) fillDisk() (free func()) {
	var before unix.Rlimit
	c.must(unix.Prlimit(c.cmd.Process.Pid, unix.RLIMIT_FSIZE, nil, &before))
	c.must(unix.Prlimit(c.cmd.Process.Pid, unix.RLIMIT_FSIZE, &unix.Rlimit{Max: before.Max}, nil))
	return func() { c.must(unix.Prlimit(c.cmd.Process.Pid, unix.RLIMIT_FSIZE, &before, nil)) }
}

func TestOnAFullDiskNothingRuns(t *testing.T) {
	s := newSite(t)
	a, p := s.guard("--wait", "0"), s.window()
	a.ready()

	free := a.fillDisk()
	s.wantNotRun(a.call("write", `{}`), "cannot record")
	s.wantDone(a.call("look", `{}`))
	free()

	s.wantNotRun(a.call("write", `{}`), "waiting")
	_, code := p.question()
	free = p.fillDisk()
	p.types(code)
	p.sees("Nothing is decided")
	s.wantNotRun(a.call("write", `{}`), "waiting")
	free()
	p.types(code)
	p.sees("Confirmed")

	free = a.fillDisk()
	s.wantNotRun(a.call("write", `{}`), "cannot record")
	s.wantRuns("write", 0)
	free()
	s.wantDone(a.call("write", `{}`))
	s.wantChains(executed)
}

func TestAnOutcomeIsRecordedOnceTheDiskHasRoom(t *testing.T) {
	s := newSite(t)
	a, p := s.guard(), s.window()
	id := a.begin("job", `{}`)
	p.approves()
	a.reply(id)
	free := a.fillDisk()
	s.write("status", "completed")
	s.contains(a.reply(a.request("tasks/get", `{"taskId":"t1"}`)), "completed")
	s.wantChains(approved + " EXECUTING TASK_STARTED")
	free()
	p.sees("of db / job ran.")
}

// watchdog returns the guard's child that is to outlive it.
func (a *agent) watchdog() int {
	threads, err := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/children", a.cmd.Process.Pid))
	a.must(err)
	for _, thread := range threads {
		children, _ := os.ReadFile(thread) // a thread may have ended
		for child := range strings.FieldsSeq(string(children)) {
			if command, _ := os.ReadFile("/proc/" + child + "/cmdline"); strings.Contains(string(command), "kill -s KILL") {
				pid, err := strconv.Atoi(child)
				a.must(err)
				return pid
			}
		}
	}
	a.Fatal("the guard has no watchdog")
	return 0
}

func TestNoDescendantOutlivesTheGuard(t *testing.T) {
	// One child stays in the server's group, one ignores SIGTERM, and one is a daemon.
	const script = `sleep 600 & echo $! >>pids
		(trap '' TERM; exec sleep 600) & echo $! >>pids
		(setsid sleep 600 & echo $! >>pids)
		echo $$ >>pids; "$@"; exec sleep 600`
	for _, signal := range []syscall.Signal{0, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGKILL} {
		t.Run(fmt.Sprint(signal), func(t *testing.T) {
			s := newSite(t)
			s.server = append([]string{"--", "sh", "-c", script, "sh"}, s.server[1:]...)
			a := s.guard()
			a.ready()
			if signal == syscall.SIGKILL {
				time.Sleep(2 * time.Second) // the watchdog hears of a daemon at the next census
				s.must(syscall.Kill(a.watchdog(), syscall.SIGHUP))
			}
			if s.must(a.cmd.Process.Signal(signal)); signal == 0 {
				a.hangUp()
			}
			pids := strings.Fields(s.read("pids"))
			if len(pids) != 4 {
				t.Fatalf("the server started %v", pids)
			}
			for _, pid := range pids {
				s.eventually(pid+" is gone", func() bool {
					command, err := os.ReadFile("/proc/" + pid + "/cmdline")
					return err != nil || len(command) == 0
				})
			}
		})
	}
}
