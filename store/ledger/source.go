package ledger

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"oath/store/lang/core"
)

// Source is a definition as people read it. Pins say what each name in Text
// meant when it was submitted, so Text keeps its meaning after names move.
type Source struct {
	Pins []Pin
	Text string
}

// Pin fixes the meaning of one name.
type Pin struct {
	Name  string
	Hash  core.Hash
	Ctors []string
}

// Equal reports whether s and other have the same text and pins.
func (s Source) Equal(other Source) bool {
	return s.Text == other.Text && slices.EqualFunc(s.Pins, other.Pins, func(a, b Pin) bool {
		return a.Name == b.Name && a.Hash == b.Hash && slices.Equal(a.Ctors, b.Ctors)
	})
}

// encode writes a header of comments, a blank line and the text. A revision of
// 0 stands for source that holds no name.
func (s Source) encode(e *Entry, revision uint64) []byte {
	out := fmt.Appendf(nil, "; name %s\n; hash %s\n; entry %d\n", e.Name, e.Object, e.Seq)
	if revision > 0 {
		out = fmt.Appendf(out, "; revision %d\n", revision)
	}
	for _, pin := range s.Pins {
		words := append([]string{"; uses", pin.Name, pin.Hash.String()}, pin.Ctors...)
		out = append(append(out, strings.Join(words, " ")...), '\n')
	}
	return fmt.Appendf(out, "\n%s\n", s.Text)
}

// source reads a source file and the number of the entry that wrote it, which
// is 0 if there is no such file.
func (s State) source(path string) (src Source, seq uint64, err error) {
	data, err := s.file(path)
	if data == nil {
		return src, 0, err
	}
	header, text, _ := strings.Cut(string(data), "\n\n")
	src.Text = strings.TrimSuffix(text, "\n")
	for line := range strings.SplitSeq(header, "\n") {
		switch words := strings.Split(line, " "); {
		case len(words) == 3 && words[1] == "entry":
			seq, err = strconv.ParseUint(words[2], 10, 64)
		case len(words) >= 4 && words[1] == "uses":
			pin := Pin{Name: words[2], Ctors: words[4:]}
			pin.Hash, err = core.ParseHash(words[3])
			src.Pins = append(src.Pins, pin)
		}
		if err != nil {
			return src, 0, fmt.Errorf("%s is damaged: %w", path, err)
		}
	}
	return src, seq, nil
}

// BoundSource returns the source of a name's binding.
func (s State) BoundSource(name string) (Source, error) {
	src, seq, err := s.source(nameSourcePath(name))
	if seq == 0 && err == nil {
		err = fmt.Errorf("%s is missing or damaged", nameSourcePath(name))
	}
	return src, err
}

// SubmittedSource returns the source that e wrote. s is the state just after e.
func (s State) SubmittedSource(e *Entry) (Source, error) {
	for _, path := range []string{nameSourcePath(e.Name), objectSourcePath(e.Object)} {
		if src, seq, err := s.source(path); err != nil || seq == e.Seq {
			return src, err
		}
	}
	return Source{}, fmt.Errorf("entry %d holds no readable source", e.Seq)
}
