package window

import (
	"fmt"
	"strings"
	"time"

	"oath/guard/internal/approval"
	"oath/guard/internal/card"
	"oath/guard/internal/shell"
	"oath/guard/record"
	"oath/policy/plaintext"
)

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
