package boundary

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"unicode/utf8"

	"oath/policy/plaintext"
	"oath/store/internal/check"
	"oath/store/internal/defs"
	"oath/store/internal/eval"
	"oath/store/lang/core"
)

// Kind says how the values of a type are converted.
type Kind uint8

// The kinds. Any is a type variable.
const (
	Int Kind = iota
	Bool
	Rat
	Float
	Str
	List
	Record
	Data
	Func
	Any
)

// Shape is a type, as far as converting its values needs to know.
type Shape struct {
	Kind Kind
	// Name is that of the type, for errors.
	Name string
	// Hash is that of a datatype.
	Hash core.Hash
	// Names are the fields of a record, or the constructors of a datatype.
	Names []string
	// Parts are the types of a record's fields, a datatype's arguments, or a function's two sides.
	Parts []*Shape
	forms []eval.Form
	// fields are worked out on demand, as a datatype may hold itself at ever larger types.
	fields func() [][]*Shape
	// structs caches how the fields match those of each Go struct that has been used.
	structs atomic.Pointer[[]structPlaces]
}

// Fields returns the types in one constructor of a datatype.
func (s *Shape) Fields(ctor int) []*Shape { return s.fields()[ctor] }

// shapes makes each Shape of one signature once.
type shapes struct {
	text   *defs.Text
	data   map[core.Hash]*core.Data
	labels map[core.Hash]core.Label
	err    error
	mu     sync.Mutex
	known  map[string]*Shape
}

var baseShapes = map[core.Base]*Shape{
	core.Int: {Kind: Int, Name: "Int"}, core.Bool: {Kind: Bool, Name: "Bool"},
	core.Rat: {Kind: Rat, Name: "Rat"}, core.Float: {Kind: Float, Name: "Float"},
}

var anyShape = &Shape{Kind: Any, Name: "a type variable"}

// newShapes loads every datatype that the signature reaches, so that no call reads the store.
func newShapes(text *defs.Text) *shapes {
	all := &shapes{text: text, data: map[core.Hash]*core.Data{}, labels: map[core.Hash]core.Label{}, known: map[string]*Shape{}}
	for queue := core.TypeDeps(text.WrittenFunc().Type); len(queue) > 0 && all.err == nil; queue = queue[1:] {
		if id := queue[0]; all.data[id] == nil {
			if all.data[id], all.err = core.Load[*core.Data](text.Names, id); all.err == nil {
				all.labels[id], queue = text.Label(id), append(queue, core.Deps(all.data[id])...)
			}
		}
	}
	return all
}

func (all *shapes) of(t core.Type) *Shape {
	if all.err != nil {
		return nil
	}
	return all.within(t, core.Hash{}, nil)
}

// within returns the Shape of t, as a field of the datatype self with these arguments if there is one.
func (all *shapes) within(t core.Type, self core.Hash, args []*Shape) *Shape {
	var parts []*Shape
	for _, part := range core.TypeParts(t) {
		parts = append(parts, all.within(part, self, args))
	}
	switch t := t.(type) {
	case core.Base:
		return baseShapes[t]
	case core.TypeVar:
		if self.IsZero() {
			return anyShape
		}
		return args[t]
	case *core.RecordType:
		return &Shape{Kind: Record, Name: "a record", Names: t.Names, Parts: parts, forms: []eval.Form{eval.RecordForm(t.Names)}}
	case *core.DataType:
		return all.datatype(t.Hash, parts)
	case *core.RecType:
		return all.datatype(self, parts)
	}
	return &Shape{Kind: Func, Name: "a function", Parts: parts}
}

func (all *shapes) datatype(id core.Hash, args []*Shape) *Shape {
	key := id.String()
	for _, arg := range args {
		key += fmt.Sprintf("%p", arg)
	}
	all.mu.Lock()
	defer all.mu.Unlock()
	if s := all.known[key]; s != nil {
		return s
	}
	data, label := all.data[id], all.labels[id]
	s := &Shape{Kind: Data, Name: label.Name, Hash: all.text.Names.Hash(id), Names: slices.Clone(label.Ctors), Parts: args}
	for i := range data.Ctors {
		if s.forms = append(s.forms, eval.CtorForm(s.Hash, i)); i >= len(s.Names) {
			s.Names = append(s.Names, fmt.Sprint("C", i))
		}
	}
	// A datatype of the same shape with other constructors is not a string or a list.
	if s.Hash == check.Str() && slices.Equal(s.Names, []string{"SNil", "SCons"}) {
		s.Kind = Str
	} else if s.Hash == check.Bytes().Hash && slices.Equal(s.Names, []string{"Nil", "Cons"}) {
		s.Kind = List
	}
	s.fields = sync.OnceValue(func() [][]*Shape {
		fields := make([][]*Shape, len(data.Ctors))
		for i, types := range data.Ctors {
			for _, t := range types {
				fields[i] = append(fields[i], all.within(t, id, args))
			}
		}
		return fields
	})
	all.known[key] = s
	return s
}

// find returns the place of a field or a constructor.
func (s *Shape) find(name string) (int, error) {
	var i int
	var found bool
	if s.Kind == Record {
		i, found = slices.BinarySearch(s.Names, name)
	} else {
		i = slices.Index(s.Names, name)
		found = i >= 0
	}
	if found {
		return i, nil
	}
	what := "the record has no field"
	if s.Kind != Record {
		what = s.Name + " has no constructor"
	}
	if near := plaintext.Nearest(name, s.Names); near != "" {
		return 0, fmt.Errorf("%s %.80q; did you mean %q?", what, name, near)
	}
	return 0, fmt.Errorf("%s %.80q; it has %.200s", what, name, strings.Join(s.Names, ", "))
}

func (s *Shape) errFieldCount(ctor int) error {
	return fmt.Errorf("the number of fields in %s must be %d", s.Names[ctor], len(s.Fields(ctor)))
}

// chain builds a list or a string from its start.
type chain struct {
	runner *eval.Runner
	shape  *Shape
	first  eval.Value
	last   []eval.Value
}

func (c *chain) add(item eval.Value) {
	cell, fields := c.runner.Build(c.shape.forms[1], 2)
	fields[0] = item
	c.link(cell)
	c.last = fields
}

func (c *chain) link(cell eval.Value) {
	if c.last == nil {
		c.first = cell
	} else {
		c.last[1] = cell
	}
}

func (c *chain) end() eval.Value {
	c.link(c.shape.forms[0].With())
	return c.first
}

// minPacked is the length in bytes from which a string is not built cell by cell.
const minPacked = 1 << 12

var errNotUTF8 = errors.New("the string is not UTF-8")

func (s *Shape) fromString(r *eval.Runner, text string) (eval.Value, error) {
	if v, ok := r.ASCII(s.forms[0], s.forms[1], text); ok {
		return v, nil
	}
	switch {
	case !utf8.ValidString(text):
		return eval.Value{}, errNotUTF8
	case len(text) > MaxJSONBytes:
		return eval.Value{}, errTooLarge
	case len(text) >= minPacked:
		return eval.Packed(s.forms[0], s.forms[1], []rune(text)), r.Err()
	}
	cells := chain{runner: r, shape: s}
	for _, code := range text {
		cells.add(eval.Int(int64(code)))
	}
	return cells.end(), nil
}

// appendString appends a Str as UTF-8.
func appendString(text []byte, v eval.Value) ([]byte, error) {
	for i := 0; v.Ctor() == 1; i++ {
		var first eval.Value
		first, v = v.Split()
		code, small := first.Int64()
		if !small || code != int64(rune(code)) || !utf8.ValidRune(rune(code)) {
			return nil, atIndex(i, fmt.Errorf("%.40s is not a Unicode character, so no string can hold it", first.Int().String()))
		}
		text = utf8.AppendRune(text, rune(code))
	}
	return text, nil
}

// checkEvery is how many values are converted between two checks of the context.
const checkEvery = 1<<12 - 1

// conversion is the state of one call's conversions.
type conversion struct {
	runner *eval.Runner
	values int
}

// step counts one converted value, and checks the limits. A result that shares parts can be small in
// memory and huge once it is written out.
func (c *conversion) step(depth int) error {
	if depth > maxNesting {
		return errNesting
	}
	if c.values++; c.values%checkEvery != 0 {
		return nil
	}
	if c.values > maxValues {
		return errTooLarge
	}
	return c.runner.Err()
}

const maxValues = 1 << 27

var errTooLarge = errors.New("the arguments and the result are past the limit of 134,217,728 values or 1 GiB")
