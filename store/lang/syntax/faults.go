package syntax

import (
	"cmp"
	"context"
	"errors"
	"slices"
)

const (
	// MaxFaults bounds the faults that are reported for one text.
	MaxFaults = 20
	// maxRetries bounds how often forms are elaborated again with a part left out.
	maxRetries = 10 * MaxFaults
)

// Faults returns first, which is the error of the last Next, and the other mistakes from that form to
// the end of the text, in order. The submission cannot be used afterwards. If the Scope fails or ctx
// ends, Faults returns that error with the mistakes that it has found so far.
//
// It avoids errors that only follow from an earlier one. A defn is tried again without the body or the
// property that failed, and later forms are checked against its signature. If even the signature is
// wrong, the parts that use its name are skipped.
func (s *Submission) Faults(ctx context.Context, first *Error, spec bool) ([]*Error, error) {
	s.view.broken = map[string]bool{}
	r := recovery{Submission: s, proposes: spec, faults: []*Error{first}}
	err := r.form()
	for err == nil && ctx.Err() == nil && len(s.rest) > 0 && len(r.faults) < MaxFaults {
		s.last, s.rest = s.rest[0], s.rest[1:]
		err = r.form()
	}
	s.rest = nil
	slices.SortStableFunc(r.faults, func(a, b *Error) int { return cmp.Or(a.Line-b.Line, a.Column-b.Column) })
	return r.faults, cmp.Or(err, ctx.Err())
}

type recovery struct {
	*Submission
	proposes bool
	faults   []*Error
	retries  int
}

// followOnError is the failure of a part that uses a definition whose own mistake is already reported.
type followOnError struct{ pos int }

func (followOnError) Error() string { return "this uses a definition that has a fault" }

// A hole is a use of a definition that has a mistake, and so has no type.
type hole struct{ place }

func (e *elaborator) requireNotBroken(n *node) {
	if e.view.broken[n.Text] {
		panic(failure{followOnError{n.Pos}})
	}
}

// requireNoBrokenType stops a form before its types are checked, if one of them only stands in for a broken one.
func (e *elaborator) requireNoBrokenType() {
	if e.brokenType != nil {
		panic(failure{followOnError{e.brokenType.Pos}})
	}
}

// failUnknown reports a word that has no meaning. what is "name" or "type".
func (e *elaborator) failUnknown(word *node, what, hint string) {
	fault := e.in.errorAt(word.Pos, hint, "unknown "+what+" "+word.Text)
	if why := e.view.unbound(word.Text); why != "" {
		fault = e.in.errorAt(word.Pos, why, word.Text+" is not bound")
	}
	fault.Name, fault.unknown = e.name, word.Text
	panic(failure{fault})
}

// defnHeader counts the parts of a defn before its body and its clauses.
const defnHeader = 5

// form notes the faults of the last form. Its error is the Scope's.
func (r *recovery) form() error {
	tree, spec := r.parse(r.last), r.proposes
	declared := declaredNames(tree)
	for _, name := range declared {
		delete(r.view.broken, name)
	}
	var ignored []string
	defer func() {
		for _, name := range ignored {
			delete(r.view.broken, name)
		}
	}()
	for {
		err := r.attempt(tree, spec)
		pos, unknown := 0, ""
		if fault, is := errors.AsType[*Error](err); is {
			pos, unknown = fault.pos, fault.unknown
			r.note(fault)
		} else if silent, is := errors.AsType[followOnError](err); is {
			pos = silent.pos
		} else {
			return err
		}
		part := slices.IndexFunc(tree.Kids, func(n *node) bool { return n.Pos <= pos && pos < n.End })
		switch r.retries++; {
		case r.retries <= maxRetries && unknown != "" && !r.view.broken[unknown]:
			r.view.broken[unknown], ignored = true, append(ignored, unknown)
		case r.retries > maxRetries || r.last.keyword != "defn" || len(tree.Kids) <= defnHeader || 0 <= part && part < defnHeader:
			for _, name := range declared {
				r.view.broken[name] = true
			}
			ignored = slices.DeleteFunc(ignored, func(name string) bool { return slices.Contains(declared, name) })
			return nil
		case part < 0:
			tree.Kids, spec = tree.Kids[:defnHeader], true
		case part == bodyIndex(tree) && !spec:
			// What is not a property may be the rest of a body whose brackets are wrong.
			tree.Kids, spec = append(tree.Kids[:part], slices.DeleteFunc(tree.Kids[part+1:], func(n *node) bool { return !isSpecPart(n) })...), true
		default:
			tree.Kids = slices.Delete(tree.Kids, part, part+1)
		}
	}
}

func (r *recovery) attempt(tree *node, spec bool) (err error) {
	defer catch(&err)
	if d := r.elaborate(tree, spec); d != nil && spec && !r.proposes {
		r.view.bind(d)
	}
	return nil
}

func (r *recovery) note(fault *Error) {
	same := func(other *Error) bool { return other.Line == fault.Line && other.Column == fault.Column }
	if len(r.faults) < MaxFaults && !slices.ContainsFunc(r.faults, same) {
		r.faults = append(r.faults, fault)
	}
}

// declaredNames returns a form's name, and a datatype's constructors in both spellings.
func declaredNames(tree *node) []string {
	if len(tree.Kids) < 2 {
		return nil
	}
	names := []string{tree.Kids[1].Text}
	for _, ctor := range tree.Kids[2:] {
		if ctor.Headed() {
			ctor = ctor.Kids[0]
		}
		if tree.Kids[0].Text == "data" && ctor.IsName() {
			names = append(names, ctor.Text, names[0]+"."+ctor.Text)
		}
	}
	return names
}

// Fault returns an error that spans the form which the last Next returned.
func (s *Submission) Fault(name, message string) *Error {
	fault := s.errorAt(s.last.start, "", message)
	fault.Name = name
	return fault
}
