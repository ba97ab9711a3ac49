//go:build unix

package window

import (
	"errors"
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// With -e, more exits at the end, and the prompt follows by itself.
const defaultPager = "more -e"

// hasInput uses select, since poll does not work on the terminals of macOS.
func hasInput(in *os.File, timeout time.Duration) (bool, error) {
	var readable unix.FdSet
	fd := int(in.Fd())
	readable.Set(fd)
	limit := unix.NsecToTimeval(timeout.Nanoseconds())
	ready, err := unix.Select(fd+1, &readable, nil, nil, &limit)
	if errors.Is(err, unix.EINTR) {
		return false, nil
	}
	return ready > 0, err
}
