package eval

import (
	"fmt"
	"strconv"
	"strings"

	"oath/policy/plaintext"
	"oath/store/lang/core"
	"oath/store/lang/syntax"
)

// maxText bounds a printed value, which sharing can make exponentially long.
const maxText = 1 << 20

// printer collects text up to maxText bytes.
type printer struct {
	out    strings.Builder
	label  core.Labeler
	labels map[core.Hash]core.Label
}

func newPrinter(label core.Labeler) *printer {
	return &printer{label: label, labels: map[core.Hash]core.Label{}}
}

func (p *printer) full() bool { return p.out.Len() > maxText }

func (p *printer) write(parts ...string) {
	for _, part := range parts {
		if !p.full() {
			p.out.WriteString(part)
		}
	}
}

func (p *printer) text() string {
	if p.full() {
		return p.out.String() + "…"
	}
	return p.out.String()
}

func (p *printer) labelOf(h core.Hash) core.Label {
	label, ok := p.labels[h]
	if !ok && p.label != nil {
		label = p.label(h)
		p.labels[h] = label
	}
	return label
}

func (p *printer) ctorName(data core.Hash, index int) string {
	if names := p.labelOf(data).Ctors; index < len(names) {
		return plaintext.Line(names[index])
	}
	return fmt.Sprintf("#%s.%d", data.Short(), index)
}

// Format prints v in the standard form of counterexamples. Text beyond a
// mebibyte is cut off, with an ellipsis. The label may be nil.
func Format(v Value, label core.Labeler) string {
	p := newPrinter(label)
	p.value(v)
	return p.text()
}

// Literal prints v, which has the type t, as a person would write it where that
// type is expected: "hi", (list 1 2), (fn [(x Int)] x). A value that has no source
// is printed as Format does.
func Literal(v Value, t core.Type, src core.Source, label core.Labeler) string {
	var text string
	term, err := Term(v, t, src)
	if err == nil {
		text, err = syntax.Literal(term, src, label, maxText)
	}
	if err != nil {
		return Format(v, label)
	}
	return text
}

func (p *printer) value(v Value) {
	// Looping on the last field, and not recursing, keeps a long list off the Go stack.
	open := 0
	for ; v.Kind() == KindData && len(v.p.fields) > 0 && !p.full(); open++ {
		p.write("(", p.ctorName(v.p.class.(*dataClass).hash, v.Ctor()), " ")
		last := len(v.p.fields) - 1
		for _, field := range v.p.fields[:last] {
			p.value(field)
			p.write(" ")
		}
		v = v.p.fields[last]
	}
	if !p.full() {
		p.atom(v)
		p.write(strings.Repeat(")", open))
	}
}

func (p *printer) atom(v Value) {
	switch fields := v.Fields(); v.Kind() {
	case KindInt:
		p.write(v.Int().String())
	case KindBool:
		p.write(strconv.FormatBool(v.Bool()))
	case KindRat:
		p.write(v.Rat().RatString())
	case KindFloat:
		p.write(formatFloat(v.Float()))
	case KindData:
		p.write(p.ctorName(v.p.class.(*dataClass).hash, v.Ctor()))
	case KindRecord:
		p.write("{")
		for i, name := range v.p.class.(*recordClass).names {
			p.write(separator(i), plaintext.Line(name.Value()), " ")
			p.value(fields[i])
		}
		p.write("}")
	case KindClosure:
		p.write("<fn>")
	case KindIdentity:
		p.write("<fn x. x>")
	case KindAffine:
		p.write(fmt.Sprintf("<fn x. %d*x + %d>", fields[0].n, fields[1].n))
	case KindTable:
		p.table(fields)
	}
}

func (p *printer) table(fields []Value) {
	last := len(fields) - 1
	if last == 0 {
		p.write("<fn _. ")
	} else {
		p.write("<fn {")
		for i := 0; i < last; i += 2 {
			p.write(separator(i))
			p.value(fields[i])
			p.write("→")
			p.value(fields[i+1])
		}
		p.write("} else ")
	}
	p.value(fields[last])
	p.write(">")
}

// separator returns what goes before item i of a sequence.
func separator(i int) string {
	if i == 0 {
		return ""
	}
	return " "
}

func formatFloat(f float64) string {
	return strings.ToLower(strings.TrimPrefix(strconv.FormatFloat(f, 'g', -1, 64), "+")) + "f"
}
