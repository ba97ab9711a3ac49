package main

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"time"

	"github.com/urfave/cli/v2"

	"oath/cmd/internal/ops"
	"oath/store"
	"oath/store/ledger"
	"oath/store/verify/smt"
)

func workerCommand() *cli.Command {
	return &cli.Command{
		Name: "prove-worker", Usage: "prove pending definitions, and bind or block them",
		Description: "Needs z3. Any number may run, here or with --remote on other machines, whose\n" +
			"proofs the server replays. oath serve runs one of its own." +
			examples("oath prove-worker --once", "oath prove-worker --remote https://oath.example --key worker.key"),
		Flags:  connectionFlags(timeoutFlag(), authorizedKeysFlag(), switchFlag("once", "stop when nothing is left to take")),
		Action: work,
	}
}

func work(c *cli.Context) error {
	if _, err := arguments(c, 0, 0); err != nil {
		return err
	}
	timeout, err := ops.Duration(c.String("timeout"), store.DefaultTimeout)
	if err != nil {
		return err
	}
	var showErr error
	opts := store.WorkOptions{Once: c.Bool("once"), ProveOptions: store.ProveOptions{Timeout: timeout}, Settled: func(report store.Report) {
		showErr = cmp.Or(showErr, showResult(c, report, func() string { return ops.Outcome.Text(ops.Reports{Items: []store.Report{report}}) }))
	}}
	return withBackend(c, refuse, func(b ops.Backend) error {
		if b.Remote != nil {
			return cmp.Or(workRemotely(c.Context, b, opts), showErr)
		}
		access, err := loadAccess(c, slog.Default())
		if err != nil {
			return err
		}
		opts.Progress, opts.Registered = b.Env.ProofProgress, access.Registered
		return cmp.Or(b.Env.Store.Work(c.Context, opts), showErr)
	})
}

// remotePoll is how often an idle worker asks a server for work.
const remotePoll = time.Second

// workRemotely takes jobs from a server until there are none, or for ever.
func workRemotely(ctx context.Context, b ops.Backend, opts store.WorkOptions) (err error) {
	// A job that is taken and dropped is kept from the other workers for a while.
	solver := smt.NewPool()
	_, err = solver.Version()
	if err = errors.Join(err, solver.Close()); err != nil {
		return err
	}
	prover := store.Empty()
	defer func() { err = errors.Join(err, prover.Close()) }()
	// after passes over the entries that this worker could not settle.
	for after := uint64(0); ; {
		job, err := attemptJob(ctx, b, prover, after, opts)
		switch {
		case ctx.Err() != nil && !opts.Once:
			return nil
		case err != nil && opts.Once:
			return err
		case err != nil:
			slog.Warn("trying again", "error", err)
		case job == nil && opts.Once:
			return nil
		case job != nil:
			if job.Status == ledger.StatusPending {
				after = job.Seq
			}
			opts.Settled(*job)
			continue
		}
		select {
		case <-ctx.Done():
		case <-time.After(remotePoll):
		}
	}
}

// attemptJob returns nil if the server has nothing to prove.
func attemptJob(ctx context.Context, b ops.Backend, prover *store.Store, after uint64, opts store.WorkOptions) (*store.Report, error) {
	next, err := ops.NextJob.Call(ctx, b, ops.JobInput{After: after, Timeout: opts.Timeout.String()})
	if err != nil || next.Job == nil {
		return nil, err
	}
	evidence, err := prover.Attempt(ctx, next.Job, opts.Timeout)
	if err != nil {
		return nil, err
	}
	outcome, err := ops.SubmitEvidence.Call(ctx, b, ops.EvidenceInput{Seq: next.Job.Seq, Evidence: evidence})
	if err != nil || len(outcome.Items) == 0 {
		return nil, err
	}
	return &outcome.Items[0], nil
}
