package syntax

import (
	"errors"
	"strings"

	"oath/store/lang/core"
)

// Literal writes a closed term on one line, for a context that gives its type. It uses the names from
// label without checking what they mean now. It fails if t is too deep to be source, or if the text
// would be much longer than limit bytes, as it can be when t shares parts.
func Literal(t core.Term, src core.Source, label core.Labeler, limit int) (_ string, err error) {
	defer catch(&err)
	p := Printer{Label: label}
	w := p.writer(p.view(), plainNames)
	names, written := src.(*Names)
	if !written {
		names = NamesOf(src)
	}
	w.level, w.view.names = plainNames, names
	w.open(nil, nil, nil)
	core.Walk(t, func(t core.Term) {
		switch t := t.(type) {
		case *core.Record:
			limit -= len(strings.Join(t.Names, " "))
		case *core.Lam:
			limit -= len(w.typ(t.Param).word)
		}
		if limit -= 1 + 3*literalBytes(t); limit < 0 {
			panic(failure{errors.New("the value is too long to write down")})
		}
	})
	var line strings.Builder
	w.term(t, true).write(&line)
	return line.String(), nil
}
