package store

// The queue is the pending entries that have no outcome. A worker claims one
// with a file lock, which the system drops if the worker dies.

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path"
	"slices"
	"strconv"
	"time"

	"github.com/gofrs/flock"

	"oath/policy"
	"oath/policy/principal"
	"oath/store/internal/contain"
	"oath/store/ledger"
)

const (
	// pollInterval is how soon another process's entry is noticed.
	pollInterval = 100 * time.Millisecond
	// retryInterval is the pause before an entry whose search failed is tried again.
	retryInterval = 10 * time.Second
)

// WorkOptions configure a worker.
type WorkOptions struct {
	ProveOptions
	// Once ends the worker when no entry is left that it could take.
	Once bool
	// Only, if not empty, limits the worker to these pending entries.
	Only []uint64
	// Registered, if not nil, says whether a key may still write.
	Registered func(principal.Key) bool
	// Settled, if not nil, hears of each outcome.
	Settled func(Report)

	// quick leaves an entry pending that its search does not decide.
	quick bool
}

// Work proves pending entries, oldest first, and binds or blocks each. An entry
// whose search fails stays pending: with Once that is an error, and otherwise it
// is logged and tried again. Work returns nil when ctx ends, unless Once is set.
func (s *Store) Work(ctx context.Context, opts WorkOptions) error {
	failed := map[uint64]time.Time{}
	for {
		err := s.drain(ctx, opts, failed)
		if opts.Once {
			return err
		}
		if ctx.Err() != nil {
			return nil
		}
		if err != nil {
			s.logger.Error("an entry stays pending", "error", err)
		}
		select {
		case <-ctx.Done():
		case <-s.queued:
		case <-time.After(pollInterval):
		}
	}
}

func (s *Store) wakeWorker() {
	select {
	case s.queued <- struct{}{}:
	default:
	}
}

// drain passes over the queue until a pass settles nothing.
func (s *Store) drain(ctx context.Context, opts WorkOptions, failed map[uint64]time.Time) (failures error) {
	maps.DeleteFunc(failed, func(_ uint64, at time.Time) bool { return time.Since(at) > retryInterval })
	for progress := true; progress && ctx.Err() == nil; {
		progress = false
		view, err := s.View()
		if err != nil {
			return err
		}
		queue, err := view.queued()
		if err != nil {
			return err
		}
		for _, seq := range queue {
			if _, resting := failed[seq]; resting || ctx.Err() != nil || len(opts.Only) > 0 && !slices.Contains(opts.Only, seq) {
				continue
			}
			var settled bool
			err := contain.Run(func() (err error) {
				settled, err = s.workOn(ctx, seq, opts)
				return err
			})
			if progress = progress || settled; err != nil {
				failed[seq], failures = time.Now(), errors.Join(failures, fmt.Errorf("pending entry %d: %w", seq, err))
			}
		}
	}
	return cmp.Or(failures, ctx.Err())
}

// queued returns the numbers of the entries that await an outcome, in order.
func (v *View) queued() (seqs []uint64, err error) {
	err = v.walk(ledger.PendingDir, func(file string, _ func() ([]byte, error)) error {
		seq, err := strconv.ParseUint(path.Base(file), 10, 64)
		seqs = append(seqs, seq)
		return err
	})
	slices.Sort(seqs)
	return seqs, err
}

func (v *View) queue() (entries []*step, err error) {
	seqs, err := v.queued()
	entries = make([]*step, len(seqs))
	for i := 0; i < len(seqs) && err == nil; i++ {
		if entries[i], err = v.at(seqs[i]); err != nil {
			return nil, err
		}
	}
	return entries, err
}

// claim takes a pending entry, and returns the view in which it is still
// queued. It returns nil if another worker has the entry or has settled it.
func (s *Store) claim(seq uint64) (view *View, release func(), err error) {
	if err := os.MkdirAll(s.localPath("claims"), 0o700); err != nil {
		return nil, nil, err
	}
	lock := flock.New(s.localPath("claims", strconv.FormatUint(seq, 10)))
	if locked, err := lock.TryLock(); !locked {
		return nil, nil, err
	}
	stillQueued := func() (*View, error) {
		view, err := s.View()
		if err != nil {
			return nil, err
		}
		if queued, err := view.state.Queued(seq); !queued {
			return nil, err
		}
		return view, nil
	}
	release = func() {
		err := lock.Unlock()
		// The file may go only once nobody needs it: a second file would be a second lock.
		if view, queryErr := stillQueued(); view == nil && queryErr == nil {
			_ = os.Remove(lock.Path()) // another worker may have removed it first
		}
		if err != nil {
			s.logger.Error("cannot release a claim", "entry", seq, "error", err)
		}
	}
	if view, err = stillQueued(); view == nil {
		release()
		return nil, nil, err
	}
	return view, release, nil
}

func (s *Store) workOn(ctx context.Context, seq uint64, opts WorkOptions) (settled bool, err error) {
	view, release, err := s.claim(seq)
	if view == nil {
		return false, err
	}
	defer release()
	put, err := view.at(seq)
	if err != nil {
		return false, err
	}
	worker, err := principal.FromAuthor("prove-worker")
	if err != nil {
		return false, err
	}
	session := s.As(Caller{Principal: worker})
	if _, err := view.nextPolicy(); err != nil {
		return false, err
	}
	name, err := view.state.Name(put.Name)
	if err != nil {
		return false, err
	}
	// A stale entry is blocked whatever the prover finds.
	if _, revision := name.Head(); revision == put.Revision {
		found, err := session.prove(ctx, view, Selection{Refs: []string{"#" + put.Object.String()}}, opts.ProveOptions)
		if err != nil || opts.quick && found[0].Level != ledger.Proven && found[0].Level != ledger.Falsified {
			return false, err
		}
	}
	report, err := session.settle(ctx, put, opts.Registered)
	if errors.Is(err, ledger.ErrSettled) {
		return false, nil
	}
	if err == nil && opts.Settled != nil {
		opts.Settled(report)
	}
	return err == nil, err
}

// settle journals the outcome of a pending put, given what is proven by now.
func (s *Session) settle(ctx context.Context, put *step, registered func(principal.Key) bool) (report Report, err error) {
	text, err := put.read()
	if err != nil {
		return report, err
	}
	build := func(b *batch) error {
		change, text, err := b.submit(put.after, text, func(text *readable) ledger.Event {
			event := text.event(ledger.KindBind)
			event.By, event.Origin, event.Settles = put.By, put.Origin, put.Entry
			if key, keyed := put.By.Key(); keyed && registered != nil && !registered(key) {
				event.Grounds = []policy.Rule{ledger.Unregistered}
			}
			return *event
		})
		if err != nil {
			return err
		}
		report = reportOf(&change.Entry, text, change.Record.Verdicts)
		return b.keep(change)
	}
	if err = s.decide(ctx, build); !errors.Is(err, ledger.ErrNeedsScore) {
		return report, err
	}
	// The policy has come to need a score since the put.
	if _, err := s.Mutate(ctx, Selection{Refs: []string{"#" + put.Object.String()}}, 0); err != nil {
		return report, err
	}
	err = s.decide(ctx, build)
	return report, err
}

// Outcome reports on the submission in entry seq: for a pending put, what has
// become of it by now.
func (v *View) Outcome(seq uint64) (Report, error) {
	entry, err := v.at(seq)
	if err != nil {
		return Report{}, err
	}
	if !entry.HasSource() {
		return Report{}, fmt.Errorf("entry %d submitted no definition", seq)
	}
	text, err := entry.read()
	if err != nil {
		return Report{}, err
	}
	if queued, err := v.state.Queued(seq); err != nil {
		return Report{}, err
	} else if entry.Status == ledger.StatusPending && !queued {
		if entry, err = v.latest(entry.Name, func(e *ledger.Entry) bool { return e.Pending == seq }); entry == nil {
			return Report{}, cmp.Or(err, fmt.Errorf("pending entry %d left the queue with no outcome", seq))
		}
	}
	record, err := v.object(entry.Object)
	if err == nil {
		err = record.Fits(text.Def)
	}
	if err != nil {
		return Report{}, err
	}
	return reportOf(entry.Entry, text, record.Verdicts), nil
}

// Await returns the outcome of entry seq once it is not pending, or its pending
// report if ctx ends first. It proves nothing itself.
func (s *Store) Await(ctx context.Context, seq uint64) (Report, error) {
	for {
		view, err := s.View()
		if err != nil {
			return Report{}, err
		}
		if queued, err := view.state.Queued(seq); err != nil {
			return Report{}, err
		} else if !queued {
			return view.Outcome(seq)
		}
		select {
		case <-ctx.Done():
			return view.Outcome(seq)
		case <-time.After(pollInterval / 5):
		}
	}
}
