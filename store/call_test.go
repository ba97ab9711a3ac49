package store_test

import (
	"context"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"

	"oath/store"
	"oath/store/internal/fixture"
	. "oath/store/internal/storetest"
)

const callable = fixture.Lists + `
(data Nest [a] (Flat a) (Deeper (Nest (List a))))
(type All [] {n Int r Rat f Float s Str o (Option (List Tree)) nest (Nest Bool)})
(defn same [] [(x All)] All x)
(defn map [a b] [(f (-> a b)) (xs (List a))] (List b) (match xs ((Nil) (Nil)) ((Cons h t) (Cons (f h) (map f t)))))
(defn foldr [a b] [(f (-> a b b)) (z b) (xs (List a))] b (match xs ((Nil) z) ((Cons h t) (f h (foldr f z t)))))
(defn codes [] [(s Str)] (List Int) (match s ((SNil) (Nil)) ((SCons c rest) (Cons c (codes rest)))))
(defn over-list [] [(xs (List Int))] Int (+ (length xs) (foldr (fn [(x Int) (r Int)] (+ x r)) 0 (map (fn [(x Int)] (* 2 x)) xs))))
(defn over-text [] [(s Str)] Int (over-list (codes s)))
(defn vine [] [(n Int)] Tree (if (<= n 0) (Leaf) (Node (Leaf) n (vine (- n 1)))))
`

func callableView(t *testing.T) *store.View {
	b := NewBench(t)
	b.Put(Local(""), callable)
	return b.Now()
}

func callJSON(ctx context.Context, view *store.View, name, arg string) (string, error) {
	result, err := Must(view.Function(name)).Call(ctx, []jsontext.Value{jsontext.Value(arg)})
	return string(result), err
}

func TestCallIsLinearAndNeverOverflows(t *testing.T) {
	items, characters := 200_000, 200_000
	if os.Getenv("OATH_SOAK") != "" {
		items, characters = 1_000_000, 10_000_000
	}
	view := callableView(t)
	WantEqual(t, "a list", Must(callJSON(t.Context(), view, "over-list", "["+strings.Repeat("1,", items-1)+"1]")), fmt.Sprint(3*items))
	WantEqual(t, "a string", Must(callJSON(t.Context(), view, "over-text", `"`+strings.Repeat("A", characters)+`"`)), fmt.Sprint(131*characters))
	_, err := callJSON(t.Context(), view, "vine", "100000")
	WantError(t, err, "result.Node[2].Node[2]")
	WantError(t, err, "nested deeper than the limit")
}

// A long argument is packed, and a copy that the function builds is not. Neither can be told from the other.
func TestALongStringActsAsItsCells(t *testing.T) {
	b := NewBench(t)
	b.Put(Local(""), fixture.Lists+`
(defn copy [] [(s Str)] Str (match s ((SNil) (SNil)) ((SCons c rest) (SCons c (copy rest)))))
(defn skip [] [(n Int) (s Str)] Str (match s ((SNil) s) ((SCons c rest) (if (<= n 0) s (skip (- n 1) rest)))))
(defn probe [] [(x {a Str b Str n Int})] {copied Str marked Str same (List Bool)}
  (let (a Str (skip (. x n) (. x a))) (let (b Str (. x b))
    {copied (copy a) marked (SCons 42 a) same (list (== a b) (== b a) (== (copy a) b) (== a (copy b)) (== (Some a) (Some b)))})))`)
	view, long := b.Now(), []rune(strings.Repeat("aé😀\uFFFDz", 1000))
	for _, skipped := range []int{0, 1, 2000, len(long) - 3, len(long) - 1, len(long)} {
		rest := string(long[skipped:])
		for _, other := range []string{rest, rest + "a", "a" + rest, strings.TrimSuffix(rest, "z"), strings.TrimSuffix(rest, "z") + "y", string(long), ""} {
			got := Must(callJSON(t.Context(), view, "probe", fmt.Sprintf(`{"a":"%s","b":"%s","n":%d}`, string(long), other, skipped)))
			if want := fmt.Sprintf(`{"copied":"%s","marked":"*%[1]s","same":[%v,%[2]v,%[2]v,%[2]v,%[2]v]}`, rest, rest == other); got != want {
				t.Errorf("less %d characters, beside %d bytes: the result ends in %s", skipped, len(other), got[max(len(got)-60, 0):])
			}
		}
	}
}

// A deep recursion packs what it builds. Cells in front of one list stay apart, and so do those that cannot be packed.
func TestALongListActsAsItsCells(t *testing.T) {
	b := NewBench(t)
	b.Put(Local(""), fixture.Lists+`
(data Two [] (Two Int (List Int)))
(defn down [] [(n Int) (odd Int)] (List Int) (if (<= n 0) (Nil) (Cons (if (== n 149990) odd (% n 200)) (down (- n 1) odd))))
(defn built [] [(n Int) (i Int) (odd Int) (xs (List Int))] (List Int)
  (if (< n i) xs (built n (+ i 1) odd (Cons (if (== i 149990) odd (% i 200)) xs))))
(defn probe [] [(odd Int)] {same (List Bool) two Two}
  (let (xs (List Int) (down 150000 odd)) (let (ys (List Int) (built 150000 1 odd (Nil))) (let (two Two (Two 5 xs))
    (let (a (List Int) (Cons 1 xs)) (let (b (List Int) (Cons 2 xs))
      {same (list (== xs ys) (== a (Cons 1 ys)) (== (Cons 2 ys) b) (not (== a b)) (== (sum b) (+ 2 (sum ys)))
              (if (< 255 odd) true (== (hmac-sha256 xs a) (hmac-sha256 ys (Cons 1 ys)))))
       two two}))))))`)
	for _, odd := range []int64{7, 1 << 31, 1 << 40} {
		var items []string
		for n := int64(150000); n > 0; n-- {
			if items = append(items, fmt.Sprint(n%200)); n == 149990 {
				items[len(items)-1] = fmt.Sprint(odd)
			}
		}
		got := Must(callJSON(t.Context(), b.Now(), "probe", fmt.Sprint(odd)))
		if got != `{"same":[true,true,true,true,true,true],"two":{"Two":[5,[`+strings.Join(items, ",")+"]]}}" {
			t.Errorf("with %d: %.150s", odd, got)
		}
	}
}

// A deep recursion that builds cells leaves their items aside. Each kind of cell and item that interrupts that keeps its place.
func TestADeepRecursionBuildsEachCell(t *testing.T) {
	b := NewBench(t)
	b.Put(Local(""), `(data Path [] (End) (Up Int Path) (Down Int Path))
(defn walk [] [(n Int) (odd Int)] Path
  (if (<= n 0) (End)
    (if (== n 40000) (if (== odd 0) (Down n (walk (- n 1) odd)) (if (== odd 1) (Up n (let [(m (- n 1))] (walk m odd))) (Up odd (walk (- n 1) odd))))
      (Up n (walk (- n 1) odd)))))
(defn weigh [] [(p Path) (i Int) (sum Int)] Int
  (match p ((End) sum) ((Up n rest) (weigh rest (+ i 1) (+ sum (* i n)))) ((Down n rest) (weigh rest (+ i 1) (- sum (* i n))))))
(defn probe [] [(odd Int)] Int (weigh (walk 200000 odd) 0 0))`)
	for odd, item := range map[int64]int64{0: -40000, 1: 40000, 7: 7, 1 << 40: 1 << 40} {
		want := 160000 * (item - 40000)
		for i := range int64(200000) {
			want += i * (200000 - i)
		}
		WantEqual(t, fmt.Sprint(odd), Must(callJSON(t.Context(), b.Now(), "probe", fmt.Sprint(odd))), fmt.Sprint(want))
	}
}

// Each change to one byte of good JSON is refused, or comes back in a form that stays as it is.
func TestCallReadsWhatItWrites(t *testing.T) {
	const written = `{"f":-1.5e+300,"n":-18446744073709551616,"nest":{"Deeper":[{"Flat":[[true]]}]},"o":{"Some":[["Leaf",{"Node":["Leaf",7,"Leaf"]}]]},"r":"-1/3","s":"é\n"}`
	view := callableView(t)
	WantEqual(t, "the value", Must(callJSON(t.Context(), view, "same", written)), written)
	for i := range len(written) {
		for _, change := range []string{"", "0", "e", "-", `"`, "]", "}", ",", "\xff"} {
			changed := written[:i] + change + written[i+1:]
			if once, err := callJSON(t.Context(), view, "same", changed); err == nil {
				WantEqual(t, changed+" is JSON", jsontext.Value(changed).IsValid(), true)
				WantEqual(t, changed, Must(callJSON(t.Context(), view, "same", once)), once)
			}
		}
	}
}

// endsAtLook is a context that ends once it has been asked so many times.
type endsAtLook struct {
	context.Context
	left int
}

func (c *endsAtLook) Err() error {
	if c.left--; c.left < 0 {
		return context.Canceled
	}
	return nil
}

// A server ends a call that takes too much memory, which a few copies of a long value can.
func TestCallHeedsItsContextBetweenLongValues(t *testing.T) {
	b := NewBench(t)
	b.Put(Local(""), fixture.Lists+`(defn copies [a] [(n Int) (x a)] (List a) (if (<= n 0) (Nil) (Cons x (copies (- n 1) x))))`)
	args := []jsontext.Value{jsontext.Value("100"), jsontext.Value(`"` + strings.Repeat("A", 1<<16) + `"`)}
	_, err := Must(b.Now().Function("copies")).Call(&endsAtLook{t.Context(), 10}, args)
	WantError(t, err, "canceled")
}
