package guard

import (
	"fmt"
	"sync"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"oath/guard/internal/approval"
	"oath/guard/internal/jsonrpc"
	"oath/guard/internal/shell"
	"oath/guard/internal/upstream"
	"oath/guard/record"
)

const (
	progressInterval = 2 * time.Second
	// rereadInterval is how often a waiting call reads the record if the file system reports no change.
	rereadInterval = time.Second
	// notifyInterval is the least time between two notifications.
	notifyInterval = 30 * time.Second
)

// await waits until the call is answered or expires, or a new grant may cover it, and then
// returns true. If the caller's time runs out first, it replies to the client and returns
// false.
func (h *held) await(call *record.Call) bool {
	defer h.holder.StopWaiting(call.ID, h.caller)
	h.notify(call)
	timeout, expiry := time.NewTimer(time.Until(h.deadline)), time.NewTimer(time.Until(call.Expires))
	defer timeout.Stop()
	defer expiry.Stop()
	for time.Now().Before(h.deadline) {
		changed := h.watcher().Changed()
		view, err := h.queue.Look()
		if err != nil {
			h.declineUnrecorded(err)
			return false
		}
		if !view.Waits(call) || call.IsExpired(time.Now()) || h.hasNewGrant(view, call) {
			return true
		}
		select {
		case <-changed:
			h.reportProgress(title(call) + " is waiting for a person's yes")
		case <-timeout.C:
		case <-expiry.C:
		case <-h.leaving:
			h.deadline = time.Time{}
		case <-h.ctx.Done():
			h.deadline = time.Time{}
		}
	}
	if h.cancellation() != nil {
		h.logError(h.holder.Cancel(call.ID))
	}
	h.decline(waiting(call, h.queue.HasWindow()))
	return false
}

func (h *held) hasNewGrant(view approval.View, call *record.Call) (found bool) {
	for _, g := range view.Grants {
		if g.IsFor(call.Subject) && g.Seq > h.lastGrant {
			h.lastGrant, found = g.Seq, true
		}
	}
	return found
}

// awaitTurn waits for the earlier calls, and returns true. If this one is cancelled first,
// it replies to the client and returns false.
func (h *held) awaitTurn(before <-chan struct{}) bool {
	if upstream.IsClosed(before) {
		return true
	}
	ticker := time.NewTicker(progressInterval)
	defer ticker.Stop()
	for {
		select {
		case <-before:
			return true
		case <-ticker.C:
			h.reportProgress("waiting behind an earlier call")
		case <-h.ctx.Done():
			h.decline("Not run: the guard is stopping.")
			return false
		}
	}
}

// reportProgress tells the client that the call is still waiting, if it asked for progress.
// MCP requires the number to grow, so the guard counts in millionths, below any that the
// server will send later.
func (h *held) reportProgress(message string) {
	token := h.call.Params.Object("_meta").Get("progressToken")
	if jsonrpc.IDOf(token) == "" || time.Since(h.reported) < progressInterval/2 || h.ctx.Err() != nil {
		return
	}
	h.reported, h.reports = time.Now(), h.reports+1
	h.toClient(jsonrpc.NewRequest("", "notifications/progress", jsonrpc.Object{
		{Name: "progressToken", Value: token},
		{Name: "progress", Value: jsontext.Value(fmt.Sprintf("%.6f", float64(h.reports)/1e6))},
		{Name: "message", Value: jsonrpc.Quote(message)},
	}).Line)
}

// watcher returns the one watcher that all waiting calls share. It is made for the first.
func (r *relay) watcher() *approval.Watcher {
	r.mu.Lock()
	watcher, fresh := r.changes, r.changes == nil
	if fresh {
		watcher = approval.NewWatcher(rereadInterval)
		watcher.Watch(r.queue)
		r.changes = watcher
	}
	r.mu.Unlock()
	if fresh {
		go func() {
			<-r.ctx.Done()
			r.logError(watcher.Close())
		}()
	}
	return watcher
}

// notify tells the user that a call waits, unless a window is open to show it.
func (r *relay) notify(call *record.Call) {
	if r.queue.HasWindow() {
		return
	}
	r.mu.Lock()
	due := time.Since(r.notifiedAt) > notifyInterval
	if due {
		r.notifiedAt = time.Now()
	}
	r.mu.Unlock()
	if due {
		r.log.Printf("%s waits, and no window is open: run `oath guard approve`", title(call))
		shell.Notify(r.Notify, call.Server, r.logError)
	}
}

// A turn is a call's place in the queue of one client's calls. Calls are shown to a person,
// and sent to the server, in the order that they came.
type turn struct {
	asked step // passed once the call has been put to a person, or needs no person
	sent  step // passed once it has been sent, or never will be
}

// A step is a point that calls pass strictly in order. The zero step counts as passed.
type step struct {
	before <-chan struct{} // closed once all earlier calls have passed it
	done   chan struct{}   // closed once this one has too
	pass   func()
}

// next returns the turn after t.
func (t turn) next() turn { return turn{t.asked.next(), t.sent.next()} }

// end lets the later calls go on.
func (t turn) end() {
	t.sent.pass()
	t.asked.pass()
}

func (s step) next() step {
	before, done := s.done, make(chan struct{})
	if before == nil {
		before = make(chan struct{})
		close(before)
	}
	return step{before, done, sync.OnceFunc(func() {
		if upstream.IsClosed(before) {
			close(done)
			return
		}
		go func() {
			<-before
			close(done)
		}()
	})}
}

func (s step) passed() bool { return s.done == nil || upstream.IsClosed(s.done) }
