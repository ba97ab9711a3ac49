// Package window is the terminal in which a person answers held calls.
//
// It shows one call at a time, oldest first, with a code that it has just made
// up. The code exists only in this process and on the screen. One loop reads
// the keyboard and watches the records, so that a call which is answered
// elsewhere, or expires, leaves the screen at once.
package window

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"oath/guard/internal/approval"
	"oath/guard/internal/card"
	"oath/guard/internal/shell"
	"oath/guard/record"
	"oath/policy/plaintext"
)

type window struct {
	*Terminal
	person approval.Person
	notify string

	view      approval.Overview
	changed   <-chan struct{}      // closed once the view is stale
	ended     []approval.Ending    // the calls that have ended, and have yet to be reported
	skipped   map[string]bool      // the calls put off until the rest have been shown, by nonce
	unshown   map[string]time.Time // when to try again to show the calls whose cards could not be read
	lastError string               // the last error that was printed
}

// Run puts the waiting calls to the person until ctx is done or their input
// ends. about says whose calls they are. notify, if not empty, is a shell
// command to run for each new call.
func Run(ctx context.Context, terminal *Terminal, person approval.Person, about, notify string) error {
	w := &window{Terminal: terminal, person: person, notify: notify, skipped: map[string]bool{}, unshown: map[string]time.Time{}}
	err := w.refresh(ctx)
	if err == nil {
		w.greet(about)
	}
	for err == nil {
		w.reportEnded()
		if call := w.next(); call != nil {
			err = w.ask(ctx, call)
			if err == nil {
				err = w.refresh(ctx)
			}
		} else {
			err = w.idle(ctx)
		}
	}
	if errors.Is(err, io.EOF) && !errors.Is(err, approval.ErrDisconnected) || ctx.Err() != nil {
		w.say("\nClosed. Calls that still wait stay held.")
		return nil
	}
	return err
}

func (w *window) idle(ctx context.Context) error {
	line, typed, err := w.poll(ctx)
	if typed && line != "" && !w.runCommand(ctx, line) {
		w.say("No call is waiting, so that decides nothing.")
	}
	if err != nil {
		return err
	}
	return w.refreshIfStale(ctx)
}

// refreshIfStale refreshes the view if it is stale.
func (w *window) refreshIfStale(ctx context.Context) error {
	select {
	case <-w.changed:
		return w.refresh(ctx)
	default:
		return nil
	}
}

// refresh reads the latest view, and rings for each call that is new in it.
func (w *window) refresh(ctx context.Context) error {
	w.changed = w.person.Queues.Changed()
	view, err := w.person.Queues.Look(ctx, w.view.Position)
	if err != nil {
		return err
	}
	if len(view.Errors) > 0 {
		w.printError(errors.New(strings.Join(view.Errors, "; ")))
	}
	for _, q := range view.Waiting {
		if _, known := w.waiting(q.Call); !known {
			w.ring(q.Call)
		}
	}
	w.view, w.ended = view, append(w.ended, view.Ended...)
	return nil
}

// waiting returns the call's current question, if it still waits for the same answer.
func (w *window) waiting(call *record.Call) (approval.Question, bool) {
	for _, q := range w.view.Waiting {
		if q.Call.Nonce == call.Nonce && q.Call.ID == call.ID {
			return q, true
		}
	}
	return approval.Question{}, false
}

// printError prints an error, unless it is the same as the last.
func (w *window) printError(err error) {
	if err != nil && err.Error() != w.lastError {
		w.lastError = err.Error()
		w.say("\n! %s", plaintext.Line(w.lastError))
	}
}

// next returns the oldest call that waits for this person.
func (w *window) next() *record.Call {
	now := time.Now()
	for _, q := range w.view.Waiting {
		answered := slices.Contains(q.Call.Confirmed, w.person.Key())
		postpone := w.skipped[q.Call.Nonce] || now.Before(w.unshown[q.Call.Nonce])
		if !answered && !postpone {
			return q.Call
		}
	}
	clear(w.skipped)
	return nil
}

// endings are the events that a window reports, and how.
var endings = map[record.Kind]string{
	record.Executed:       "ran",
	record.Failed:         "failed",
	record.Unknown:        "may have run, and its outcome is unknown",
	record.Expired:        "expired",
	record.RefusedByGuard: "was refused by the guard",
}

func (w *window) greet(about string) {
	w.sayLine("Waiting for calls to " + about + ". h is for help, and Ctrl-C closes this window.")
	if key := w.person.Key(); !key.IsZero() {
		w.say("Each yes is signed with the key %s.", key)
	}
	w.listGrants()
}

// reportEnded reports the calls that have ended since it last did.
func (w *window) reportEnded() {
	for _, ending := range w.ended {
		w.report(ending)
	}
	w.ended = nil
}

func (w *window) report(ending approval.Ending) {
	call, last := ending.Call, ending.Call.Last()
	when := last.Time.Local().Format(time.TimeOnly)
	if time.Since(last.Time) > 12*time.Hour {
		when = last.Time.Local().Format(time.DateTime)
	}
	text := fmt.Sprintf("(%s) %s of %s %s", when, call.ID, card.Title(call.Server, call.Tool), endings[last.Kind])
	if last.Reason != "" {
		text += " (" + last.Reason + ")"
	}
	for _, e := range call.Events {
		if e.Kind == record.Allowed {
			text += ", allowed by " + e.Ground()
		}
	}
	w.sayLine(strings.TrimSpace(text + ". " + ending.Gist))
}

// ring rings the terminal's bell, and starts the --notify command.
func (w *window) ring(call *record.Call) {
	w.print("\a")
	if w.notify != "" {
		shell.Notify(w.notify, call.Server, func(err error) { w.say("\n! %s", plaintext.Line(err.Error())) })
	}
}
