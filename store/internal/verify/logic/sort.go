package logic

import (
	"crypto/sha256"
	"fmt"
	"slices"

	"oath/store/lang/core"
)

const maxSorts = 1000

// SortKind tells sorts apart.
type SortKind uint8

// The kinds of sort.
const (
	IntSort SortKind = iota
	BoolSort
	RatSort
	FloatSort
	DataSort   // the datatype Hash at the type arguments Args
	RecordSort // fields with these Names, of the sorts Args
	FunSort    // from Args[0] to Args[1]
	OpaqueSort // a type variable, of which nothing is known
)

// Sort is a type without variables. Equal sorts are one pointer.
type Sort struct {
	Kind  SortKind
	Hash  core.Hash
	Names []string
	Args  []*Sort
	Index int     // of a type variable
	Ctors []*Ctor // of a datatype, or the only one of a record

	id     int
	symbol string
	within map[*Sort]bool
}

// Ctor is a constructor.
type Ctor struct {
	Sort   *Sort
	Index  int
	Fields []*Sort
}

// Numeric reports whether s is Int or Rat.
func (s *Sort) Numeric() bool { return s.Kind == IntSort || s.Kind == RatSort }

// Holds reports whether a value of sort part can lie inside one of sort s.
func (s *Sort) Holds(part *Sort) bool { return s.inside()[part] }

// Recursive reports whether values of sort s can be of any depth.
func (s *Sort) Recursive() bool { return s.Holds(s) }

func (s *Sort) inside() map[*Sort]bool {
	if s.within == nil {
		s.within = map[*Sort]bool{}
		for queue := s.parts(); len(queue) > 0; queue = queue[1:] {
			if part := queue[0]; !s.within[part] {
				s.within[part] = true
				queue = append(queue, part.parts()...)
			}
		}
	}
	return s.within
}

func (s *Sort) parts() (parts []*Sort) {
	if s.Kind == FunSort {
		return slices.Clone(s.Args)
	}
	for _, c := range s.Ctors {
		parts = append(parts, c.Fields...)
	}
	return parts
}

// Comparable reports whether == on s never meets a function.
func (s *Sort) Comparable() bool {
	for part := range s.inside() {
		if part.Kind == FunSort || part.Kind == OpaqueSort {
			return false
		}
	}
	return s.Kind != FunSort && s.Kind != OpaqueSort
}

// Sort returns the sort of t, whose type variables stand for args.
func (th *Theory) Sort(t core.Type, args []*Sort) *Sort {
	b := sortBuilder{th: th}
	return b.finish(func() *Sort { return b.resolve(t, args, core.Hash{}) })
}

// TypeVars returns n distinct sorts of which nothing is known.
func (th *Theory) TypeVars(n int) []*Sort {
	require(n <= maxSorts, ErrLimit, "too many type variables")
	b, sorts := sortBuilder{th: th}, make([]*Sort, n)
	for i := range sorts {
		th.Step()
		sorts[i] = b.intern(&Sort{Kind: OpaqueSort, Index: i})
	}
	return sorts
}

// A sortBuilder makes sorts that may mention each other, and checks them once all are made.
type sortBuilder struct {
	th    *Theory
	added []*Sort
}

func (b *sortBuilder) finish(build func() *Sort) (s *Sort) {
	err := Try(func() {
		s = build()
		b.checkSorts()
	})
	if err != nil {
		for _, added := range b.added {
			delete(b.th.sorts, added.symbol)
		}
	}
	Must(err)
	return s
}

// checkSorts refuses the sorts that SMT would model wrongly: a datatype with no finite value, since an
// SMT sort is never empty, and a datatype that holds a function of or to itself.
func (b *sortBuilder) checkSorts() {
	for _, s := range b.added {
		require(s.Kind != FunSort || !s.Recursive(), ErrUnsupported, "a datatype recurses through a function")
	}
	empty := slices.DeleteFunc(slices.Clone(b.added), func(s *Sort) bool { return s.Kind == FunSort })
	for len(empty) > 0 {
		isEmpty := func(s *Sort) bool { b.th.Step(); return slices.Contains(empty, s) }
		buildable := func(c *Ctor) bool { return !slices.ContainsFunc(c.Fields, isEmpty) }
		rest := slices.DeleteFunc(slices.Clone(empty), func(s *Sort) bool { return slices.ContainsFunc(s.Ctors, buildable) })
		require(len(rest) < len(empty), ErrUnsupported, "a datatype has no finite value")
		empty = rest
	}
}

func (b *sortBuilder) resolve(t core.Type, args []*Sort, self core.Hash) *Sort {
	b.th.Step()
	parts := Map(core.TypeParts(t), func(part core.Type) *Sort { return b.resolve(part, args, self) })
	switch t := t.(type) {
	case core.TypeVar:
		return args[t]
	case *core.FunType:
		return b.intern(&Sort{Kind: FunSort, Args: parts})
	case *core.RecordType:
		return b.intern(&Sort{Kind: RecordSort, Names: t.Names, Args: parts})
	case *core.DataType:
		return b.intern(&Sort{Kind: DataSort, Hash: t.Hash, Args: parts})
	case *core.RecType:
		return b.intern(&Sort{Kind: DataSort, Hash: self, Args: parts})
	}
	switch t {
	case core.Int:
		return b.th.Int
	case core.Bool:
		return b.th.Bool
	case core.Rat:
		return b.th.Rat
	}
	return b.th.Float
}

func (b *sortBuilder) intern(s *Sort) *Sort {
	symbols := Map(s.Args, func(arg *Sort) string { return arg.symbol })
	digest := sha256.Sum256(fmt.Appendf(nil, "%d %d %s %q %q", s.Kind, s.Index, s.Hash, s.Names, symbols))
	s.symbol = fmt.Sprintf("s%x", digest[:24])
	if known, ok := b.th.sorts[s.symbol]; ok {
		return known
	}
	require(len(b.th.sorts) < maxSorts, ErrLimit, "too many types")
	s.id = b.th.newID()
	b.th.sorts[s.symbol], b.added = s, append(b.added, s)
	switch s.Kind {
	case RecordSort:
		s.Ctors = []*Ctor{{Sort: s, Fields: s.Args}}
	case DataSort:
		data, err := core.Load[*core.Data](b.th.src, s.Hash)
		Must(err)
		require(data.TypeVars == len(s.Args), ErrUnsupported, "wrong number of type arguments")
		for i, fields := range data.Ctors {
			s.Ctors = append(s.Ctors, &Ctor{s, i, Map(fields, func(t core.Type) *Sort { return b.resolve(t, s.Args, s.Hash) })})
		}
	}
	return s
}

// DataSort returns the sort of a datatype at these type arguments.
func (th *Theory) DataSort(h core.Hash, args []*Sort) *Sort {
	return th.Sort(&core.DataType{Hash: h, Args: core.OwnTypeVars(len(args))}, args)
}

// RecordSort returns the sort of records with these fields.
func (th *Theory) RecordSort(names []string, fields []*Sort) *Sort {
	return th.Sort(&core.RecordType{Names: names, Types: core.OwnTypeVars(len(names))}, fields)
}

// FunSort returns the sort of functions between these sorts.
func (th *Theory) FunSort(from, to *Sort) *Sort {
	return th.Sort(&core.FunType{From: core.TypeVar(0), To: core.TypeVar(1)}, []*Sort{from, to})
}
