package web

import (
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"oath/gitjournal"
	"oath/guard/record"
	"oath/policy/plaintext"
	"oath/policy/principal"
	"oath/store"
)

// callDetail is all that the record says about one call.
type callDetail struct {
	callRow
	Decisions []decision
	Meaning   string // of its status
	// Lines are its arguments as the window shows them, unless they are too long.
	Lines []record.Line
}

// maxLaidOut is the most bytes of arguments that a page lays out.
const maxLaidOut = 100_000

// A decision is a yes, a no or a rule that bears on a call.
type decision struct {
	Seq         uint64
	Verb, Tone  string
	Person      string
	Key         principal.Key
	WantsKey    bool   // it is a yes, which can be signed
	Note, Quote string // the guard's words, and the person's or the rule's
}

var meanings = map[string]string{
	string(record.OutcomeRan):     "The server sent a result. The record keeps only its digest.",
	string(record.OutcomeFailed):  "The server got the call, and it ended in an error.",
	string(record.OutcomeNotRun):  "The server did not take the call.",
	string(record.OutcomeUnknown): "The call was sent and may have run. No outcome came back.",
	string(record.Waiting):        "It waited for a yes when the guard last wrote.",
	string(record.Approved):       "It has its yes, and runs when the agent calls again.",
	string(record.Running):        "The server has the call, and has not answered yet.",
	string(record.Tasked):         "The server runs it as a task.",
	string(record.Paused):         "The server has asked for more input.",
}

func (s *site) call(r *http.Request, now branch) (page, error) {
	call, err := record.CallByID(now.tip, r.PathValue("id"))
	if errors.Is(err, fs.ErrNotExist) {
		return page{}, &store.NotFoundError{Message: fmt.Sprintf("there is no call %.40q", r.PathValue("id"))}
	} else if err != nil {
		return page{}, err
	}
	keys, err := record.LocalKeyring(s.journal.Dir())
	if err != nil {
		return page{}, err
	}
	detail := &callDetail{callRow: rowOfCall(call)}
	detail.Meaning = meanings[detail.Status]
	if detail.Arguments, err = s.argumentsOf(now.tip, call.ID); err != nil {
		return page{}, err
	}
	if arguments, err := keys.Arguments(now.tip, call.ID); err == nil && len(arguments) <= maxLaidOut {
		detail.Lines = record.Layout(arguments)
	}
	for _, event := range call.Events {
		found, err := callReader{now.tip, keys}.decisions(event)
		if err != nil {
			return page{}, err
		}
		detail.Decisions = append(detail.Decisions, found...)
	}
	return page{template: "call.html", Title: detail.Title + " " + call.ID, Tab: "/", Content: detail}, nil
}

// decisions returns what an event decides, if anything.
func (c callReader) decisions(e record.Event) ([]decision, error) {
	d := decision{Seq: e.Seq, Tone: "rejected", Person: e.Person, Key: e.Approver, Note: e.Reason}
	switch {
	case e.Kind == record.Allowed && e.Standing != "":
		return c.grants(e.Standing)
	case e.Kind == record.Allowed:
		d.Verb, d.Tone = "Allowed by "+e.Ground(), "accepted"
	case e.Kind == record.Confirmed:
		d.Verb, d.Tone, d.WantsKey = "Approved by", "accepted", true
	case e.Kind == record.Granted:
		d.Verb, d.Tone, d.WantsKey, d.Note = "Allowed for a while by", "accepted", true, "Until "+when(e.Expires)+"."
	case e.Kind == record.RefusedByHuman:
		d.Verb = "Refused by"
	case e.Kind == record.RefusedByGuard && e.Rule > 0:
		d.Verb, d.Note = "Denied by "+e.Ground(), ""
	case e.Kind == record.WrongKey:
		d.Verb, d.Note = "Not counted: a yes from", "Only an approver’s key counts."
	default:
		return nil, nil
	}
	if e.Sealed == "" {
		return []decision{d}, nil
	}
	quote, err := c.keys.Open([]byte(e.Sealed))
	if d.Quote = string(quote); errors.Is(err, record.ErrSealed) {
		err = nil
	}
	return []decision{d}, err
}

// grants returns the standing yeses with those ids, which name their entries.
func (c callReader) grants(ids string) (all []decision, _ error) {
	for id := range strings.FieldsSeq(ids) {
		seq, err := parseSeq(strings.TrimPrefix(id, "s-"))
		if err != nil {
			return nil, err
		}
		for event, err := range record.Events(c.tip, seq, seq) {
			if err != nil {
				return nil, err
			} else if event.Kind != record.Granted {
				return nil, fmt.Errorf("%s is not a standing yes", id)
			}
			found, err := c.decisions(event)
			if err != nil {
				return nil, err
			}
			all = slices.Concat(all, found)
		}
	}
	return all, nil
}

// argumentsOf decrypts a call's arguments with the key beside the record, which a clone lacks.
func (s *site) argumentsOf(at *gitjournal.Snapshot, call string) (string, error) {
	keys, err := record.LocalKeyring(s.journal.Dir())
	if err != nil {
		return "", err
	}
	arguments, err := keys.Arguments(at, call)
	if errors.Is(err, record.ErrSealed) {
		return "They are " + err.Error() + ".", nil
	} else if err == nil && arguments != nil {
		err = arguments.Indent(jsontext.WithIndent("  "))
	}
	return plaintext.JSON(string(arguments)), err
}
