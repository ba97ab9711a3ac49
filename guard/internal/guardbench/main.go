// Command guardbench measures what the guard costs, in real processes:
//
//	scripts/guardbench
//
// It times a read and a start-up against a server that answers at once, with
// nothing in between, with a relay that only copies bytes, and with the guard.
// It then times allowed calls, and approvals on a new record and on a long one.
// The things that are compared take turns, so that a busy machine slows them all
// alike, and each figure is a median.
package main

import (
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"time"
)

type bench struct {
	oath, self, dir       string
	reads, starts, events int
	shape                 string
	onlyReads, widePipes  bool
}

func main() {
	var b bench
	flag.StringVar(&b.oath, "oath", "", "the oath `binary` (default: build it)")
	flag.IntVar(&b.reads, "reads", 20_000, "small reads to time on each path; larger ones are fewer")
	flag.IntVar(&b.starts, "starts", 40, "start-ups and approvals to time on each path")
	flag.IntVar(&b.events, "events", 100_000, "events in the long record")
	flag.StringVar(&b.shape, "shape", "code", "what a long result holds: code, image or rows")
	flag.BoolVar(&b.onlyReads, "only-reads", false, "time nothing but reads")
	flag.BoolVar(&b.widePipes, "wide-pipes", false, "give the direct path and the relay the pipes of 1 MiB that the guard asks for")
	fileSize := flag.Int("file", 0, "for the server, the `bytes` of text to add to each result")
	flag.Parse()
	log.SetFlags(0)
	log.SetPrefix("guardbench: ")
	defer exitOnFailure()
	switch flag.Arg(0) {
	case "server":
		check(serve(b.shape, *fileSize))
	case "relay":
		check(relay(flag.Args()[1:], b.widePipes))
	default:
		b.run()
	}
}

// A failure ends the run, since no later figure would mean anything. Deferred calls still stop the
// servers and remove the files.
type failure struct{ error }

func check(err error) {
	if err != nil {
		panic(failure{err})
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func exitOnFailure() {
	if r := recover(); r != nil {
		if failed, ok := r.(failure); ok {
			log.Fatal(failed)
		}
		panic(r)
	}
}

func (b *bench) run() {
	if b.reads < 1 || b.starts < 1 {
		log.Fatal("-reads and -starts must be at least 1")
	}
	b.self, b.dir = must(os.Executable()), must(os.MkdirTemp("", "guardbench"))
	defer func() { check(os.RemoveAll(b.dir)) }()
	if b.oath == "" {
		b.oath = filepath.Join(b.dir, "oath")
		if out, err := exec.Command("go", "build", "-o", b.oath, "oath/cmd/oath").CombinedOutput(); err != nil {
			check(fmt.Errorf("building oath: %w\n%s", err, out))
		}
	}
	check(os.WriteFile(filepath.Join(b.dir, "reads.json"), []byte(`{"server": "db", "reads": ["look"]}`), 0o600))
	fmt.Printf("%s/%s, %d cores; medians\n\n", runtime.GOOS, runtime.GOARCH, runtime.NumCPU())
	for _, size := range []int{0, 10_000, 50_000, 200_000, 1_000_000, 5_000_000} {
		b.timeReads(size)
	}
	if !b.onlyReads {
		b.timeStarts()
		b.timeAllowed()
		b.timeApprovals()
	}
}

func (b *bench) server(fileSize int) []string {
	return []string{b.self, "-shape", b.shape, "-file", strconv.Itoa(fileSize), "server"}
}

func (b *bench) guarded(home string, server []string) []string {
	return append([]string{b.oath, "guard", "run", "--server", "db", "--reads", filepath.Join(b.dir, "reads.json"), "--home", filepath.Join(b.dir, home), "--"}, server...)
}

// paths returns the three ways to the server: direct, relayed and guarded.
func (b *bench) paths(fileSize int) [][]string {
	server := b.server(fileSize)
	return [][]string{server, append([]string{b.self, fmt.Sprint("-wide-pipes=", b.widePipes), "relay"}, server...), b.guarded("reads", server)}
}

// medians runs the trials in turn, and returns the median time of each.
func medians(rounds int, trials ...func() time.Duration) []time.Duration {
	samples := make([][]time.Duration, len(trials))
	for range rounds {
		for i, trial := range trials {
			samples[i] = append(samples[i], trial())
		}
	}
	middle := make([]time.Duration, len(trials))
	for i := range samples {
		slices.Sort(samples[i])
		middle[i] = samples[i][rounds/2]
	}
	return middle
}

func (b *bench) timeReads(fileSize int) {
	var clients []*client
	var trials []func() time.Duration
	for _, path := range b.paths(fileSize) {
		c := b.connect(path)
		clients, trials = append(clients, c), append(trials, func() time.Duration { return c.exchange(callOf("look", 0)) })
	}
	rounds := 1 + b.reads/(1+fileSize/50_000)
	// Each path comes after each other equally often, since the one before leaves the caches warm or cold.
	took := medians(rounds/2+1, trials[0], trials[1], trials[2], trials[0], trials[2], trials[1])
	var used []time.Duration
	for _, c := range clients {
		c.close()
		used = append(used, (c.cmd.ProcessState.UserTime()+c.cmd.ProcessState.SystemTime())/time.Duration(rounds)) // with its server's
	}
	direct := (took[0] + took[3]) / 2
	relayed, guarded := (took[1]+took[5])/2-direct, (took[2]+took[4])/2-direct
	fmt.Printf("a read of %7d bytes: direct %v; a bare relay adds %v; the guard adds %v, %.2f times as much, and %.2f times the processor time\n",
		len(answer)+fileSize, direct, relayed, guarded, guarded.Seconds()/relayed.Seconds(), (used[2]-used[0]).Seconds()/(used[1]-used[0]).Seconds())
}

func (b *bench) timeStarts() {
	var trials []func() time.Duration
	for _, path := range b.paths(0) {
		trials = append(trials, func() time.Duration {
			start := time.Now()
			c := b.connect(path)
			defer c.close()
			c.exchange(callOf("look", 0))
			return time.Since(start)
		})
	}
	took := medians(b.starts, trials...)
	fmt.Printf("start-up to the first read's reply: direct %v; a bare relay adds %v; the guard adds %v\n", short(took[0]), short(took[1]-took[0]), short(took[2]-took[0]))
}

func short(d time.Duration) time.Duration { return d.Round(100 * time.Microsecond) }
