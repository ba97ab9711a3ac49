package guard

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"oath/guard/internal/approval"
	"oath/guard/internal/jsonrpc"
	"oath/guard/internal/rules"
	"oath/guard/internal/upstream"
	"oath/guard/record"
)

const (
	// maxWaiters caps the callers that wait at once, retries of one call included.
	maxWaiters = 2 * approval.MaxPending
	// cancelTimeout is how long the guard still waits for the reply to a call that the client cancelled.
	cancelTimeout = time.Second
	// readOrderTimeout is how long a read waits for earlier calls to be sent or put to a person.
	readOrderTimeout = time.Second
	// Over HTTP one request can overtake another, so the next call waits this long for this one's reply.
	headStartOverHTTP = 250 * time.Millisecond
	// The next call waits this long for the reply to one that was held. Otherwise calls that
	// queued up would all reach the server at once.
	headStartAfterWait = 5 * time.Second
	// flushDelay is how long an allowed call's outcome stays unwritten, so that it can share one
	// write with the next call.
	flushDelay = 2 * time.Millisecond
)

// heldCalls is a relay's state for the calls that it holds. The relay's lock covers it.
type heldCalls struct {
	waiters    int    // how many calls have yet to be sent or answered
	last       turn   // the turn of the latest call
	lastRead   step   // the place of the latest read that had to be checked first
	clientName string // as the client gave it in initialize
	changes    *approval.Watcher
	notifiedAt time.Time // when the user was last notified
}

// A held is a tools/call that could not pass at once. One goroutine owns it.
type held struct {
	*relay
	call *jsonrpc.Message
	tool string
	turn turn
	// ctx is done when the client cancels the call, or the guard stops.
	ctx      context.Context
	deadline time.Time // when it stops waiting for a yes
	caller   string    // a random name by which windows see that it waits; empty if it will not wait

	waited    bool      // it has waited for a person, or behind a call that did
	lastGrant uint64    // the entry of the latest grant that it has been checked against
	reported  time.Time // when the client was last sent progress
	reports   int
}

// call takes a tools/call from the client.
func (r *relay) call(m *jsonrpc.Message) {
	tool := m.Params.Text("name")
	read := r.isRead(tool, m)
	r.mu.Lock()
	if definition, ok := r.checker.passes(tool); ok && read && r.lastRead.passed() && r.last.asked.passed() {
		r.mu.Unlock()
		r.pass(m, definition)
		return
	}
	ctx, cancel := context.WithCancelCause(r.ctx)
	r.last = r.last.next()
	h := &held{relay: r, call: m.Clone(), tool: tool, turn: r.last, ctx: ctx, deadline: time.Now().Add(r.Wait), reported: time.Now()}
	r.held[m.ID.Key()] = cancel
	work := h.ask
	if read {
		r.lastRead = r.lastRead.next()
		place, timeout := r.lastRead, time.After(readOrderTimeout)
		work = func() { h.checkRead(place, timeout) }
	}
	r.mu.Unlock()
	r.spawn(func() {
		defer cancel(nil)
		defer h.turn.end()
		work()
	})
}

// isRead reports whether the call passes, provided that its tool has not changed.
func (r *relay) isRead(tool string, m *jsonrpc.Message) bool {
	return r.Reads.policy().AlwaysPasses(tool) ||
		slices.Contains(r.Reads.Reads, tool) && r.Reads.decide(tool, m.Params.Object("arguments")).Outcome == rules.Pass
}

// checkRead checks a read's definition, and then passes it on. The read stays behind the
// earlier calls, except those that wait for a person.
func (h *held) checkRead(place step, timeout <-chan time.Time) {
	<-place.before
	select {
	case <-h.turn.asked.before:
	case <-timeout:
	}
	tool, err := h.checkTool()
	if tool.passes {
		h.passOn(tool.definition)
	}
	place.pass()
	if err != nil {
		h.decline(unchecked(err))
	} else if !tool.passes {
		h.ask()
	}
}

// checkTool asks the server for the tool's definition, unless it is known to match its pin.
func (h *held) checkTool() (toolState, error) {
	if definition, ok := h.checker.passes(h.tool); ok {
		return toolState{definition: definition, passes: true}, nil
	}
	return h.checker.check(h.ctx, h.conn, h.call)
}

// passOn sends the call as a read, with no record.
func (h *held) passOn(definition jsontext.Value) {
	h.call.SignIn = nil
	h.mu.Lock()
	delete(h.held, h.call.ID.Key())
	wanted := h.ctx.Err() == nil
	if wanted {
		h.expect(h.call) // under the lock, so that drain and cancel always find the call in one of the two maps
	}
	h.mu.Unlock()
	if wanted {
		h.conn.send(h.call, definition)
	}
}

// ask has the call decided, and runs it if it is allowed or a person says yes in time.
func (h *held) ask() {
	leave := sync.OnceFunc(func() { h.countWaiter(-1) })
	defer leave()
	if h.countWaiter(+1) > maxWaiters {
		h.decline(fmt.Sprintf("Not run: %d calls are already being held. Call again when they have been answered.", maxWaiters))
		return
	}
	if h.Wait > 0 {
		h.caller = rand.Text()
	}
	for awaited, again := "", h.awaitTurn(h.turn.asked.before); again; {
		tool, verdict, ok := h.submit(awaited)
		if !ok {
			return
		}
		// If tools have changed, later calls are not shown until this one is answered, since its yes
		// accepts the changes for them too.
		if verdict.Action == approval.Wait || verdict.Action == approval.Later {
			if h.waited = true; len(tool.changed) == 0 {
				h.turn.asked.pass()
			}
		}
		switch again = false; verdict.Action {
		case approval.Run:
			leave()
			h.checker.accept(tool.changed)
			h.run(verdict.Call, tool.definition)
		case approval.Accepted:
			h.checker.accept(tool.changed)
			awaited, again = "", true
		case approval.Pass:
			h.passOn(tool.definition)
		case approval.Refuse:
			h.decline(refused(verdict.Call, h.queue.ReasonFor(verdict.Call)))
		case approval.Warn:
			h.notify(verdict.Call)
			h.decline(waiting(verdict.Call, h.queue.HasWindow()))
		case approval.Wait:
			awaited, again = verdict.Call.ID, h.await(verdict.Call)
		case approval.Later:
			again = h.awaitTurn(h.turn.sent.before)
		}
	}
}

func (h *held) countWaiter(change int) int {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.waiters += change
	return h.waiters
}

// submit takes the call to the queue with the tool's definition as it is now.
// If that fails, it answers the client.
func (h *held) submit(awaited string) (tool toolState, verdict approval.Verdict, ok bool) {
	var err error
	if h.Reads.decide(h.tool, h.call.Params.Object("arguments")).Outcome == rules.Allow {
		tool, err = h.checkTool()
	} else { // the call will wait for a person anyway, so a fresh check costs nothing
		tool, err = h.checker.check(h.ctx, h.conn, h.call)
	}
	if err != nil {
		h.decline(unchecked(err))
		return tool, verdict, false
	}
	h.call.SignIn = new(h.conn.server.SignIn())
	if verdict, err = h.holder.Submit(h.ctx, h.request(tool, awaited)); err != nil {
		h.declineUnrecorded(err)
	}
	return tool, verdict, err == nil
}

func (h *held) request(tool toolState, awaited string) approval.Request {
	params := h.call.Params
	arguments := params.Get("arguments")
	if arguments.Kind() != '{' {
		arguments = jsontext.Value("{}")
	}
	state := params.Text("requestState")
	input := slices.DeleteFunc(slices.Clone(params), func(m jsonrpc.Member) bool {
		switch m.Name {
		case "name", "arguments", "_meta", "task": // the last two say how a result is delivered
			return true
		case "requestState":
			return m.Value.Kind() == '"' || m.Value.Kind() == 'n'
		case "inputResponses":
			return m.Value.Kind() == 'n' || m.Value.Kind() == '{' && len(jsonrpc.Members(m.Value)) == 0
		}
		return false
	})
	h.mu.Lock()
	client := cmp.Or(params.Object("_meta").Object(jsonrpc.MetaClient).Text("name"), h.clientName)
	h.mu.Unlock()
	return approval.Request{
		Tool: h.tool, Arguments: arguments, Input: input.JSON(), State: state,
		Definition: tool.definition, Secrets: h.Reads.Secrets, Changed: tool.changed, Awaited: awaited,
		SignIn: *h.call.SignIn, Client: client, Folder: workingFolder(), Caller: h.caller, Behind: !upstream.IsClosed(h.turn.sent.before),
	}
}

// run sends a call whose EXECUTING is on disk, records the outcome, and then replies to the
// client. The result of an allowed call is sent first, to save time.
func (h *held) run(call *record.Call, definition jsontext.Value) {
	allowed := call.Events[len(call.Events)-2].Kind == record.Allowed
	a, started := h.exchange(call, definition)
	report := reportOf(a)
	report.Untold = report.Kind == record.Unknown && h.cancellation() != nil
	if allowed && report.Kind == record.Executed {
		h.logError(h.holder.RecordLater(call, report))
		h.reply(a.reply.Line)
		time.Sleep(flushDelay)
		h.logError(h.holder.Flush())
		return
	}
	h.logError(h.holder.Record(call, report))
	if started != nil {
		close(started.recorded)
	}
	switch {
	case a.reply != nil:
		h.reply(a.reply.Line)
	case a.unsent:
		h.decline(fmt.Sprintf("Not run: %s (%s).", a.explanation(), call.ID))
	default:
		h.decline(unknown(call, a.explanation()))
	}
}

// exchange sends the call once and waits for its response.
func (h *held) exchange(call *record.Call, definition jsontext.Value) (a response, started *task) {
	if h.ctx.Err() != nil {
		return response{failure: "the client left or cancelled it before it was sent", unsent: true}, nil
	}
	responded, sent := make(chan struct{}), make(chan struct{})
	h.conn.expect(h.call, func(got response) {
		// The task is registered here, since the server's very next message may report its end.
		a, started = got.clone(), h.follow(call, got)
		close(responded)
	})
	go func() { // a server that hangs may not be reading
		defer h.turn.end()
		h.conn.send(h.call, definition)
		close(sent)
		if start := h.headStart(); start > 0 {
			select {
			case <-responded:
			case <-time.After(start):
			}
		}
	}()
	select {
	case <-responded:
	case <-h.ctx.Done():
		if notice := h.cancellation(); notice != nil {
			go func() {
				<-sent
				h.conn.post(notice)
			}()
			giveUp := time.AfterFunc(cancelTimeout, func() { h.conn.GiveUp(h.call.ID, "the client cancelled it after it was sent") })
			defer giveUp.Stop()
		}
		<-responded
	}
	return a, started
}

// headStart returns how long the next call waits for this one's response.
func (h *held) headStart() time.Duration {
	switch {
	case h.waited:
		return headStartAfterWait
	case h.Target.URL != "":
		return headStartOverHTTP
	}
	return 0
}

// cancellation returns the client's notice if it has cancelled the call.
func (h *held) cancellation() *jsonrpc.Message {
	cause, _ := errors.AsType[cancellation](context.Cause(h.ctx))
	return cause.notice
}

// reply ends the call. A client that cancelled it expects no reply.
func (h *held) reply(line []byte) {
	h.mu.Lock()
	delete(h.held, h.call.ID.Key())
	h.mu.Unlock()
	if h.cancellation() == nil {
		h.toClient(line)
	}
}

func (h *held) decline(text string) { h.reply(jsonrpc.ToolErrorLine(h.call, text)) }

func (h *held) declineUnrecorded(err error) {
	if h.ctx.Err() != nil {
		h.decline("Not run: the guard is stopping.")
		return
	}
	h.logError(err)
	h.decline(fmt.Sprintf("Not run: the guard runs nothing that it cannot record: %v", err))
}

func (r *relay) logError(err error) {
	if err != nil {
		r.log.Print(err)
	}
}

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
