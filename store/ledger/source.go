package ledger

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"oath/store/lang/core"
	"oath/store/lang/syntax"
)

// Source is a definition as people read it. Pins say what each name in Text
// meant when it was submitted, so Text keeps its meaning after names move.
type Source struct {
	Pins []Pin
	Text string
	// Syntax is the version that Text is read under, which is its entry's schema.
	Syntax syntax.Version
	// Seq is the entry that wrote it, once one has.
	Seq uint64
}

// Pin records what one name meant in a source. Since syntax 2, Name may also have the form NAME#HASH.
type Pin struct {
	Name  string
	Hash  core.Hash
	Ctors []string
	// Datatypes are as in a syntax.Binding. Source of syntax 1 does not have them.
	Datatypes syntax.Datatypes
}

// Equal reports whether s and other have the same syntax, text and pins.
func (s Source) Equal(other Source) bool {
	return s.Syntax == other.Syntax && s.Text == other.Text && slices.EqualFunc(s.Pins, other.Pins, func(a, b Pin) bool {
		return a.Name == b.Name && a.Hash == b.Hash && slices.Equal(a.Ctors, b.Ctors) && a.Datatypes.Equal(b.Datatypes)
	})
}

// encode writes a header of comments, a blank line and the text. A revision of
// 0 stands for source that holds no name.
func (s Source) encode(e *Entry, revision uint64) []byte {
	out := fmt.Appendf(nil, "; name %s\n; hash %s\n; entry %d\n", e.Name, e.Object, e.Seq)
	if revision > 0 {
		out = fmt.Appendf(out, "; revision %d\n", revision)
	}
	line := func(kind, name string, h core.Hash, ctors []string, rows []int) {
		out = append(out, strings.Join(append([]string{";", kind, name, h.String()}, ctors...), " ")...)
		if len(rows) > 0 {
			out = fmt.Appendf(out, " %v", rows)
		}
		out = append(out, '\n')
	}
	var all syntax.Datatypes
	if e.Schema >= 2 {
		out = fmt.Appendf(out, "; syntax %d\n", syntax.Version2)
		for _, pin := range s.Pins {
			all = append(all, pin.Datatypes...)
		}
	}
	table := all.Table()
	for _, row := range table.Rows {
		line("datatype", row.Name, row.Hash, row.Ctors, row.Fields)
	}
	for _, pin := range s.Pins {
		count := min(len(pin.Datatypes), len(table.Places))
		line("uses", pin.Name, pin.Hash, pin.Ctors, table.Places[:count])
		table.Places = table.Places[count:]
	}
	return fmt.Appendf(out, "\n%s\n", s.Text)
}

// source reads a source file. Its Seq is 0 if there is no such file.
func (s State) source(path string) (src Source, err error) {
	data, err := s.file(path)
	if data == nil {
		return src, err
	}
	header, text, _ := strings.Cut(string(data), "\n\n")
	src.Text, src.Syntax = strings.TrimSuffix(text, "\n"), syntax.Version1
	var rows syntax.Datatypes
	for line := range strings.SplitSeq(header, "\n") {
		var pin Pin
		line, numbers, _ := strings.Cut(line, " [")
		switch words := strings.Split(line, " "); {
		case len(words) == 3 && words[1] == "entry":
			src.Seq, err = strconv.ParseUint(words[2], 10, 64)
		case len(words) == 3 && words[1] == "syntax":
			_, err = fmt.Sscan(words[2], &src.Syntax)
		case len(words) >= 4 && words[1] == "datatype":
			pin, err = parsePin(words[2:], numbers, rows)
			rows = append(rows, syntax.NewDatatype(pin.Name, pin.Hash, pin.Ctors, pin.Datatypes))
		case len(words) >= 4 && words[1] == "uses":
			pin, err = parsePin(words[2:], numbers, rows)
			src.Pins = append(src.Pins, pin)
		}
		if err != nil {
			return Source{}, fmt.Errorf("%s is damaged: %w", path, err)
		}
	}
	return src, nil
}

// parsePin reads a name, a hash and constructors, and the numbers of some rows.
func parsePin(words []string, numbers string, rows syntax.Datatypes) (pin Pin, err error) {
	pin = Pin{Name: words[0], Ctors: words[2:]}
	for number := range strings.FieldsSeq(strings.TrimSuffix(numbers, "]")) {
		row, err := strconv.Atoi(number)
		if err != nil || row < 0 || row >= len(rows) {
			return pin, fmt.Errorf("%.20q is not the number of a datatype above", number)
		}
		pin.Datatypes = append(pin.Datatypes, rows[row])
	}
	pin.Hash, err = core.ParseHash(words[1])
	return pin, err
}

// BoundSource returns the source of a name's binding.
func (s State) BoundSource(name string) (Source, error) {
	src, err := s.source(nameSourcePath(name))
	if src.Seq == 0 && err == nil {
		err = fmt.Errorf("%s is missing or damaged", nameSourcePath(name))
	}
	return src, err
}

// SubmittedSource returns the source that e wrote. s is the state just after e.
func (s State) SubmittedSource(e *Entry) (Source, error) {
	for _, path := range []string{nameSourcePath(e.Name), objectSourcePath(e.Object)} {
		if src, err := s.source(path); err != nil || src.Seq == e.Seq {
			return src, err
		}
	}
	return Source{}, fmt.Errorf("entry %d holds no readable source", e.Seq)
}
