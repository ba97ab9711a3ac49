//go:build !linux

package upstream

import "io"

// EnlargePipe does nothing: only Linux can resize a pipe.
func EnlargePipe(io.Writer) {}
