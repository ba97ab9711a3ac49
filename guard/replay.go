package guard

import (
	"errors"
	"iter"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"oath/gitjournal"
	"oath/guard/internal/card"
	"oath/guard/internal/jsonrpc"
	"oath/guard/internal/rules"
	"oath/guard/record"
)

// A Replayed is what a draft of a reads.json would do with a recorded call.
type Replayed struct {
	Call      string         `json:"call"`
	Tool      string         `json:"tool"`
	Arguments jsontext.Value `json:"arguments,omitzero"`
	// Was is "allowed", "denied", "approved", "refused" or "unanswered".
	Was string `json:"was"`
	// Would is "pass", "allow", "ask" or "deny", or "unknown" if the arguments cannot be read.
	Would string `json:"would"`
	Rule  int    `json:"rule,omitzero"` // of the draft, counted from 1
}

// Replay decides each call in a record again, oldest first. It ignores grants, and follows
// symbolic links as they are now.
func (r Reads) Replay(tip *gitjournal.Snapshot, keys record.Keyring) iter.Seq2[Replayed, error] {
	return func(yield func(Replayed, error) bool) {
		calls, err := record.Calls(tip, 0, tip.Head().Seq)
		if err != nil {
			yield(Replayed{}, err)
		}
		for _, c := range calls {
			replayed := Replayed{Call: c.ID, Tool: c.Tool, Was: answerTo(c), Would: "unknown"}
			if replayed.Arguments, err = keys.Arguments(tip, c.ID); errors.Is(err, record.ErrSealed) {
				err = nil
			}
			if replayed.Arguments != nil && !r.testsSecret(c.Tool, jsonrpc.Members(replayed.Arguments)) {
				decision := rules.Decide(r.policy(), rules.Call{Tool: c.Tool, Arguments: jsonrpc.Members(replayed.Arguments), Unusual: c.After != ""}, rules.OnDisk)
				replayed.Would, replayed.Rule = string(decision.Outcome), decision.Rule
			}
			if !yield(replayed, err) {
				return
			}
		}
	}
}

// testsSecret reports whether a rule has a condition on a value that the record has masked.
func (r Reads) testsSecret(tool string, arguments jsonrpc.Object) bool {
	return slices.ContainsFunc(arguments, func(m jsonrpc.Member) bool {
		return card.HasMask(m.Value) && slices.ContainsFunc(r.Rules, func(rule Rule) bool { return rule.Names(tool) && rule.Tests(m.Name) })
	})
}

func answerTo(c *record.Call) string {
	for _, e := range c.Events {
		switch {
		case e.Kind == record.Allowed:
			return "allowed"
		case e.Kind == record.RefusedByGuard && e.Rule > 0:
			return "denied"
		case e.Kind == record.RefusedByHuman:
			return "refused"
		case e.Kind == record.Executing:
			return "approved"
		}
	}
	if c.Stage == record.Approved {
		return "approved"
	}
	return "unanswered"
}

// WhyUnused says in a sentence why a rule decides none of the calls, or is ""
// if the cause lies in its conditions or in another rule.
func WhyUnused(rule Rule, calls []Replayed) string {
	why := "No recorded call is to a tool that it names."
	for _, call := range calls {
		if !rule.Names(call.Tool) {
			continue
		}
		var missing []string
		for _, m := range jsonrpc.Members(call.Arguments) {
			if rule.Then == rules.Allow && rule.When[m.Name] == nil {
				missing = append(missing, strconv.Quote(m.Name))
			}
		}
		if len(missing) == 0 {
			return ""
		}
		why = "An allow must name every argument, and it leaves out " + card.Clip(strings.Join(missing, ", ")) + "."
	}
	return why
}
