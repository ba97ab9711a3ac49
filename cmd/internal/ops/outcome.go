package ops

import (
	"context"
	"errors"
	"slices"
	"time"

	"oath/store"
	"oath/store/audit"
	"oath/store/ledger"
	"oath/store/worker"
)

// Waiting for what becomes of a pending put.

// maxWait keeps a wait within the time that MCP clients allow a call.
const maxWait = 45 * time.Second

// OutcomeInput names a submission.
type OutcomeInput struct {
	Seq  uint64 `json:"seq" doc:"the put's entry"`
	Wait bool   `json:"wait,omitzero"`
}

// Outcome reports what became of a put.
var Outcome = &Op[OutcomeInput, Reports]{
	Info: Info{Name: "outcome", Description: "What became of a pending or awaiting put."},
	text: reportsText, exit: reportsExit,
	run: func(ctx context.Context, env *Env, in OutcomeInput) (Reports, error) {
		var patience time.Duration
		if in.Wait {
			patience = maxWait
		}
		if in.Wait && env.Unattended && env.Caller.ReadOnly == nil {
			opts := worker.Options{Once: true, Only: []uint64{in.Seq}, RoleOf: env.RoleOf, ProveOptions: store.ProveOptions{Progress: env.ProofProgress}}
			if err := worker.Run(ctx, env.Store, opts); err != nil && ctx.Err() == nil {
				return Reports{}, err
			}
		}
		limited, cancel := context.WithTimeout(ctx, patience)
		defer cancel()
		report, err := env.Store.Await(limited, in.Seq)
		if err != nil {
			return Reports{}, err
		}
		return env.reports(report), nil
	},
}

// reports adds to a result what would keep it pending.
func (e *Env) reports(items ...store.Report) Reports {
	reports := Reports{Items: items}
	if !slices.ContainsFunc(items, isPending) {
		return reports
	}
	if _, err := audit.Z3.Path(); err != nil {
		reports.Stalled = "z3 is not installed where the store is, so the proofs await that, or oath prove-worker --remote"
	} else if e.Workerless {
		reports.Stalled = "this server runs no worker, so the proofs await oath prove-worker"
	}
	return reports
}

func isPending(report store.Report) bool { return report.Status == ledger.StatusPending }

// Await replaces each pending report by its outcome. If ctx ends first, the rest stay pending.
func Await(ctx context.Context, b Backend, reports []store.Report, progress func(line string)) error {
	for i := range reports {
		for report := &reports[i]; isPending(*report) && ctx.Err() == nil; {
			progress("waiting for the proofs of " + report.Name)
			outcome, err := Outcome.Call(ctx, b, OutcomeInput{Seq: report.Seq, Wait: true})
			if err != nil {
				return err
			}
			if len(outcome.Items) != 1 {
				return errors.New("the server gave no outcome")
			}
			put := *report
			*report = outcome.Items[0]
			report.Attached, report.AttachedSource, report.Filled = put.Attached, put.AttachedSource, put.Filled
			report.Ignored, report.File, report.Line, report.Deprecated = put.Ignored, put.File, put.Line, put.Deprecated
		}
	}
	return nil
}
