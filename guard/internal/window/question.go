package window

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"oath/guard/internal/approval"
	"oath/guard/internal/card"
	"oath/guard/record"
	"oath/policy/plaintext"
)

// Prompt asks for the answer.
const Prompt = "Type the code to run it, or n to refuse: "

const (
	codeAlphabet = "ABCDEFGHJKLMNPQRSTUVWXYZ23456789" // 32 signs: no I or O, no 1 or 0
	codeLength   = 4

	stoppedWaiting = "! The agent has stopped waiting. After a yes, it must call again."
)

// A question is one call on the screen.
type question struct {
	*window
	call       *record.Call
	file       approval.CardFile
	card       card.Card
	code       string
	agentWaits bool
}

func refTo(call *record.Call) approval.Ref { return approval.Ref{Server: call.Server, ID: call.ID} }

// ask shows a call, and returns once it is answered, here or elsewhere.
func (w *window) ask(ctx context.Context, call *record.Call) (err error) {
	if _, err := record.ParseID(call.ID); err != nil {
		return err // a remote share could send any text as an id, and ids are printed
	}
	q := &question{window: w, call: call, code: newCode()}
	if q.file, err = w.person.Queues.Card(ctx, refTo(call)); err == nil {
		q.card, err = q.file.Check(call)
	}
	if err != nil {
		return w.postpone(ctx, call, fmt.Errorf("%s cannot be shown or approved until the agent calls again: %w", call.ID, err))
	}
	if err := w.person.Show(ctx, call); err != nil {
		return w.postpone(ctx, call, fmt.Errorf("%s is not shown until that can be recorded: %w", call.ID, err))
	}
	now, _ := w.waiting(call)
	q.agentWaits = now.AgentWaits
	q.show(q.card, false)
	for {
		line, typed, err := w.poll(ctx)
		if err != nil || typed && q.answer(ctx, line) {
			return err
		}
		if err := w.refreshIfStale(ctx); err != nil {
			return err
		}
		now, waits := w.waiting(call)
		if !waits {
			w.say("\n%s", q.tooLate(ctx))
			return nil
		}
		if q.agentWaits && !now.AgentWaits {
			w.print("\n" + stoppedWaiting + "\n" + Prompt)
			q.agentWaits = false
		}
	}
}

// postpone sets aside for a second a call that cannot be shown, so that the others can be.
func (w *window) postpone(ctx context.Context, call *record.Call, why error) error {
	err := w.refresh(ctx)
	if _, waits := w.waiting(call); waits && err == nil {
		if w.unshown[call.Nonce].IsZero() {
			w.printError(why)
		}
		w.unshown[call.Nonce] = time.Now().Add(time.Second)
	}
	return err
}

func newCode() string {
	code := make([]byte, codeLength)
	rand.Read(code)
	for i, b := range code {
		code[i] = codeAlphabet[int(b)%len(codeAlphabet)]
	}
	return string(code)
}

func (q *question) show(shown card.Card, page bool) {
	q.print("\n")
	q.display(slices.Concat(q.heading(), shown.Lines(), q.warnings()), page)
	q.say("code: %s", q.code)
	q.print(Prompt)
}

func (q *question) heading() []card.Line {
	parts := []string{fmt.Sprintf("%s, open until %s", q.call.ID, q.call.Expires.Local().Format(time.TimeOnly))}
	if others := len(q.view.Waiting) - 1; others > 0 {
		parts = append(parts, fmt.Sprintf("%d more waiting, s skips this one", others))
	}
	if q.card.Masks() {
		parts = append(parts, "r reveals its secrets")
	}
	lines := []card.Line{{Text: "(" + strings.Join(append(parts, "h for help"), "; ") + ")"}}
	if offer := q.offer(); offer != "" {
		lines = append(lines, card.Line{Text: offer})
	}
	return lines
}

func (q *question) warnings() (lines []card.Line) {
	warn := func(applies bool, format string, args ...any) {
		if applies {
			lines = append(lines, card.Line{Text: fmt.Sprintf(format, args...), Tone: card.Warning})
		}
	}
	counts := q.call.Counts(q.person.Key())
	warn(q.call.After != "", "! An identical call (%s) may have run. Its outcome is unknown.", plaintext.Line(q.call.After))
	warn(!q.agentWaits, stoppedWaiting)
	warn(!counts, "! Only an approver's yes counts, and this window has no approver's --key.")
	warn(counts && q.call.Quorum > 1, "! It needs %d approvers, and has %d.", q.call.Quorum, len(q.call.Confirmed))
	return lines
}

// cutWord splits off the first word of a typed line, in upper case.
func cutWord(line string) (word, rest string) {
	word, rest, _ = strings.Cut(line, " ")
	return strings.ToUpper(word), strings.TrimSpace(rest)
}

// answer acts on a typed line, and reports whether the question is over.
func (q *question) answer(ctx context.Context, line string) bool {
	var err error
	switch word, rest := cutWord(line); {
	case word == "" || q.runCommand(ctx, line):
	case word == "?":
		q.show(q.card, true)
		return false
	case word == "S":
		q.skipped[q.call.Nonce] = true
		return true
	case word == "R" && q.card.Masks():
		if err = q.person.Note(ctx, q.call, record.Revealed); err == nil {
			q.show(q.card.Revealed(), false)
			return false
		}
	case word == "N" || word == "NO":
		if err = q.person.Refuse(ctx, q.call, rest); err == nil {
			q.say("Refused and recorded (%s). Nothing will run.", q.call.ID)
			return true
		}
	case word == q.code:
		if err = q.confirm(ctx, rest); err == nil {
			return true
		}
	case word == "Y" || word == "YES":
		q.say("Nothing is decided. To say yes, type the code above.")
	default:
		if err = q.person.Note(ctx, q.call, record.WrongCode); err == nil {
			q.say("Wrong code. Nothing is decided.")
		}
	}
	if errors.Is(err, approval.ErrTooLate) {
		q.printError(q.refresh(ctx))
		q.say("%s", q.tooLate(ctx))
		return true
	} else if err != nil {
		q.say("Nothing is decided, because %s.", plaintext.Line(err.Error()))
	}
	q.print(Prompt)
	return false
}

// confirm says yes. more is what the person typed after the code.
func (q *question) confirm(ctx context.Context, more string) error {
	grant, err := q.parseGrant(more)
	if err != nil {
		return err
	}
	call, err := q.person.Confirm(ctx, q.call, q.file, grant)
	switch {
	case err != nil:
		return err
	case call.Stage == record.Approved && !q.agentWaits:
		q.say("Confirmed and recorded (%s). It runs once, when you have the agent call again.", q.call.ID)
	case call.Stage == record.Approved:
		q.say("Confirmed and recorded (%s). It runs once, on the agent's call.", q.call.ID)
	default:
		q.say("Confirmed and recorded (%s). That is %d of the %d approvers it needs.", q.call.ID, len(call.Confirmed), call.Quorum)
	}
	if grant != nil {
		q.sayLine("Your yes stands for " + describe(q.call.Subject, grant.Scope, grant.Until) + ". l lists what stands, and w withdraws it.")
		if q.call.Quorum > 0 {
			q.say("It ends sooner if the client restarts.")
		}
	}
	return nil
}

// tooLate says why the call on the screen no longer waits.
func (q *question) tooLate(ctx context.Context) string {
	why := "was answered in another window"
	if call, err := q.person.Queues.Call(ctx, refTo(q.call)); err == nil {
		switch last := call.Last(); last.Kind {
		case record.Expired, record.RefusedByGuard:
			why = fmt.Sprintf("%s (%s), and nothing will run", endings[last.Kind], plaintext.Line(last.Reason))
			q.ended = slices.DeleteFunc(q.ended, func(e approval.Ending) bool { return refTo(e.Call) == refTo(call) })
		case record.RefusedByHuman:
			why = "was refused in another window, and nothing will run"
		}
	}
	return fmt.Sprintf("%s %s. An answer is too late.", q.call.ID, why)
}
