package guard

import (
	"context"

	"oath/guard/internal/jsonrpc"
)

// readRetries is how often a listed read is tried again after the server has turned it away.
const readRetries = 3

// shouldRetry reports whether a read that got no reply is tried again. One
// that may have arrived gets a single retry: it may be what stopped the server.
func shouldRetry(read *jsonrpc.Message, a response) bool {
	return read != nil && a.temporary && (read.Retries == 0 || a.unsent && read.Retries < readRetries)
}

// retryRead checks a read's definition again before it repeats it, since the server may have
// restarted. If the definition has changed, the read fails. It is not put to a person,
// because it may have run already.
func (r *relay) retryRead(m *jsonrpc.Message) {
	m.Retries++
	ctx, cancel := context.WithCancelCause(r.ctx)
	h := &held{relay: r, call: m, tool: m.Params.Text("name"), ctx: ctx}
	r.mu.Lock()
	r.held[m.ID.Key()] = cancel
	r.mu.Unlock()
	r.spawn(func() {
		defer cancel(nil)
		switch tool, err := h.checker.check(ctx, r.conn, m); {
		case err != nil:
			h.reply(jsonrpc.ErrorLine(m.ID, jsonrpc.InternalError, "oath guard: "+err.Error()))
		case tool.passes:
			h.passOn(tool.definition)
		default:
			h.decline("Not run: the server has restarted, and the tool has changed. Call it again to put the change to a person.")
		}
	})
}
