package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
)

// program is oath or the reference.
type program struct {
	name, binary string
	reference    bool
}

// peer is a program with a store of its own.
type peer struct {
	program
	dir string
	// made counts the definitions generated so far, so that each is new.
	made atomic.Int64
}

func (b *bench) newPeer(p program) *peer {
	return &peer{program: p, dir: must(os.MkdirTemp(b.dir, p.name))}
}

func (p *peer) store() string { return filepath.Join(p.dir, "store") }

func (p *peer) command(args ...string) *exec.Cmd {
	cmd := exec.Command(p.binary, args...)
	cmd.Dir = p.dir
	cmd.Env = append(os.Environ(), "OATH_STORE="+p.store(), "OATH_HOME="+filepath.Join(p.dir, "home"), "OATH_REGISTRY=", "OATH_KEY=")
	return cmd
}

const exitFalsified = 2

// run runs a command that must succeed, or end in the verdict "falsified".
func (p *peer) run(args ...string) string { return output(p.command(args...), exitFalsified) }

// write makes a file in the peer's folder, and returns its path.
func (p *peer) write(name, text string) string {
	path := filepath.Join(p.dir, name)
	check(os.MkdirAll(filepath.Dir(path), 0o700))
	check(os.WriteFile(path, []byte(text), 0o600))
	return path
}

func (p *peer) put(source string) { p.run("put", p.write("input.oath", source)) }

// fresh returns a small function that the store has not seen. Two in three build on others.
func (p *peer) fresh() string {
	switch n := p.made.Add(1); n % 3 {
	case 0:
		return fmt.Sprintf("(defn scale-%d [] [(x Int)] Int (+ (* 2 x) %[1]d)\n"+
			"  (prop shifts [(x Int)] (== (scale-%[1]d (+ x 1)) (+ (scale-%[1]d x) 2))))\n", n)
	case 1:
		return fmt.Sprintf("(defn floor-%d [] [(x Int) (y Int)] Int (larger (larger x y) %[1]d)\n"+
			"  (prop at-least [(x Int) (y Int)] (<= x (floor-%[1]d x y))))\n", n)
	default:
		return fmt.Sprintf("(defn pad-%d [] [(xs (List Int))] (List Int) (Cons [Int] %[1]d xs)\n"+
			"  (prop longer [(xs (List Int))] (== (size [Int] (pad-%[1]d xs)) (+ 1 (size [Int] xs)))))\n", n)
	}
}

// fill puts definitions until it has made about n.
func (p *peer) fill(n int) {
	if p.made.Load() == 0 {
		p.put(library)
	}
	for p.made.Load() < int64(n) {
		var source strings.Builder
		for range min(int64(n)-p.made.Load(), 10000) {
			source.WriteString(p.fresh())
		}
		p.put(source.String())
	}
}

// library is what the timed operations work on.
const library = `
(data List [a] (Nil) (Cons a (List a)))
(defn size [a] [(xs (List a))] Int
  (match xs ((Nil) 0) ((Cons h t) (+ 1 (size [a] t))))
  (prop never-negative [(xs (List Int))] (<= 0 (size [Int] xs))))
(defn larger [] [(a Int) (b Int)] Int (if (< a b) b a)
  (prop commutes [(a Int) (b Int)] (== (larger a b) (larger b a))))
(defn ordered [] [(xs (List Int))] Bool
  (match xs ((Nil) true) ((Cons h t) (and (match t ((Nil) true) ((Cons n r) (<= h n))) (ordered t)))))
(defn insert [] [(x Int) (xs (List Int))] (List Int)
  (match xs ((Nil) (Cons [Int] x xs)) ((Cons h t) (if (<= x h) (Cons [Int] x xs) (Cons [Int] h (insert x t)))))
  (prop grows [(x Int) (xs (List Int))] (== (size [Int] (insert x xs)) (+ 1 (size [Int] xs))))
  (prop keeps-order [(x Int) (xs (List Int))] (if (ordered xs) (ordered (insert x xs)) true)))
(defn sort [] [(xs (List Int))] (List Int) xs)
(defn sort [] [(xs (List Int))] (List Int)
  (match xs ((Nil) xs) ((Cons h t) (insert h (sort t))))
  (prop orders [(xs (List Int))] (ordered (sort xs)))
  (prop keeps-size [(xs (List Int))] (== (size [Int] (sort xs)) (size [Int] xs))))
(defn sort-twice [] [(xs (List Int))] (List Int) (sort (sort xs))
  (prop orders [(xs (List Int))] (ordered (sort-twice xs))))
(defn flag [] [] Bool true)
(defn flag [] [] Bool false)
`
