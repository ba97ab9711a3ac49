package main

import (
	"cmp"
	"crypto/ed25519"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"oath/cmd/internal/ops"
	"oath/gitjournal"
	"oath/policy/plaintext"
	"oath/policy/principal"
	"oath/store/audit"
)

func auditCommand() *cli.Command {
	return &cli.Command{
		Name: "audit", Usage: "verify a store or a clone again, offline", ArgsUsage: "[DIR]",
		Description: "Checks the chain and its signatures, each object and its source, each policy decision\n" +
			"under the policy of its time, and then each verdict and proof. After a good run it\n" +
			"remembers the store's key and head under OATH_HOME, so the next one sees a rollback.\n" +
			"Exits 0 only when all is well." +
			examples("git clone codebase.git review && oath audit review", "oath audit --quick --trust 9f2c…", "git fetch && oath audit . --since"),
		Flags: []cli.Flag{jsonFlag(), storeFlag(), switchFlag("quick", "stop before the verdicts"),
			&cli.StringSliceFlag{Name: "trust", Usage: "require that the store's `KEY` (hex, or a file) signed it; replaces what is remembered"},
			&cli.StringFlag{Name: "head", Usage: "require that the history holds the entry with this commit id or digest `H`"},
			&cli.GenericFlag{Name: "since", Value: new(optionalValue), Usage: "check only the entries after the last good audit, or with --since=`H` after that entry"},
			&cli.StringFlag{Name: "solver", Value: audit.Z3.String(), Usage: "confirm proofs and termination with the solver `NAME`: z3 or cvc5"},
			&cli.StringFlag{Name: "ref", Usage: "audit this git `REF` in place of the journal branch"},
			&cli.StringFlag{Name: "remote", Usage: "clone the server at `URL`, with --key or OATH_TOKEN, and audit the clone"}, keyFlag(), caFlag()},
		Action: runAudit,
	}
}

// optionalValue is a flag that may stand alone or have a value.
type optionalValue struct{ value string }

func (o *optionalValue) IsBoolFlag() bool { return true }
func (o *optionalValue) String() string   { return o.value }

func (o *optionalValue) Set(value string) error {
	if value != "true" {
		o.value = value
	}
	return nil
}

// parseAudit returns the folder that the command line names, if any, and what it asks.
func parseAudit(c *cli.Context) (dir string, request audit.Request, err error) {
	request = audit.Request{Ref: c.String("ref"), Head: c.String("head"), OnlyNew: c.IsSet("since"), Since: c.String("since"), Quick: c.Bool("quick")}
	if request.Solver, err = audit.ParseSolver(c.String("solver")); err != nil {
		return "", request, misuse(c, "--solver: %v", err)
	} else if c.IsSet("solver") && request.Quick {
		return "", request, misuse(c, "--quick asks no solver; give --quick or --solver, not both")
	}
	args := c.Args().Slice()
	// "--since H" leaves H among the arguments, where it is the one that is in hex and is no folder.
	isEntry := func(arg string) bool {
		_, err := os.Stat(arg)
		return err != nil && len(arg) >= gitjournal.FewestDigits && strings.Trim(strings.ToLower(arg), "0123456789abcdef") == ""
	}
	if i := slices.IndexFunc(args, isEntry); i >= 0 && request.OnlyNew && request.Since == "" {
		request.Since = args[i]
		args = slices.Delete(args, i, i+1)
	}
	if len(args) > 1 {
		return "", request, misuse(c, "unexpected argument %.80q", args[1])
	}
	if len(args) == 1 {
		dir = args[0]
	}
	request.Trust, err = trustedKeys(c.StringSlice("trust"))
	return dir, request, err
}

func trustedKeys(hexOrFiles []string) (keys []ed25519.PublicKey, err error) {
	for _, trusted := range hexOrFiles {
		key, err := principal.LoadKey(trusted)
		if err != nil {
			return nil, fmt.Errorf("--trust: %w", err)
		}
		keys = append(keys, key[:])
	}
	return keys, nil
}

func runAudit(c *cli.Context) (err error) {
	relaxCollector()
	dir, request, err := parseAudit(c)
	if err != nil {
		return err
	}
	if request.Home, err = gitjournal.Home(); err != nil {
		return err
	}
	if c.IsSet("remote") {
		if dir != "" {
			return misuse(c, "give a folder or --remote, not both")
		}
		var discard func() error
		if dir, discard, err = cloneRemote(c, request.Home); err != nil {
			return err
		}
		defer func() { err = cmp.Or(err, discard()) }()
	}
	request.Progress = func(done uint64) {
		progress.update(func() string { return fmt.Sprintf("audited %d entries", done) })
	}
	report, auditErr := audit.Folder(c.Context, cmp.Or(dir, storeDir(c)), request)
	if report == nil {
		return auditErr
	}
	if err := cmp.Or(showResult(c, report, func() string { return auditText(report) }), auditErr); err != nil || len(report.Findings) == 0 {
		return err
	}
	return exitWith(ops.Failed)
}

func auditText(report *audit.Report) string {
	var out markedLines
	line := out.add
	faults := map[gitjournal.Fault]bool{}
	for _, finding := range report.Findings {
		line(ops.Bad, "%s", finding)
		faults[finding.Fault] = true
	}
	for _, note := range report.Notes {
		line(ops.Neutral, "note: entry %d: %s", note.Seq, note.Problem)
	}
	if faults[gitjournal.FaultRollback] {
		line(ops.Neutral, "a clone that is only out of date looks the same: run git pull in it, and audit again")
	}
	if report.MemoryFile != "" && faults[gitjournal.FaultOtherStore] {
		line(ops.Neutral, "if the store was replaced on purpose, audit it with --trust and its key, or delete %s", report.MemoryFile)
	}
	if report.FirstUse && !report.FirstKey.IsZero() {
		line(ops.Neutral, "trusting the store key %s on first use; compare it with the operator's", report.FirstKey)
	}
	line(ops.Neutral, "%s: %d author-signed, %d store-vouched", plaintext.Count(report.Entries, "entry"), report.AuthorSigned, report.StoreVouched)
	if report.Version1 > 0 {
		line(ops.Neutral, "%d of them %s", report.Version1, version1Rules)
	}
	if report.Version1 > 0 && report.Version1 == report.Entries {
		line(ops.Neutral, "none is of version 2, so the store's key can still add more like them; one write by this oath ends that")
	}
	if report.Ref != gitjournal.Branch {
		line(ops.Neutral, "read at %s", report.Ref)
	}
	if report.Quick {
		line(ops.Neutral, "verdicts and proofs were not checked")
	} else {
		replayed := "replayed"
		if report.Solver != audit.Z3.String() {
			replayed += " with " + report.Solver
		}
		line(ops.Neutral, "%s run again, %s %s", plaintext.Count(report.Verdicts, "verdict"), plaintext.Count(report.Proofs, "proof"), replayed)
	}
	if len(report.Findings) > 0 {
		line(ops.Bad, "audit FAILED with %s", plaintext.Count(len(report.Findings), "finding"))
	} else {
		line(ops.Good, "audit passed up to entry %d, digest %s", report.Head.Seq, report.Head.Digest)
	}
	return out.String()
}

const version1Rules = "had to meet only the laxer rules of version 1, under which a falsified function may replace any holder, " +
	"and an empty promise or an obsolete proof meets require_proven"
