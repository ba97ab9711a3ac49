package guardcmd

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"iter"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/urfave/cli/v2"

	"oath/gitjournal"
	"oath/guard/record"
	"oath/policy/plaintext"
	"oath/policy/principal"
)

func logCommand() *cli.Command {
	return &cli.Command{
		Name:      "log",
		Usage:     "print the records of all servers or of one, or check them",
		ArgsUsage: "[CLONE]",
		Description: `--verify checks the chain, the signatures and the order of each call's events, and exits 1 on
any finding. It prints the record's key and head. Give them to a later check as --trust and
--head, and it also finds a record that was replaced or cut short.

Examples:
   oath guard log --calls
   oath guard log --server db --verify
   git clone ~/.oath/guard/db/journal.git copy && oath guard log --verify --key ~/.ssh/id_ed25519 copy`,
		Flags: []cli.Flag{
			serverFlag(), homeFlag(), decryptFlag(),
			&cli.BoolFlag{Name: "calls", Usage: "print one line for each call, in place of its events"},
			&cli.BoolFlag{Name: "verify", Usage: "check the record as well"},
			&cli.BoolFlag{Name: "json", Usage: "print an array of events; the result of --verify goes to standard error"},
			&cli.StringFlag{Name: "trust", Usage: "with --verify, the `KEY` that the record must be signed with"},
			&cli.StringFlag{Name: "head", Usage: "with --verify, a `COMMIT` or entry digest that the record must still hold"},
		},
		Action: showLog,
	}
}

func showLog(c *cli.Context) error {
	verifying := c.Bool("verify") || c.IsSet("trust") || c.IsSet("head")
	if c.NArg() > 1 {
		return errors.New("give the folder of one clone")
	}
	if c.Bool("calls") && c.Bool("json") {
		return misuse(c, errors.New("give either --calls or --json"))
	}
	sources, where, err := openSources(c, c.String("server"), c.Args().First())
	switch {
	case err != nil:
	case len(sources) == 0:
		err = noRecord(c, where, verifying)
	case len(sources) > 1 && (c.IsSet("trust") || c.IsSet("head")):
		err = misuse(c, errors.New("--trust and --head are for one record, so name its --server"))
	default:
		err = printEvents(c, sources, verifying)
		for _, s := range sources {
			if verifying {
				err = errors.Join(err, s.withLabel(verify(c, s)))
			}
		}
	}
	return errors.Join(err, closeSources(sources))
}

// noRecord handles a folder without a record. A server has none until it has held a call, so
// that is an error only for --verify or a clone.
func noRecord(c *cli.Context, dir string, verifying bool) error {
	switch {
	case c.Args().Present():
		return fmt.Errorf("there is no record in %s", dir)
	case verifying:
		return fmt.Errorf("there is no record in %s: no call has been held yet, or the guard has another --server or --home", dir)
	}
	if _, err := fmt.Fprintf(c.App.ErrWriter, "No call has been held yet in %s.\n", dir); err != nil || !c.Bool("json") {
		return err
	}
	return printJSON(c, []record.Event{})
}

// A logItem is an event as the log prints it.
type logItem struct {
	record.Event
	Values    jsontext.Value `json:"values,omitzero"`    // of a REQUEST's arguments, declared secrets masked
	Detail    jsontext.Value `json:"detail,omitzero"`    // the event's Sealed, decrypted
	Encrypted bool           `json:"encrypted,omitzero"` // no key at hand opens one of those
	// OpenKey says that the Approver's private key lies in the guard's home with no passphrase.
	OpenKey bool `json:"open_key,omitzero"`

	label string // of its source
}

func printEvents(c *cli.Context, sources []source, verifying bool) (err error) {
	var verified []source
	for _, s := range sources {
		var failure error
		if s.tip, failure = s.journal.Tip(); failure == nil {
			verified = append(verified, s)
		} else if _, found := errors.AsType[*gitjournal.Tampering](failure); !found || !verifying { // --verify reports tampering itself, with its other findings
			err = errors.Join(err, s.withLabel(failure))
		}
	}
	if len(verified) == 0 {
		return err
	}
	out := bufio.NewWriter(c.App.Writer)
	if c.Bool("json") {
		return errors.Join(err, printArray(c, out, verified), out.Flush())
	}
	if c.Bool("calls") {
		err = errors.Join(err, printCalls(c, out, verified))
	} else {
		err = errors.Join(err, eachItem(c, verified, func(item logItem) error { return printItem(out, item) }))
	}
	for _, s := range verified {
		err = cmp.Or(err, printUnfinished(out, s))
	}
	return errors.Join(err, out.Flush())
}

func printArray(c *cli.Context, out io.Writer, sources []source) error {
	array := jsontext.NewEncoder(out, jsontext.WithIndent("  "), jsontext.PreserveRawStrings(true))
	if err := array.WriteToken(jsontext.BeginArray); err != nil {
		return err
	}
	err := eachItem(c, sources, func(item logItem) error {
		item.Server = cmp.Or(item.Server, strings.TrimSpace(item.label))
		text, err := indented(item)
		if err != nil {
			return err
		}
		return array.WriteValue(text)
	})
	return errors.Join(err, array.WriteToken(jsontext.EndArray))
}

// printUnfinished warns of the calls whose guard may have died unnoticed.
func printUnfinished(out io.Writer, s source) error {
	open, err := record.OpenCalls(s.tip)
	for _, call := range open {
		if err == nil && call.Sent() {
			_, err = fmt.Fprintf(out, "%s%s was sent and has no outcome yet. Unless its guard is still waiting, it may have run and the outcome is unknown.\n", s.label, call.ID)
		}
	}
	return err
}

// eachItem visits the events of all sources, merged by time.
func eachItem(c *cli.Context, sources []source, visit func(logItem) error) error {
	type cursor struct {
		source
		next  func() (record.Event, error, bool)
		event record.Event
		ended bool
	}
	advance := func(at *cursor) error {
		event, err, more := at.next()
		at.event, at.ended = event, !more
		return at.withLabel(err)
	}
	openKey := openApproverKey(c)
	var cursors []*cursor
	for _, s := range sources {
		next, stop := iter.Pull2(record.Events(s.tip, 0, s.tip.Head().Seq))
		defer stop()
		cursors = append(cursors, &cursor{source: s, next: next})
		if err := advance(cursors[len(cursors)-1]); err != nil {
			return err
		}
	}
	for {
		if cursors = slices.DeleteFunc(cursors, func(at *cursor) bool { return at.ended }); len(cursors) == 0 {
			return nil
		}
		at := slices.MinFunc(cursors, func(a, b *cursor) int { return a.event.Time.Compare(b.event.Time) })
		item, err := at.itemOf(at.event)
		if err = cmp.Or(at.withLabel(err), c.Err()); err != nil {
			return err
		}
		item.OpenKey = !openKey.IsZero() && item.Approver == openKey
		if err := cmp.Or(visit(item), advance(at)); err != nil {
			return err
		}
	}
}

// openApproverKey returns the key that wrap made if it has no passphrase, and otherwise the zero key.
func openApproverKey(c *cli.Context) principal.Key {
	home, err := homeOf(c)
	if err != nil {
		return principal.Key{}
	}
	signer, err := principal.LoadSigner(approverKey(home), func() ([]byte, error) { return nil, fs.ErrPermission })
	if err != nil {
		return principal.Key{}
	}
	return signer.Key()
}

func (s source) itemOf(event record.Event) (item logItem, err error) {
	item = logItem{Event: event, label: s.label}
	if event.Kind == record.Request {
		item.Values, err = s.keys.Arguments(s.tip, event.Call)
	} else if event.Sealed != "" {
		item.Detail, err = s.keys.Open([]byte(event.Sealed))
		item.Sealed = ""
	}
	if item.Encrypted = errors.Is(err, record.ErrSealed); item.Encrypted {
		err = nil
	}
	return item, err
}

func printItem(out io.Writer, item logItem) error {
	var details []string
	note := func(present bool, format string, args ...any) {
		if present {
			details = append(details, fmt.Sprintf(format, args...))
		}
	}
	note(item.Kind == record.Granted, "%s for", record.Grant{Event: item.Event}.ID())
	note(item.Kind == record.Request || item.Kind == record.Granted, "%s", record.Title(item.Server, item.Tool))
	note(item.Kind == record.Allowed, "by %s", item.Ground())
	note(item.Kind == record.Withdrawn, "%s", item.Standing)
	note(item.Values != nil, "%s", record.Summary(item.Values))
	note(item.Detail != nil, "%s", record.Summary(item.Detail))
	note(item.Encrypted, "(encrypted)")
	note(item.After != "", "(after %s, which may have run)", item.After)
	note(item.Kind == record.Authorized && item.Human != "", "for %s", item.Human)
	note(item.Quorum > 0, "(needs %d of %d approvers)", item.Quorum, len(item.Approvers))
	note(!item.Expires.IsZero(), "until %s", item.Expires.UTC().Format(time.RFC3339))
	note(item.Answer != "", "%s from", item.Answer)
	note(item.Person != "", "%s", item.Person)
	note(!item.Approver.IsZero(), "(key %.16s)", item.Approver)
	note(item.OpenKey, openKeyNote)
	note(item.Approver.IsZero() && (item.Kind == record.Confirmed || item.Kind == record.Granted), "(unsigned)")
	note(item.Result != record.Digest{}, "result of at most %d bytes", item.Size)
	note(item.Kind == record.Unknown, "it may have run:")
	note(item.Reason != "", "%s", item.Reason)
	line := fmt.Sprintf("%s%5d  %s  %s  %-18s  %s", item.label, item.Seq, item.Time.UTC().Format(time.RFC3339), item.Call, item.Kind, strings.Join(details, " "))
	_, err := fmt.Fprintln(out, plaintext.Line(strings.TrimRight(line, " ")))
	return err
}

func verify(c *cli.Context, s source) error {
	opts, err := verifyOptions(c, s.journal)
	if err != nil {
		return err
	}
	report, err := record.Verify(c.Context, s.journal, opts)
	if err != nil {
		return err
	}
	if len(report.Findings) > 0 {
		lines := []string{"the record does not verify:"}
		for _, finding := range report.Findings {
			lines = append(lines, plaintext.Line(finding.String()))
		}
		return errors.New(strings.Join(lines, "\n  "))
	}
	out := c.App.Writer
	if c.Bool("json") {
		out = c.App.ErrWriter
	}
	ended := report.Outcomes
	_, err = fmt.Fprintf(out, "%sOK: %d events verified. Calls: %d ran, %d failed, %d not run, %d unknown, %d open.\nkey:  %x\nhead: %s\n",
		s.label, report.Events, ended[record.OutcomeRan], ended[record.OutcomeFailed], ended[record.OutcomeNotRun], ended[record.OutcomeUnknown], report.Open,
		report.FirstKey, report.Head.Digest)
	return err
}

func verifyOptions(c *cli.Context, journal *gitjournal.Journal) (opts gitjournal.VerifyOptions, err error) {
	if c.IsSet("trust") {
		key, err := principal.LoadKey(c.String("trust"))
		if err != nil {
			return opts, fmt.Errorf("--trust: %w", err)
		}
		opts.Trust = append(opts.Trust, key[:])
	}
	if c.IsSet("head") {
		opts.Expect, err = journal.Find(c.String("head"), false)
		if errors.Is(err, fs.ErrNotExist) {
			return opts, errors.New("the record does not hold that --head: it has been cut short or replaced")
		} else if err != nil {
			return opts, fmt.Errorf("--head: %w", err)
		}
	}
	return opts, nil
}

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
