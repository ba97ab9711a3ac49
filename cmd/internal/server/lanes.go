package server

// The limits on the calls that are under way.

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"runtime"
	runtimemetrics "runtime/metrics"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"oath/cmd/internal/ops"
)

const (
	// largeBytes is the size from which arguments take much memory to work on.
	largeBytes = 256 << 10
	// maxSearches leaves solver processes for the workers and for other accounts.
	maxSearches = 2
	// maxWaiting is how many of an account's calls may wait for each that runs.
	maxWaiting = 16
	// memoryInterval is how often the heap is looked at while calls run.
	memoryInterval = 10 * time.Millisecond
)

var errMemory = errors.New("the call was ended because the server is short of memory; make fewer or smaller calls at once")

// A lane is a kind of call that takes its turn apart from the others.
type lane int

const (
	noLane     lane = iota // a quick read, which never waits
	codeLane               // it runs user code
	searchLane             // it runs the prover on every core
	largeLane              // its arguments take much memory
)

func laneOf(info ops.Info, arguments []byte) lane {
	switch {
	case len(arguments) >= largeBytes:
		return largeLane
	case info.Searches:
		return searchLane
	case info.Slow:
		return codeLane
	}
	return noLane
}

// running keeps the calls that may take long. Each account has a queue of its own,
// so a caller waits only behind itself.
type running struct {
	limits Limits

	mu       sync.Mutex
	queues   map[account]*queue
	calls    []*runningCall // oldest first
	watching bool
}

type queue struct {
	lanes map[lane]*semaphore.Weighted
	// members counts the calls that wait or run.
	members int
}

type runningCall struct {
	queue   *queue
	vouched bool
	stop    context.CancelCauseFunc
	done    chan struct{}
}

func newRunning(limits Limits) *running {
	return &running{limits: limits, queues: map[account]*queue{}}
}

// run calls work when it is the sender's turn.
func (r *running) run(ctx context.Context, from sender, in lane, work func(context.Context) error) error {
	if in == noLane {
		return work(ctx)
	}
	q, err := r.join(from.account)
	if err != nil {
		return err
	}
	defer r.leave(from.account, q)
	if err := q.lanes[in].Acquire(ctx, 1); err != nil {
		return context.Cause(ctx)
	}
	defer q.lanes[in].Release(1)

	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	defer r.track(&runningCall{q, from.Vouched, stop, make(chan struct{})})()
	return work(ctx)
}

func (r *running) join(a account) (*queue, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	q := r.queues[a]
	if q == nil {
		q = &queue{lanes: map[lane]*semaphore.Weighted{codeLane: semaphore.NewWeighted(int64(r.limits.Calls)),
			searchLane: semaphore.NewWeighted(maxSearches), largeLane: semaphore.NewWeighted(1)}}
		r.queues[a] = q
	}
	if q.members >= r.limits.Calls*(1+maxWaiting) {
		return nil, &refusal{status: http.StatusTooManyRequests, retrySeconds: 1, reason: fmt.Sprintf("you have %d calls under way already", q.members)}
	}
	q.members++
	return q, nil
}

func (r *running) leave(a account, q *queue) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if q.members--; q.members == 0 {
		delete(r.queues, a)
	}
}

func (r *running) track(call *runningCall) (forget func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.calls = append(r.calls, call)
	if !r.watching && r.limits.MemoryBytes > 0 {
		r.watching = true
		go r.watchMemory()
	}
	return func() {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.calls = slices.DeleteFunc(r.calls, func(other *runningCall) bool { return other == call })
		close(call.done)
	}
}

func (r *running) count() int {
	r.mu.Lock()
	defer r.mu.Unlock()
	return len(r.calls)
}

// watchMemory ends calls while the live heap is over the limit. It returns when none runs.
func (r *running) watchMemory() {
	for r.stillWatching() {
		time.Sleep(memoryInterval)
		if liveHeap() <= r.limits.MemoryBytes {
			continue
		}
		runtime.GC() // the figure is of the last collection, and its calls may be over
		if chosen := r.costliest(); chosen != nil && liveHeap() > r.limits.MemoryBytes {
			chosen.stop(errMemory)
			select {
			case <-chosen.done:
			case <-time.After(10 * memoryInterval):
			}
		}
	}
}

func (r *running) stillWatching() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.watching = len(r.calls) > 0
	return r.watching
}

// costliest takes the call to end first off the list. Go cannot say whose the
// heap is, so it is a guest's if any runs, of the busiest account, and the oldest.
func (r *running) costliest() *runningCall {
	r.mu.Lock()
	defer r.mu.Unlock()
	if len(r.calls) == 0 {
		return nil
	}
	chosen := slices.MaxFunc(r.calls, func(a, b *runningCall) int {
		if a.vouched == b.vouched {
			return cmp.Compare(a.queue.members, b.queue.members)
		} else if a.vouched {
			return -1
		}
		return 1
	})
	r.calls = slices.DeleteFunc(r.calls, func(other *runningCall) bool { return other == chosen })
	return chosen
}

func liveHeap() int64 {
	sample := []runtimemetrics.Sample{{Name: "/gc/heap/live:bytes"}}
	runtimemetrics.Read(sample)
	return int64(sample[0].Value.Uint64())
}
