package syntax_test

import (
	"reflect"
	"strings"

	"oath/gitjournal/plaintext"
	"oath/store/lang/core"
	"oath/store/lang/syntax"
)

// failer is what testing and rapid have in common.
type failer interface {
	Helper()
	Fatalf(format string, args ...any)
}

// reread elaborates the one definition in text, which must have the hash want.
func reread(t failer, scope syntax.Scope, text string, spec bool, want core.Hash) *syntax.Definition {
	t.Helper()
	submission, err := syntax.Read("printed.oath", text)
	if err != nil {
		t.Fatalf("%v\nin\n%s", err, text)
	}
	next := submission.Next
	if spec {
		next = submission.NextSpec
	}
	d, err := next(scope)
	if err != nil || d.Hash != want {
		t.Fatalf("got error %v, or a hash other than %s, for\n%s", err, want.Short(), text)
	}
	return d
}

// printed checks the Printer's promises for one definition, and for its spec.
func printed(t failer, p syntax.Printer, def core.Def, naming syntax.Naming) string {
	t.Helper()
	text, err := p.Def(def, naming)
	if err != nil {
		t.Fatalf("%v", err)
	}
	if strings.ContainsFunc(strings.ReplaceAll(text, "\n", ""), plaintext.Hidden) {
		t.Fatalf("a hidden character is printed in %q", text)
	}
	reread(t, p.Scope, text, false, core.HashOf(def))
	if f, ok := def.(*core.Func); ok {
		spec, err := p.Spec(f, naming)
		if err != nil {
			t.Fatalf("%v", err)
		}
		reread(t, p.Scope, spec, true, core.HashOf(f.Spec()))
	}
	return text
}

// roundTrip checks that d's own text means the same under its Uses alone, and
// returns d as the Printer writes it.
func roundTrip(t failer, m *syntax.Memory, d *syntax.Definition) string {
	t.Helper()
	again := reread(t, syntax.Pinned(m, d.Uses), d.Text, false, d.Hash)
	if again.Line = d.Line; !reflect.DeepEqual(again.Naming, d.Naming) || !reflect.DeepEqual(again.Uses, d.Uses) ||
		!reflect.DeepEqual(again.Types, d.Types) || again.Text != d.Text {
		t.Fatalf("pinned, it is\n%+v\nand not\n%+v", again, d)
	}
	return printed(t, syntax.Printer{Scope: m, Label: m.Label, Uses: d.Uses}, d.Def, d.Naming)
}
