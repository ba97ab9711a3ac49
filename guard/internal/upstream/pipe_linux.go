package upstream

import (
	"io"
	"os"

	"golang.org/x/sys/unix"
)

// pipeSize is the most that Linux gives an ordinary user by default.
const pipeSize = 1 << 20

// EnlargePipe lets a pipe hold a long message whole, so that its two ends wake each other
// less often. It ignores a writer that is no pipe.
func EnlargePipe(pipe io.Writer) {
	if file, ok := pipe.(*os.File); ok {
		if raw, err := file.SyscallConn(); err == nil {
			_ = raw.Control(func(fd uintptr) { _, _ = unix.FcntlInt(fd, unix.F_SETPIPE_SZ, pipeSize) }) // only speed depends on it
		}
	}
}
