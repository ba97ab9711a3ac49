package main

import (
	"encoding/base64"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// invocation is one use of an operation, as a command and as a tool.
type invocation struct {
	command []string
	// tool is the command's name unless it is set. args is nil for what is no tool.
	tool string
	args arguments
}

// operation makes invocations, outside the time that is measured.
type operation struct {
	name string
	// shared says that the reference has it too.
	shared bool
	next   func(*peer) invocation
}

func fixed(shared bool, args arguments, command ...string) operation {
	return operation{strings.Join(command[:min(len(command), 2)], " "), shared, func(*peer) invocation {
		return invocation{command: command, args: args}
	}}
}

func named(shared bool, command, name string) operation {
	return fixed(shared, arguments{"name": name}, command, name)
}

// withSource makes an operation whose last argument is a file.
func withSource(shared bool, tool string, source func(*peer) string, command ...string) operation {
	return operation{strings.Join(command, " "), shared, func(p *peer) invocation {
		text := source(p)
		return invocation{append(slices.Clip(command), p.write("input.oath", text)), tool, arguments{"source": text}}
	}}
}

func spec(n int64) string {
	return fmt.Sprintf("(defn above-%d [] [(x Int)] Int (prop above [(x Int)] (< (+ x %[1]d) (above-%[1]d x))))", n)
}

func proposed(p *peer) string {
	n := p.made.Add(1)
	p.run("propose", p.write("spec.oath", spec(n)))
	return fmt.Sprintf("(defn above-%d [] [(x Int)] Int (+ x %d))", n, n+1)
}

func query(*peer) string {
	return "(defn wanted [] [(x Int) (xs (List Int))] (List Int) xs\n" +
		"  (prop grows [(x Int) (xs (List Int))] (== (size [Int] (wanted x xs)) (+ 1 (size [Int] xs)))))"
}

// unproven returns the name of a function that has just been put.
func unproven(p *peer) invocation {
	source := p.fresh()
	name := strings.Fields(source)[1]
	p.put(source)
	return invocation{command: []string{"prove", name}, args: arguments{"name": name}}
}

func waiver(p *peer) invocation {
	out := p.run("mutate", "larger")
	mutant := regexp.MustCompile(`\b[0-9a-f]{12}\b`).FindString(out)
	return invocation{command: []string{"waive", "larger", mutant, "equivalent"}, args: arguments{"name": "larger", "mutant": mutant, "reason": "equivalent"}}
}

func bundle(p *peer) invocation {
	file := filepath.Join(p.dir, "bundle")
	p.run("export", "sort", "-o", file)
	data := must(os.ReadFile(file))
	return invocation{command: []string{"import", file, "--as", "their-sort"},
		args: arguments{"bundle_b64": base64.StdEncoding.EncodeToString(data), "as": "their-sort"}}
}

func operations() []operation {
	return []operation{
		withSource(true, "put", func(p *peer) string { return p.fresh() }, "put"),
		withSource(false, "propose", func(p *peer) string { return spec(p.made.Add(1)) }, "propose"),
		withSource(false, "implement", proposed, "implement"),
		named(false, "revert", "flag"),
		named(true, "get", "sort"), named(false, "explain", "sort"), named(true, "log", "sort"), named(false, "diff", "sort"),
		fixed(true, arguments{}, "ls"), fixed(true, arguments{}, "log"),
		fixed(true, arguments{"names": []string{"sort"}}, "context", "sort"),
		named(true, "dependents", "insert"), named(true, "find", "insert"),
		withSource(true, "find_spec", query, "find", "--spec"), withSource(false, "find_implies", query, "find", "--implies"),
		{"eval", true, func(*peer) invocation {
			const expr = "(sort (list 5 3 8 1 9 2))"
			return invocation{command: []string{"eval", expr}, args: arguments{"expr": expr}}
		}},
		named(true, "verify", "sort"), named(true, "mutate", "sort"), {"waive", false, waiver}, {"prove", true, unproven},
		fixed(true, arguments{"name": "sort", "name_b": "sort-twice"}, "cross", "sort", "sort-twice"),
		fixed(false, arguments{"name": "sort"}, "export", "sort", "-o", "exported"), {"import", false, bundle},
		{"head", false, func(*peer) invocation { return invocation{tool: "head", args: arguments{"name": "sort"}} }},
		{"object", false, func(*peer) invocation {
			return invocation{tool: "object", args: arguments{"hash": "sort"}}
		}},
		fixed(false, nil, "policy", "check"), fixed(false, nil, "signers"), fixed(false, nil, "prove-worker", "--once"),
	}
}
