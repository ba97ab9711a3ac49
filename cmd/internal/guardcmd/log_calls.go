package guardcmd

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/urfave/cli/v2"

	"oath/guard/record"
	"oath/policy/plaintext"
	"oath/policy/principal"
)

const openKeyNote = "(that key has no passphrase, so any program of this user could have signed)"

// printCalls prints one line for each call of all sources, oldest first.
func printCalls(c *cli.Context, out io.Writer, sources []source) error {
	type sourcedCall struct {
		*record.Call
		from *source
	}
	var all []sourcedCall
	for i, s := range sources {
		calls, err := record.Calls(s.tip, 0, s.tip.Head().Seq)
		if err != nil {
			return s.withLabel(err)
		}
		for _, call := range calls {
			all = append(all, sourcedCall{call, &sources[i]})
		}
	}
	slices.SortStableFunc(all, func(a, b sourcedCall) int { return a.Events[0].Time.Compare(b.Events[0].Time) })
	openKey := openApproverKey(c)
	for _, call := range all {
		arguments, err := call.from.keys.Arguments(call.from.tip, call.ID)
		gist := record.Gist(arguments)
		if errors.Is(err, record.ErrSealed) {
			gist, err = "(encrypted)", nil
		}
		if err = cmp.Or(call.from.withLabel(err), c.Err()); err != nil {
			return err
		}
		line := fmt.Sprintf("%s  %s  %-8s  %s %s  %s", call.Events[0].Time.UTC().Format(time.RFC3339), call.ID,
			cmp.Or(string(call.Outcome), string(call.Stage)), record.Title(call.Server, call.Tool), gist, decisionsOn(call.Call, openKey))
		if _, err := fmt.Fprintln(out, plaintext.Line(strings.TrimRight(line, " "))); err != nil {
			return err
		}
	}
	return nil
}

// decisionsOn says who or what decided a call, and why it ended if it had no result.
func decisionsOn(call *record.Call, openKey principal.Key) string {
	var parts []string
	for _, e := range call.Events {
		switch {
		case e.Kind == record.Allowed && e.Standing != "" && call.Quorum == 0:
			parts = append(parts, "allowed by "+e.Ground()+" (unsigned)")
		case e.Kind == record.Allowed:
			parts = append(parts, "allowed by "+e.Ground())
		case e.Kind == record.Confirmed && e.Approver.IsZero():
			parts = append(parts, "approved by "+e.Person+" (unsigned)")
		case e.Kind == record.Confirmed && e.Approver == openKey:
			parts = append(parts, fmt.Sprintf("approved by %s (key %.16s) %s", e.Person, e.Approver, openKeyNote))
		case e.Kind == record.Confirmed:
			parts = append(parts, fmt.Sprintf("approved by %s (key %.16s)", e.Person, e.Approver))
		case e.Kind == record.RefusedByHuman:
			parts = append(parts, "refused by "+e.Person)
		case e.Reason != "":
			parts = append(parts, e.Reason)
		}
	}
	if len(parts) == 0 {
		return ""
	}
	return "[" + strings.Join(parts, "; ") + "]"
}
