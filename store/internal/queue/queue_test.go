package queue_test

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"sync"
	"testing"

	"oath/store"
	"oath/store/worker"

	. "oath/store/internal/storetest"
)

const stalledWorkerVariable = "OATH_TEST_STALLED_WORKER"

func TestMain(m *testing.M) {
	if dir := os.Getenv(stalledWorkerVariable); dir != "" {
		stall(dir)
	}
	os.Exit(m.Run())
}

// stall is a worker in another process that stops in the middle of its first proof.
func stall(dir string) {
	opts := worker.Options{Once: true, ProveOptions: Patient}
	opts.Progress = func(name string, _ store.ProofOutcome) {
		fmt.Println(name)
		Must(io.ReadAll(os.Stdin))
		os.Exit(1)
	}
	panic(worker.Run(context.Background(), Must(store.Open(dir, store.Options{})), opts))
}

func TestWorkersLoseAndRepeatNothing(t *testing.T) {
	t.Parallel()
	const entries = 6
	b := ProvenBench(t, "*")
	for i := range entries {
		b.Put(Keyed(1), Defn(fmt.Sprint("f", i), fmt.Sprintf("(+ x %d)", i+1), Grows)).Are(Pending)
	}
	stalled := exec.CommandContext(t.Context(), os.Args[0])
	stalled.Env = append(os.Environ(), stalledWorkerVariable+"="+b.Dir)
	Must(stalled.StdinPipe())
	out := bufio.NewReader(Must(stalled.StdoutPipe()))
	b.Check(stalled.Start())
	WantEqual(t, "the stalled worker's entry", Must(out.ReadString('\n')), "f0\n")

	settled := make(chan store.Report, 3*entries)
	var group sync.WaitGroup
	for _, s := range []*store.Store{b.Store, b.Store, b.Reopen()} {
		group.Go(func() {
			if err := worker.Run(t.Context(), s, worker.Options{ProveOptions: Patient, Once: true, Settled: func(r store.Report) { settled <- r }}); err != nil {
				t.Error(err)
			}
		})
	}
	group.Wait()
	WantEqual(t, "entries settled beside the stalled worker", len(settled), entries-1)

	b.Check(stalled.Process.Kill())
	WantError(t, stalled.Wait(), "")
	WantEqual(t, "the killed worker's entry", b.Settle().Are(Accepted).Name, "f0")
	WantEqual(t, "binds", len(b.Log(store.LogQuery{Status: Accepted})), entries)
	WantEqual(t, "the lineage through a bind", b.Explain("f0").Provenance.BodyLineage.Tier, store.TierKeySigned)
}
