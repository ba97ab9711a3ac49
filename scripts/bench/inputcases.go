package main

import (
	"fmt"
	"strconv"
	"strings"
)

// An inputCase is a command, and how to make an input of a trial's size for it.
type inputCase struct {
	name    string
	routes  routeCount
	prepare func(*trial) use
}

// routeCount says how many of the routes, in their order, a command has.
type routeCount int

const (
	localOnly routeCount = 1
	noTool    routeCount = 2
	anyRoute  routeCount = 5
)

// use is a command with its standard input, and the arguments of the tool of the same name.
type use struct {
	command []string
	stdin   string
	args    arguments
}

func asCommand(words ...string) use { return use{command: words} }

func asTool(args arguments, words ...string) use { return use{command: words, args: args} }

func (t *trial) name(rest string) string { return t.prefix + "/" + rest }

// each returns n texts, in which @ stands for the prefix and $ for a number.
func (t *trial) each(text string) (texts []string) {
	for i := range t.n {
		texts = append(texts, strings.NewReplacer("@", t.prefix, "$", strconv.Itoa(i)).Replace(text))
	}
	return texts
}

// base differs from trial to trial, so that none finds its objects in the store.
func (t *trial) base(version int) string {
	return fmt.Sprintf("(defn %s [] [(x Int)] Int (+ x %s%d))\n", t.name("base"), t.prefix[1:], version)
}

const callerOfBase = "(defn @/f$ [] [(x Int)] Int (+ (@/base x) $) (prop steps [(x Int)] (== (@/f$ (+ x 1)) (+ (@/f$ x) 1))))\n"

// putModule puts a function and n that call it.
func (t *trial) putModule(flags ...string) {
	t.oath(append([]string{"put", t.file("input.oath", t.base(1)+strings.Join(t.each(callerOfBase), ""))}, flags...)...)
}

// folder writes such a module with a file for each function.
func (t *trial) folder() string {
	t.file(t.name("base.oath"), t.base(1))
	for i, source := range t.each(callerOfBase) {
		t.file(t.name(strconv.Itoa(i)+".oath"), source)
	}
	return t.prefix
}

func (t *trial) newKey(name string) string {
	t.oath("keygen", "--out", name)
	return name + ".key"
}

// makeStore puts the library, the module m0 with an entry point that uses all of it, and a policy.
func (t *trial) makeStore() {
	t.prefix = "m0"
	t.oath("prelude")
	t.putModule()
	t.oath("put", t.file("input.oath", "(defn main [] [(args (List Str))] Str (int-to-str (sum (list "+strings.Join(t.each("(@/f$ 1)"), " ")+"))))"))
	_, key, _ := strings.Cut(t.oath("keygen", "--out", "approver"), "public key: ")
	t.file("store/policy.json", fmt.Sprintf(`{"rules": [{"names": ["held/*"], "require_approval": {"keys": [%q], "quorum": 1}}]}`, strings.TrimSpace(key)))
	t.oath("policy", "apply")
	t.oath("repack")
}

// awaiting returns n names that await approval.
func (t *trial) awaiting() []string {
	t.oath("put", t.file("input.oath", strings.Join(t.each("(defn held/@-$ [] [] Int $)\n"), "")))
	return t.each("held/@-$")
}

func callWith(function, args string) use {
	return use{[]string{"call", function, "--lines"}, args, arguments{"name": function, "args": args}}
}

// text returns the arguments of a call with one string: a few words, or so many bytes.
func (t *trial) text(bytes int) string {
	if t.n == 1 {
		bytes = 20
	}
	return `["` + strings.Repeat("some text ", bytes/10) + `"]`
}

func buildLibrary(target string) inputCase {
	return inputCase{"`build --target " + target + "`", localOnly, func(t *trial) use {
		return asCommand("build", "--target", target, "m0/*", "-o", t.prefix)
	}}
}

// inputCases has those that read the whole store first, before the others have made it grow.
func inputCases() []inputCase {
	return []inputCase{
		{"`backup`", localOnly, func(t *trial) use { return asCommand("backup", t.prefix) }},
		{"`backup` again", localOnly, func(t *trial) use { t.oath("backup", "kept"); return asCommand("backup", "kept") }},
		{"`restore`", localOnly, func(t *trial) use { return asCommand("restore", "kept", "--store", t.prefix) }},
		{"`doctor`", noTool, func(*trial) use { return asCommand("doctor") }},
		{"`mcp config`", localOnly, func(*trial) use { return asCommand("mcp", "config", "cursor") }},
		{"`policy apply`", localOnly, func(*trial) use { return asCommand("policy", "apply") }},
		{"`call`, a string of up to 500 KB", anyRoute, func(t *trial) use { return callWith("str-upper-ascii", t.text(500_000)) }},
		{"`call --lines`, ten for each definition", noTool, func(t *trial) use { return callWith("m0/f0", strings.Repeat("[1]\n", 10*t.n)) }},
		{"`run`", localOnly, func(*trial) use { return asCommand("run", "main") }},
		buildLibrary("go"), buildLibrary("ts"), buildLibrary("python"),
		{"`build --check`, after an audit", localOnly, func(t *trial) use {
			t.oath("build", "--target", "go", "m0/*", "-o", t.prefix)
			t.oath("build", "--check", t.prefix)
			return asCommand("build", "--check", t.prefix)
		}},
		{"`build` of an executable", localOnly, func(*trial) use { return asCommand("build", "main", "-o", "main.exe") }},
		{"`provenance`", localOnly, func(*trial) use { return asCommand("provenance", "main.exe") }},
		{"`fmt`", localOnly, func(t *trial) use { return asCommand("fmt", t.folder()) }},
		{"`get -o`", noTool, func(t *trial) use { return asCommand("get", "m0/*", "-o", t.prefix) }},
		{"`check`", noTool, func(t *trial) use { return asCommand("check", t.folder()) }},
		{"`put DIR`", noTool, func(t *trial) use { return asCommand("put", t.folder()) }},
		{"`put DIR`, unchanged", noTool, func(t *trial) use { t.oath("get", "m0/*", "-o", t.prefix); return asCommand("put", t.prefix) }},
		{"`update`", anyRoute, func(t *trial) use {
			t.putModule()
			t.oath("put", t.file("input.oath", t.base(2)))
			return asTool(arguments{"names": []string{t.name("base")}}, "update", t.name("base"))
		}},
		{"`deprecate`", anyRoute, func(t *trial) use {
			return asTool(arguments{"name": "m0/base", "reason": t.prefix}, "deprecate", "m0/base", "--reason", t.prefix)
		}},
		{"`rename`", anyRoute, func(t *trial) use {
			t.putModule()
			return asTool(arguments{"name": t.name("base"), "to": t.name("other")}, "rename", t.name("base"), t.name("other"))
		}},
		{"`unbind`", anyRoute, func(t *trial) use {
			t.putModule()
			return asTool(arguments{"name": t.name("base")}, "unbind", t.name("base"))
		}},
		{"`withdraw`", anyRoute, func(t *trial) use {
			t.oath("propose", t.file("input.oath", strings.Join(t.each("(defn @/f$ [] [(x Int)] Int (prop above [(x Int)] (< (+ x $) (@/f$ x))))\n"), "")))
			return asTool(arguments{"names": t.each("@/f$")}, append([]string{"withdraw"}, t.each("@/f$")...)...)
		}},
		{"`approve`", noTool, func(t *trial) use {
			return asCommand(append([]string{"approve", "--key", "approver.key", "--yes"}, t.awaiting()...)...)
		}},
		{"`refuse`", noTool, func(t *trial) use {
			return asCommand(append([]string{"refuse", "--key", "approver.key", "--reason", "no"}, t.awaiting()...)...)
		}},
		{"`key succeed`", noTool, func(t *trial) use {
			t.putModule("--key", t.newKey(t.prefix))
			return asCommand("key", "succeed", t.newKey(t.prefix+"-next"), "--key", t.prefix+".key")
		}},
		{"`key compromised`", noTool, func(t *trial) use {
			t.putModule("--key", t.newKey(t.prefix))
			return asCommand("key", "compromised", t.prefix+".pub", "--since", "1", "--key", t.prefix+".key")
		}},
		// This is last, as the peak memory of a child is at least that of its parent, which holds the string.
		{"`call`, a string of up to 10 MB", localOnly, func(t *trial) use { return callWith("str-upper-ascii", t.text(10_000_000)) }},
	}
}
