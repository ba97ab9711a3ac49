package search_test

import (
	"fmt"
	"strings"
	"testing"

	"oath/store/internal/verify/internal/provertest"
	"oath/store/internal/verify/search"
)

func chain(length int) string {
	var text strings.Builder
	text.WriteString("(defn f0 [] [(n Int)] Int n)")
	for i := 1; i < length; i++ {
		fmt.Fprintf(&text, "(defn f%d [] [(n Int)] Int (+ 1 (f%d n)))", i, i-1)
	}
	fmt.Fprintf(&text, "(defn last [] [] Int 0 (prop adds [(n Int)] (== (f%d n) (+ n %[1]d))))", length-1)
	return text.String()
}

// needMethods holds, for each method, definitions whose properties need it.
var needMethods = map[string]string{
	"cases for quotients": `
		(defn leaps [] [(y Int)] Int (+ (- (/ (+ y 3) 4) (/ (+ y 99) 100)) (/ (+ y 399) 400))
		  (prop cycle [(y Int)] (if (<= 0 y) (== (leaps (+ y 400)) (+ (leaps y) 97)) true)))`,
	"evaluation": `
		(defn steps [] [(n Int)] Int (if (<= n 1) 0 (+ 1 (steps (if (== (% n 2) 0) (/ n 2) (+ (* 3 n) 1)))))
		  (prop partial-lambda [] (== (map (fn [(n Int)] (/ 111 (steps n))) (list 27 2)) (list 1 111))))`,
	"bytes": `
		(defn sign [] [(n Int)] (List Int) (hmac-sha256 (list 1) (list n))
		  (prop computed [] (== (length (sign 2)) 32))
		  (prop unknown [(n Int)] (if (and (<= 0 n) (< n 256)) (bytes-eq-ct (sign n) (hmac-sha256 (list 1) (list n))) true)))`,
	"a loop's invariant": `
		(defn fib [] [(n Int)] Int (if (<= n 0) 0 (if (== n 1) 1 (+ (fib (- n 1)) (fib (- n 2))))))
		(defn swapped [] [(b Int) (n Int) (a Int)] Int (if (<= n 0) a (swapped (+ a b) (- n 1) b))
		  (prop agrees [(n Int)] (== (swapped 1 n 0) (fib n))))
		(defn narrow [] [(n Int) (lo Int) (hi Int)] Int
		  (if (<= (- hi lo) 1) lo (let (mid Int (+ lo (/ (- hi lo) 2))) (if (<= (* mid mid) n) (narrow n mid hi) (narrow n lo mid)))))
		(defn root [] [(n Int)] Int (narrow n 0 (+ n 1))
		  (prop exact [(n Int)] (if (<= 0 n) (and (<= (* (root n) (root n)) n) (< n (* (+ (root n) 1) (+ (root n) 1)))) true)))`,
	"a measure for a rebuilt argument": `
		(data Form [] (Atom) (Not Form) (Or Form Form) (Implies Form Form))
		(defn atoms [] [(f Form)] Int
		  (match f ((Atom) 1) ((Not a) (atoms a)) ((Or a b) (+ (atoms a) (atoms b))) ((Implies a b) (+ (atoms (Not a)) (atoms b))))
		  (prop some [(f Form)] (< 0 (atoms f))))`,
	"instances of lemmas as they are stated": `
		(defn mix [] [(n Int)] Int (+ n (* 3 (/ n 2)))
		  (prop injective [(a Int) (b Int)] (implies (&& (<= 0 a) (<= 0 b) (== (mix a) (mix b))) (== a b))))
		(defn same [] [(a Int) (b Int)] Bool (== (mix (* a a)) (mix (* b b)))
		  (prop squares [(a Int) (b Int)] (implies (&& (<= 0 (* a a)) (<= 0 (* b b)) (same a b)) (== (* a a) (* b b)))))`,
	"a claim about each argument that a recursion moves": `
		(defn gcd [] [(a Int) (b Int)] Int (if (<= b 0) a (gcd b (% a b)))
		  (prop divides [(a Int) (b Int)] (implies (&& (< 0 a) (< 0 b)) (== (% a (gcd a b)) 0))))`,
	"an outline with helpers folded": `
		(data Spans [] (End) (Span Int Int Spans))
		(defn after [] [(bound Int) (s Spans)] Bool
		  (match s ((End) true) ((Span lo hi rest) (&& (< (+ bound 1) lo) (<= lo hi) (after hi rest)))))
		(defn apart [] [(s Spans)] Bool (match s ((End) true) ((Span lo hi rest) (&& (<= lo hi) (after hi rest)))))
		(defn add [] [(lo Int) (hi Int) (s Spans)] Spans
		  (match s
		    ((End) (Span lo hi s))
		    ((Span a b rest)
		      (cond ((< (+ hi 1) a) (Span lo hi s))
		            ((< (+ b 1) lo) (Span a b (add lo hi rest)))
		            (else (add (if (< lo a) lo a) (if (< hi b) b hi) rest)))))
		  (prop keeps-apart [(lo Int) (hi Int) (s Spans)] (implies (&& (<= lo hi) (apart s)) (apart (add lo hi s)))))`,
	"an invariant in two parts": `
		(defn bid [] [(a {sold Bool price Int held Int}) (offers (List Int))] {sold Bool price Int held Int}
		  (match offers
		    ((Nil) a)
		    ((Cons n rest) (bid {sold true price n held (+ n (if (. a sold) (- (. a held) (. a price)) (. a held)))} rest)))
		  (prop holds-the-price [(offers (List Int))]
		    (let [(a (bid {sold false price 0 held 0} offers))] (== (. a held) (. a price)))))`,
	"an induction on the sizes of two lists": `
		(defn insert [] [(x Int) (xs (List Int))] (List Int)
		  (match xs ((Nil) (list x)) ((Cons y rest) (if (<= x y) (Cons x xs) (Cons y (insert x rest))))))
		(defn merge [] [(xs (List Int)) (ys (List Int))] (List Int)
		  (match (Pair xs ys)
		    ((Pair (Cons x xr) (Cons y yr)) (if (<= x y) (Cons x (merge xr ys)) (Cons y (merge xs yr))))
		    ((Pair (Nil) _) ys)
		    (_ xs))
		  (prop inserts [(x Int) (xs (List Int)) (ys (List Int))] (== (merge (insert x xs) ys) (insert x (merge xs ys)))))`,
	"an instance that helps once a constant is unfolded": `
		(defn has [] [(x Int) (xs (List Int))] Bool (match xs ((Nil) false) ((Cons y rest) (|| (== x y) (has x rest)))))
		(defn start [] [] {sold Bool price Int} {sold false price 0})
		(defn run [] [(a {sold Bool price Int}) (bids (List Int))] {sold Bool price Int}
		  (match bids ((Nil) a) ((Cons n rest) (run (if (< (. a price) n) {sold true price n} a) rest)))
		  (prop was-bid [(bids (List Int))] (implies (. (run start bids) sold) (has (. (run start bids) price) bids))))
		(lemma bid-or-kept [(a {sold Bool price Int}) (bids (List Int))] (|| (has (. (run a bids) price) bids) (== (run a bids) a)))`,
	"an allowance for the state, and two folds side by side": `
		(type Queue [] {front (List Int) back (List Int) cost Int})
		(defn serve [] [(q Queue) (xs (List Int))] Queue
		  (match xs
		    ((Nil) q)
		    ((Cons x rest)
		      (serve (if (< x 0)
		               {front (append (. q front) (. q back)) back (Nil) cost (+ (. q cost) (length (. q back)))}
		               {front (. q front) back (append (. q back) (list x)) cost (+ (. q cost) 1)})
		             rest))))
		(defn plainly [] [(kept (List Int)) (xs (List Int))] (List Int)
		  (match xs ((Nil) kept) ((Cons x rest) (plainly (if (< x 0) kept (append kept (list x))) rest))))
		(defn run [] [(xs (List Int))] Queue (serve {front (Nil) back (Nil) cost 0} xs)
		  (prop amortised [(xs (List Int))] (<= (. (run xs) cost) (* 2 (length xs))))
		  (prop refines [(xs (List Int))] (== (append (. (run xs) front) (. (run xs) back)) (plainly (Nil) xs))))`,
	"the step of an induction as a lemma": `
		(defn times [] [(k Int) (xs (List Int))] Int (match xs ((Nil) 0) ((Cons x rest) (+ (if (== k x) 1 0) (times k rest)))))
		(defn least [] [(x Int) (xs (List Int))] Int (match xs ((Nil) x) ((Cons y rest) (least (if (< x y) x y) rest))))
		(defn others [] [(x Int) (xs (List Int))] (List Int)
		  (match xs ((Nil) xs) ((Cons y rest) (Cons (if (< x y) y x) (others (if (< x y) x y) rest)))))
		(defn select [] [(xs (List Int))] (List Int) (match xs ((Nil) xs) ((Cons x rest) (Cons (least x rest) (select (others x rest)))))
		  (prop permutes [(k Int) (xs (List Int))] (== (times k (select xs)) (times k xs))))`,
	"a long chain of calls": chain(200),
}

func TestProvesByEachMethod(t *testing.T) {
	pool := provertest.Pool(t)
	for method, text := range needMethods {
		t.Run(method, func(t *testing.T) {
			m := provertest.Load(t, provertest.Lists, text)
			expect(t, prove(t, m, pool, patient, m.Hashes()...), search.Proven)
		})
	}
}
