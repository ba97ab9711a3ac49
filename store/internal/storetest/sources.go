package storetest

import (
	"fmt"
	"strings"

	"oath/policy"
	"oath/store"
)

// Defn writes a function from Int to Int, called f in its body and laws. With no
// body it is a proposal.
func Defn(name, body string, laws ...string) string {
	text := "(defn f [] [(x Int)] Int " + body
	for i, law := range laws {
		text += fmt.Sprintf("\n  (prop law%d [(x Int)] %s)", i, law)
	}
	return strings.NewReplacer("(defn f ", "(defn "+name+" ", "(f ", "("+name+" ").Replace(text) + ")\n"
}

// Laws and sources that many tests use.
const (
	Grows = "(< x (f x))"
	// Magnitude has one mutant that no law can kill.
	Magnitude, MagnitudeLaw = "(if (< x 0) (- 0 x) x)", "(and (<= 0 (f x)) (or (== (f x) x) (== (+ (f x) x) 0)))"
	// Needle is false, at inputs that testing does not find.
	Needle = `(defn needle [] [(x Int) (y Int)] Bool (and (== (+ (* 37 x) (* 11 y)) 1445022) (== (- (* 7 y) (* 5 x)) 693508))
  (prop never [(x Int) (y Int)] (not (needle x y))))`
	// LemmaAndUser has a proof that needs another function's property.
	LemmaAndUser = `(data Nat [] (Z) (S Nat))
(defn size [] [(n Nat)] Int (match n ((Z) 0) ((S m) (+ 1 (size m)))) (prop counts [(n Nat)] (<= 0 (size n))))
` + User
	User = `(defn bigger [] [(n Nat)] Int (+ 1 (size n)) (prop positive [(n Nat)] (< 0 (bigger n))))`
)

// Honest and Untrue are versions of g that keep and break their law.
var Honest, Untrue = Defn("g", "(+ x 2)", Grows), Defn("g", "(- x 2)", Grows)

// Constants returns definitions that each use the one before.
func Constants(from, to int) string {
	var source strings.Builder
	for i := from; i < to; i++ {
		fmt.Fprintf(&source, "(defn c%d [] [] Int (+ 1 c%d))\n", i, i-1)
	}
	return source.String()
}

// Rule writes a rule of a policy for one pattern.
func Rule(pattern string, fields ...string) string {
	return fmt.Sprintf(`{"names": [%q], %s}`, pattern, strings.Join(fields, ", "))
}

// On writes the field of a rule that turns a requirement on.
func On(name policy.Rule) string { return fmt.Sprintf("%q: true", name) }

// OwnedBy writes the field of a rule that reserves a name.
func OwnedBy(owner store.Caller) string {
	return fmt.Sprintf(`"owner_pubkey": %q`, owner.Principal.Name)
}

// PolicyOf writes a policy.
func PolicyOf(rules ...string) string { return `{"rules": [` + strings.Join(rules, ", ") + "]}\n" }

// StrictPolicy blocks Untrue, and LaxPolicy has no rules.
var StrictPolicy, LaxPolicy = PolicyOf(Rule("g", On(policy.ForbidFalsified))), PolicyOf()
