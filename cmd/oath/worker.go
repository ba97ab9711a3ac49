package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/urfave/cli/v2"

	"oath/cmd/internal/ops"
	"oath/cmd/internal/server"
	"oath/store"
	"oath/store/ledger"
	"oath/store/worker"
)

func workerCommand() *cli.Command {
	return &cli.Command{
		Name: "prove-worker", Usage: "prove pending definitions, and bind or block them",
		Description: "Needs z3. Any number may run, here or with --remote on other machines, whose\n" +
			"proofs the server replays. oath serve runs one of its own. Each applies the list\n" +
			"of keys that the server was started with." +
			examples("oath prove-worker --once", "oath prove-worker --remote https://oath.example --key worker.key"),
		Flags:  connectionFlags(timeoutFlag(), authorizedKeysFlag(), switchFlag("once", "stop when nothing is left to take")),
		Before: takes(0, 0), Action: work,
	}
}

func work(c *cli.Context) error {
	timeout, err := ops.Duration(c.String("timeout"), store.DefaultTimeout)
	if err != nil {
		return err
	}
	var showErr error
	opts := worker.Options{Once: c.Bool("once"), ProveOptions: store.ProveOptions{Timeout: timeout}, Settled: func(report store.Report) {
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
		keys := server.FolderKeys{Dir: storeDir(c), Own: access}
		if err := keys.Check(); err != nil {
			return err
		}
		opts.Progress, opts.RoleOf = b.Env.ProofProgress, keys.RoleOf
		watching, stop := context.WithCancel(c.Context)
		var watcher sync.WaitGroup
		watcher.Go(func() { b.Env.Store.WatchPolicy(watching) })
		defer watcher.Wait()
		defer stop()
		return cmp.Or(worker.Run(c.Context, b.Env.Store, opts), showErr)
	})
}

// remotePoll is how often an idle worker asks a server for work.
const remotePoll = time.Second

// workRemotely takes jobs from a server until there are none, or for ever.
func workRemotely(ctx context.Context, b ops.Backend, opts worker.Options) error {
	// A job that is taken and dropped is kept from the other workers for a while.
	if _, err := solverVersion(); err != nil {
		return err
	}
	w := remoteWorker{server: b, opts: opts, beyond: map[uint64]bool{}}
	for {
		settled, err := w.drain(ctx)
		if settled && err == nil {
			continue // An entry that it passed over may have waited for one of those.
		}
		if opts.Once {
			return err
		}
		if err != nil && ctx.Err() == nil {
			slog.Warn("trying again", "error", err)
		}
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(remotePoll):
		}
	}
}

type remoteWorker struct {
	server ops.Backend
	opts   worker.Options
	// beyond holds the entries that it could not prove, and has no right to end.
	beyond map[uint64]bool
}

// drain passes over the server's queue once. A job that fails holds up no other.
func (w remoteWorker) drain(ctx context.Context) (settled bool, failures error) {
	for after := uint64(0); ctx.Err() == nil; {
		next, err := ops.NextJob.Call(ctx, w.server, ops.JobInput{After: after, Timeout: w.opts.Timeout.String()})
		if err != nil || next.Job == nil {
			return settled, errors.Join(failures, err)
		}
		if after = next.Job.Seq; w.beyond[after] {
			continue
		}
		if err := w.attempt(ctx, next.Job); err != nil {
			failures = errors.Join(failures, fmt.Errorf("pending entry %d: %w", after, err))
		} else if !w.beyond[after] {
			settled = true
		}
	}
	return settled, cmp.Or(failures, ctx.Err())
}

func (w remoteWorker) attempt(ctx context.Context, job *worker.Job) error {
	evidence, err := worker.Attempt(ctx, job, w.opts.Timeout)
	if err != nil {
		return err
	}
	outcome, err := ops.SubmitEvidence.Call(ctx, w.server, ops.EvidenceInput{Seq: job.Seq, Evidence: evidence})
	for _, report := range outcome.Items {
		if report.Status == ledger.StatusPending {
			w.beyond[job.Seq] = true
		}
		w.opts.Settled(report)
	}
	return err
}
