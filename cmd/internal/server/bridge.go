package server

import (
	"context"
	"io"

	"oath/cmd/internal/ops"
	"oath/store"
)

// Bridge serves one client on stdio with the tools of another server. It answers the
// handshake and the listing itself, so the client can start while that server is away.
// Of config it needs the limits, the logger and the version.
func Bridge(ctx context.Context, config Config, to ops.Backend, in io.Reader, out io.Writer) error {
	return newServer(config, ops.ToolsOn(to)).servePipe(ctx, in, out, store.Caller{Vouched: true}, FolderKeys{})
}
