package ops

import (
	"oath/store"
	"oath/store/ledger"
)

// isDryRun reports whether an operation's input asks for a dry run.
func isDryRun(in any) bool {
	submission, submits := in.(interface{ isDryRun() bool })
	return submits && submission.isDryRun()
}

func (o PutOptions) isDryRun() bool { return o.DryRun }

// In a tool's JSON, a dry run has these in place of the statuses that say a name has moved.
const (
	wouldAccept = "would_accept"
	wouldMove   = "would_move"
)

// markDryRun gives a result those statuses.
func markDryRun(out any) {
	replaceStatuses(out, ledger.StatusAccepted, wouldAccept, store.UpdateMoved, wouldMove)
}

// unmarkDryRun makes a server's result read as a local store's does.
func unmarkDryRun(out any) {
	replaceStatuses(out, wouldAccept, ledger.StatusAccepted, wouldMove, store.UpdateMoved)
}

func replaceStatuses(out any, from, to ledger.Status, updateFrom, updateTo store.UpdateStatus) {
	var reports []store.Report
	switch out := out.(type) {
	case Reports:
		reports = out.Items
	case FolderResult:
		reports = out.Items
	case *store.Update:
		if out == nil {
			return
		}
		if reports = out.Items; out.Status == updateFrom {
			out.Status = updateTo
		}
	}
	for i := range reports {
		if reports[i].Status == from {
			reports[i].Status = to
		}
	}
}
