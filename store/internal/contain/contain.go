// Package contain keeps a panic on a helper goroutine from ending the process,
// so that in a server it costs only the call that the goroutine works for.
package contain

import (
	"fmt"
	"log/slog"
	"runtime/debug"
)

// Run calls work, and returns a panic as an error.
func Run(work func() error) (err error) {
	defer func() {
		if value := recover(); value != nil {
			slog.Error("internal fault", "panic", value, "stack", string(debug.Stack()))
			err = fmt.Errorf("internal fault: %v", value)
		}
	}()
	return work()
}
