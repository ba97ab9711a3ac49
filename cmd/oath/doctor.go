package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"oath/cmd/internal/ops"
	"oath/cmd/internal/remote"
	"oath/gitjournal"
	"oath/gitjournal/recovery"
	"oath/policy/plaintext"
	"oath/store"
	"oath/store/audit"
)

func doctorCommand() *cli.Command {
	return &cli.Command{
		Name: "doctor", Usage: "check that writes would succeed, and repair a torn store",
		Description: "Checks git, the solvers, keys, the history, the disk, the policy and remotes. Exits 1 if\n" +
			"something is broken, and 0 if it only warns. Only --repair changes anything." +
			examples("oath doctor", "oath doctor --repair", "oath doctor --remote https://oath.example --key me.key"),
		Flags: connectionFlags(switchFlag("repair", "bring the store back to its last whole entry, and remove stale locks")), Before: takes(0, 0), Action: doctor,
	}
}

type health string

const (
	healthy health = "ok"
	warning health = "warning"
	broken  health = "error"
)

type diagnosis struct {
	Check  string `json:"check"`
	Status health `json:"status"`
	Detail string `json:"detail"`
}

type diagnoses []diagnosis

// note records detail if err is nil, and otherwise err with the given severity.
func (d *diagnoses) note(check, detail string, severity health, err error) {
	if err == nil {
		*d = append(*d, diagnosis{check, healthy, detail})
	} else {
		*d = append(*d, diagnosis{check, severity, err.Error()})
	}
}

func doctor(c *cli.Context) error {
	var found diagnoses
	found.programs(c.Context)
	found.credentials(c)
	if url, err := remoteURL(c); url != "" || err != nil {
		if c.Bool("repair") {
			return misuse(c, "--repair works on a store's folder; give --store")
		}
		found.server(c)
	} else {
		if c.Bool("repair") {
			found.repair(c)
		}
		found.localStore(c)
	}
	exit, marks := ops.Done, map[health]string{healthy: ops.Good, warning: ops.Unsure, broken: ops.Bad}
	var text strings.Builder
	for _, d := range found {
		fmt.Fprintf(&text, "%s %-11s %s\n", marks[d.Status], d.Check, plaintext.Line(d.Detail))
		if d.Status == broken {
			exit = ops.Failed
		}
	}
	return cmp.Or(showResult(c, found, text.String), exitWith(exit))
}

func (d *diagnoses) programs(ctx context.Context) {
	out, err := exec.CommandContext(ctx, "git", "--version").Output()
	var major, minor int
	if err != nil {
		err = fmt.Errorf("git is needed to serve clones, replicate and repack; install it (%w)", err)
	} else if _, err = fmt.Sscanf(string(out), "git version %d.%d", &major, &minor); err == nil && major*1000+minor < 2036 {
		err = fmt.Errorf("git %d.%d is too old to repack durably and verify SSH signatures; install 2.36 or later", major, minor)
	}
	d.note("git", strings.TrimSpace(string(out)), broken, err)

	solver, err := solverVersion()
	if err != nil {
		err = fmt.Errorf("prove, require_proven and some termination verdicts will not work: %w", err)
	}
	d.note("z3", "version "+solver, warning, err)

	if solver, err = audit.CVC5.Version(); err != nil {
		err = fmt.Errorf("only audit --solver cvc5 needs it: %w", err)
	}
	d.note("cvc5", "version "+solver, warning, err)
}

// solverVersion starts z3 just to see that it answers.
func solverVersion() (string, error) { return audit.Z3.Version() }

// private reports a file that others can read. A missing one is no fault here.
func private(path string) error {
	if info, err := os.Stat(path); err == nil && runtime.GOOS != "windows" && info.Mode().Perm()&0o077 != 0 {
		return fmt.Errorf("other users can read %s (mode %04o); run chmod go-rwx on it", path, info.Mode().Perm())
	}
	return nil
}

func (d *diagnoses) credentials(c *cli.Context) {
	dir, err := gitjournal.Home()
	if info, statErr := os.Stat(dir); statErr == nil && !info.IsDir() {
		err = fmt.Errorf("%s is not a folder", dir)
	}
	d.note("home", dir, broken, err)

	key, err := signer(c)
	if key == nil {
		d.note("key", "none given, so local writes are self-reported", broken, err)
		return
	}
	if !strings.HasSuffix(c.String("key"), ".pub") {
		err = private(c.String("key"))
	}
	d.note("key", key.Key().String(), broken, err)
}

func (d *diagnoses) server(c *cli.Context) {
	err := withBackend(c, refuse, func(b ops.Backend) error {
		id, refused := ops.About.Call(c.Context, b, ops.NoInput{})
		d.note("server", fmt.Sprintf("store %s, at entry %d", id.Store, id.Seq), broken, refused)
		// A server that refuses the caller, or is too stale to serve, still says how it is.
		if client, isClient := b.Remote.(*remote.Client); isClient && !errors.As(refused, new(*net.OpError)) {
			d.note("health", "/healthz answers 200", broken, client.Health(c.Context))
		}
		return nil
	})
	if err != nil {
		d.note("server", "", broken, err)
	}
}

func (d *diagnoses) repair(c *cli.Context) {
	done, err := recovery.Repair(c.Context, storeDir(c))
	for _, step := range done {
		d.note("repair", step, broken, nil)
	}
	if err != nil || len(done) == 0 {
		d.note("repair", "nothing needed it", broken, err)
	}
}

const repairHint = "`oath doctor --repair` brings it back to its last whole entry"

// history reads every entry again, since files may have been lost after they were verified.
func (d *diagnoses) history(ctx context.Context, journal *gitjournal.Journal) {
	report, err := journal.Verify(ctx, gitjournal.VerifyOptions{}, nil)
	severity := broken
	if i := slices.IndexFunc(report.Findings, func(f gitjournal.Finding) bool { return f.Fault != gitjournal.FaultRef }); i >= 0 {
		err = fmt.Errorf("%s; %s", report.Findings[i], repairHint)
	} else if len(report.Findings) > 0 { // No read or write rests on these refs.
		severity, err = warning, fmt.Errorf("%s; see oath audit", report.Findings[0])
	}
	d.note("history", "whole, and signed", severity, err)
}

// writes tries all that a write needs. A clone or a replica is not meant to take any.
func (d *diagnoses) writes(ctx context.Context, journal *gitjournal.Journal) {
	keyFile := filepath.Join(journal.Dir(), "oath", "store.key")
	_, keyErr := os.Stat(keyFile)
	_, neverWritten := os.Stat(filepath.Join(journal.Dir(), "oath", "refs.watermark"))
	switch err := journal.CheckWrites(ctx); {
	case errors.Is(err, gitjournal.ErrReplica):
		d.note("writes", "none, as this is a replica", broken, nil)
	case errors.Is(keyErr, fs.ErrNotExist) && errors.Is(neverWritten, fs.ErrNotExist):
		d.note("store key", "", warning, errors.New("none, so this copy can be read and audited, but not written"))
	case errors.Is(err, gitjournal.ErrNoKey):
		d.note("store key", "", broken, err)
	case err != nil:
		d.note("writes", "", broken, err)
	default:
		d.note("store key", keyFile, broken, private(keyFile))
		d.note("writes", "the lock is free, and the disk has room", broken, nil)
	}
	if asked, err := journal.CheckRemotes(ctx); len(asked) > 0 || err != nil {
		d.note("remotes", strings.Join(asked, ", "), broken, err)
	}
	if err := journal.Health(); err != nil {
		d.note("upkeep", "", broken, err)
	}
}

func (d *diagnoses) localStore(c *cli.Context) {
	dir := storeDir(c)
	st, err := openStore(c, refuse)
	if noStore(err) {
		d.note("store", "", warning, fmt.Errorf("there is none at %s yet; the first write creates it", dir))
		return
	}
	var view *store.View
	if err == nil {
		defer func() {
			if err := st.Close(); err != nil {
				d.note("store", "", broken, err)
			}
		}()
		view, err = st.View()
	}
	if errors.Is(err, gitjournal.ErrDamaged) && !c.Bool("repair") {
		err = fmt.Errorf("%w; %s", err, repairHint)
	}
	if err != nil {
		d.note("store", "", broken, err)
		return
	}
	d.note("store", fmt.Sprintf("%s, id %s, at entry %d", dir, view.Checkpoint().Store, view.Checkpoint().Seq), broken, nil)

	d.history(c.Context, st.Journal())
	d.writes(c.Context, st.Journal())
	report, err := view.CheckPolicy(c.Context, nil)
	if err != nil {
		d.note("policy", "", broken, err)
		return
	}
	if len(report.Violations) > 0 {
		err = fmt.Errorf("%s would not be allowed now; see oath policy check", plaintext.Count(len(report.Violations), "bound name"))
	}
	d.note("policy", plaintext.Count(report.Rules, "rule"), warning, err)
}
