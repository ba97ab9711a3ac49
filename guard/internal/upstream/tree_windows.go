package upstream

import (
	"errors"
	"os"
	"os/exec"
	"unsafe"

	"golang.org/x/sys/windows"
)

func pipe() (r, w *os.File, err error) { return os.Pipe() }

// A processTree is a server and all that it starts: a job, which Windows kills when
// the guard's handle to it closes, however the guard ends.
type processTree struct{ job windows.Handle }

func startTree(server *exec.Cmd) (*processTree, error) {
	job, err := windows.CreateJobObject(nil, nil)
	if err != nil {
		return nil, err
	}
	t := &processTree{job}
	var limits windows.JOBOBJECT_EXTENDED_LIMIT_INFORMATION
	limits.BasicLimitInformation.LimitFlags = windows.JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE
	_, err = windows.SetInformationJobObject(job, windows.JobObjectExtendedLimitInformation, uintptr(unsafe.Pointer(&limits)), uint32(unsafe.Sizeof(limits)))
	if err == nil {
		err = server.Start()
	}
	if err != nil {
		return nil, errors.Join(err, t.end())
	}
	var joined error
	err = server.Process.WithHandle(func(handle uintptr) { joined = windows.AssignProcessToJobObject(job, windows.Handle(handle)) })
	if err = errors.Join(err, joined); err != nil {
		return nil, errors.Join(err, server.Process.Kill(), server.Wait(), t.end())
	}
	return t, nil
}

func (t *processTree) terminate() { t.kill() }

func (t *processTree) kill() {
	_ = windows.TerminateJobObject(t.job, 1) // it may be gone already
}

// end kills what is left once the server has been waited for.
func (t *processTree) end() error { return windows.CloseHandle(t.job) }
