package proof

import (
	"math"
	"math/big"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"oath/store/internal/verify/logic"
	"oath/store/lang/core"
)

const maxWord = 4096

// entry is one line of a table. One of its fields is set.
type entry struct {
	sort     *logic.Sort
	function *logic.Func
	term     *logic.Term
}

// A tableReader builds a table's entries with the theory, which checks their sorts. At the first fault
// it panics, to be caught by logic.Try.
type tableReader struct {
	th      *logic.Theory
	scope   core.Defs
	entries []entry
	words   []string // what is left of the entry being read
}

func readTable(th *logic.Theory, scope core.Defs, table []string) *tableReader {
	r := &tableReader{th: th, scope: scope}
	for _, line := range table {
		r.words = strings.Fields(line)
		e := r.entry(r.word())
		r.expect(len(r.words) == 0, "the end of the entry")
		r.entries = append(r.entries, e)
	}
	return r
}

func (r *tableReader) expect(ok bool, what string) {
	if !ok {
		logic.Must(invalid("after table entry %d: expected %s", len(r.entries), what))
	}
}

func (r *tableReader) word() string {
	r.expect(len(r.words) > 0 && len(r.words[0]) <= maxWord, "a word")
	word := r.words[0]
	r.words = r.words[1:]
	return word
}

// index reads a number below limit.
func (r *tableReader) index(limit int) int {
	n, err := strconv.Atoi(r.word())
	r.expect(err == nil && 0 <= n && n < limit, "a number in range")
	return n
}

func (r *tableReader) integer() *big.Int {
	n, ok := new(big.Int).SetString(r.word(), 10)
	r.expect(ok, "an integer")
	return n
}

// definition reads the hash of a D in scope.
func definition[D core.Def](r *tableReader) core.Hash {
	h, err := core.ParseHash(r.word())
	_, ok := r.scope[h].(D)
	r.expect(err == nil && ok, "the hash of a dependency")
	return h
}

func (r *tableReader) at(position int) entry {
	r.expect(0 < position && position <= len(r.entries), "the position of an earlier entry")
	return r.entries[position-1]
}

func (r *tableReader) term(position int) *logic.Term {
	t := r.at(position).term
	r.expect(t != nil, "a term")
	return t
}

func (r *tableReader) nextTerm() *logic.Term { return r.term(r.index(math.MaxInt)) }

func (r *tableReader) sort() *logic.Sort { return r.sortAt(r.index(math.MaxInt)) }

func (r *tableReader) sortAt(position int) *logic.Sort {
	s := r.at(position).sort
	r.expect(s != nil, "a sort")
	return s
}

func (r *tableReader) function() *logic.Func {
	f := r.at(r.index(math.MaxInt)).function
	r.expect(f != nil, "a function")
	return f
}

func (r *tableReader) ctor() *logic.Ctor {
	ctors := r.sort().Ctors
	return ctors[r.index(len(ctors))]
}

// rest reads items until the entry ends.
func rest[T any](r *tableReader, next func() T) (items []T) {
	for len(r.words) > 0 {
		items = append(items, next())
	}
	return items
}

func (r *tableReader) entry(kind string) entry {
	th := r.th
	if s, ok := map[string]*logic.Sort{"Int": th.Int, "Bool": th.Bool, "Rat": th.Rat, "Float": th.Float}[kind]; ok {
		return entry{sort: s}
	}
	switch kind {
	case "->":
		return entry{sort: th.FunSort(r.sort(), r.sort())}
	case "data":
		return entry{sort: th.DataSort(definition[*core.Data](r), rest(r, r.sort))}
	case "record":
		return entry{sort: r.record()}
	case "opaque":
		i := r.index(math.MaxInt16)
		return entry{sort: th.TypeVars(i + 1)[i]}
	case "function":
		return entry{function: th.Definition(definition[*core.Func](r), rest(r, r.sort))}
	case "lambda", "witness":
		body, kinds := r.nextTerm(), map[string]logic.FuncKind{"lambda": logic.Lambda, "witness": logic.Witness}
		return entry{function: th.Abstract(kinds[kind], rest(r, r.sort), body)}
	}
	return entry{term: r.termEntry(kind)}
}

func (r *tableReader) record() *logic.Sort {
	names, fields := strings.Split(r.word(), ":")[1:], rest(r, r.sort)
	r.expect(len(fields) <= len(names), "a name for each field")
	return r.th.RecordSort(logic.Map(names[:len(fields)], func(escaped string) string {
		name, err := url.QueryUnescape(escaped)
		r.expect(err == nil, "a field name")
		return name
	}), fields)
}

func (r *tableReader) termEntry(kind string) *logic.Term {
	th := r.th
	switch kind {
	case "true", "false":
		return th.Truth(kind == "true")
	case "var":
		return th.Var(r.index(math.MaxInt32), r.sort())
	case "number":
		numerator, denominator := r.integer(), r.integer()
		r.expect(denominator.Sign() > 0, "a positive denominator")
		return th.Number(r.sort(), new(big.Rat).SetFrac(numerator, denominator))
	case "float":
		return th.FloatLit(math.Float64frombits(uint64(r.integer().Int64())))
	case "size":
		return th.Size(r.nextTerm())
	case "bytes":
		return th.Bytes(r.nextTerm())
	case "rank":
		return th.Rank(r.function(), rest(r, r.nextTerm)...)
	case "defined":
		return th.Defined(r.function(), rest(r, r.nextTerm)...)
	}
	return th.Make(r.head(kind), rest(r, r.nextTerm)...)
}

func (r *tableReader) head(kind string) logic.Head {
	switch kind {
	case "primitive":
		op, ok := core.ParseOp(r.word())
		r.expect(ok, "a primitive")
		return logic.Head{Op: logic.Prim, Index: int64(op)}
	case "make":
		return logic.Head{Op: logic.Construct, Ctor: r.ctor()}
	case "is":
		return logic.Head{Op: logic.Is, Ctor: r.ctor()}
	case "field":
		c := r.ctor()
		return logic.Head{Op: logic.Select, Ctor: c, Index: int64(r.index(len(c.Fields)))}
	case "closure":
		return logic.Head{Op: logic.Closure, Func: r.function()}
	case "call":
		return logic.Head{Op: logic.Call, Func: r.function()}
	}
	op := slices.Index(opWords[:], kind)
	r.expect(op >= 0, "a known kind of entry")
	return logic.Head{Op: logic.Op(op)}
}
