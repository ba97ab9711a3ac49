package main

// This file times each command of inputcases.go on a small and a large input, by each route that it has.

import (
	"cmp"
	"fmt"
	"log"
	"os/exec"
	"slices"
	"strings"
	"time"
)

// largeInput is the number of definitions in a large input. A small one has one.
const largeInput = 300

// A route is a way to reach the store.
type route struct {
	name   string
	remote bool
	// tools takes the calls, or is nil for the command line.
	tools *server
	// servers are the processes whose time counts, beside the command's own.
	servers []*server
}

// A trial prepares one use of a command.
type trial struct {
	*peer
	route route
	url   string
	n     int
	// prefix starts the names of its definitions and files.
	prefix string
}

func (t *trial) commandOnRoute(args ...string) *exec.Cmd {
	cmd := t.command(args...)
	cmd.Env = append(cmd.Env, "OATH_AUTHOR=bench", "OATH_TOKEN="+token)
	if t.route.remote {
		cmd.Env = append(cmd.Env, "OATH_REGISTRY="+t.url)
	}
	return cmd
}

func (t *trial) oath(args ...string) string { return output(t.commandOnRoute(args...)) }

// file makes a file, and returns its name.
func (t *trial) file(name, text string) string {
	t.write(name, text)
	return name
}

type timing struct{ processor, elapsed, peakMB float64 }

func (r route) processorTime() (sum time.Duration) {
	for _, s := range r.servers {
		sum += processorTime(s.cmd.Process.Pid)
	}
	return sum
}

func (t *trial) measure(c inputCase) (used timing) {
	next := c.prepare(t)
	if t.route.servers != nil { // The server reads what the preparation wrote.
		check(t.route.servers[0].call("get", arguments{"name": "List"}))
	}
	start, before := time.Now(), t.route.processorTime()
	if t.route.tools != nil {
		check(t.route.tools.call(next.command[0], next.args))
	} else {
		cmd := t.commandOnRoute(next.command...)
		cmd.Stdin = strings.NewReader(next.stdin)
		output(cmd)
		own := usageOf(cmd.ProcessState)
		used = timing{processor: own.milliseconds, peakMB: own.peakMB}
	}
	used.elapsed = time.Since(start).Seconds() * 1000
	used.processor += (t.route.processorTime() - before).Seconds() * 1000
	return used
}

// timeInputs returns the timings of each case by each route, for inputs of n definitions.
func (b *bench) timeInputs(n, runs int) (all [][]*timing) {
	p := b.newPeer(b.programs[0])
	setup := &trial{peer: p, n: n}
	setup.makeStore()
	defer p.settle()
	http := p.serveHTTP()
	defer http.stop()
	stdio := startStdio(setup.commandOnRoute("serve"))
	defer stdio.stop()
	bridge := startStdio(setup.commandOnRoute("serve", "--remote", http.url))
	defer bridge.stop()
	routes := []route{{name: "command"}, {"--remote", true, nil, []*server{http}}, {"stdio", false, stdio, []*server{stdio}},
		{"HTTP", true, http, []*server{http}}, {"bridge", true, bridge, []*server{http, bridge}}}
	for _, c := range inputCases() {
		row := make([]*timing, len(routes))
		for i, r := range routes[:c.routes] {
			times := make([]timing, runs)
			for run := range times {
				t := &trial{peer: p, route: r, url: http.url, n: n, prefix: fmt.Sprint("m", p.made.Add(1))}
				times[run] = t.measure(c)
			}
			slices.SortFunc(times, func(a, b timing) int { return cmp.Compare(a.processor, b.processor) })
			row[i] = &times[runs/2]
		}
		all = append(all, row)
	}
	return all
}

func (b *bench) inputs() {
	log.Print("inputs: small")
	small := b.timeInputs(1, 3)
	log.Print("inputs: large")
	large := b.timeInputs(largeInput, 1)
	table := func(measure func(*timing) float64) [][]string {
		rows := [][]string{{"small / large", "command", "`--remote`", "stdio", "HTTP", "bridge", "the large command's peak, MB"}}
		for i, c := range inputCases() {
			row := []string{c.name}
			for j, timed := range small[i] {
				if row = append(row, ""); timed != nil {
					row[j+1] = figure(measure(timed)) + " / " + figure(measure(large[i][j]))
				}
			}
			rows = append(rows, append(row, figure(large[i][0].peakMB)))
		}
		return rows
	}
	about := fmt.Sprintf("Inputs of 1 and of %d definitions: ", largeInput)
	printTable(about+"elapsed milliseconds", table(func(t *timing) float64 { return t.elapsed }))
	printTable(about+"milliseconds of processor time, of client and server, less a server's solver", table(func(t *timing) float64 { return t.processor }))
}
