package ops

// A client that holds a key signs an envelope for each definition that it sends.
// It signs only hashes that it has computed itself, from what its user gave it and
// from objects that it has checked. Which object a name means is the server's word.

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"oath/policy/plaintext"
	"oath/policy/principal"
	"oath/store"
	"oath/store/lang/core"
	"oath/store/lang/prelude"
	"oath/store/lang/syntax"
	"oath/store/ledger"
)

// maxHeads bounds the envelopes for one definition. It covers whatever becomes of
// two earlier versions of a name in one submission.
const maxHeads = 4

// sign adds the envelopes for some versions, in order. An earlier version of the
// same name may or may not bind, so a later one is signed for either case.
func (o *PutOptions) sign(scope *remoteScope, op principal.Op, versions ...store.Version) error {
	names := make([]string, len(versions))
	for i, version := range versions {
		names[i] = version.Name
	}
	if err := scope.fetch(names...); err != nil {
		return err
	}
	heads := map[string][]store.Head{} // where each name may stand by now, likeliest first
	for _, version := range versions {
		before, artifact := heads[version.Name], version.Hash.String()
		if before == nil {
			before = []store.Head{scope.names[version.Name].Head}
		}
		var moved []store.Head
		for _, head := range before {
			signed, err := principal.Sign(scope.backend.Signer,
				principal.Envelope{Op: op, Name: version.Name, Artifact: artifact, Parent: head.Parent, ParentRev: head.ParentRev})
			if err != nil {
				return err
			}
			envelope, signature := signed.Text()
			o.Envelopes = append(o.Envelopes, Signed{envelope, signature})
			// Even the same hash makes a new revision, if its datatypes have other names.
			if op == principal.OpPut {
				moved = append(moved, store.Head{Parent: artifact, ParentRev: head.ParentRev + 1})
			}
		}
		after := slices.Concat(moved, before)
		if before[0].Parent == artifact {
			after = slices.Concat(before, moved)
		}
		heads[version.Name] = after[:min(len(after), maxHeads)]
	}
	return nil
}

type nextForm func(*syntax.Submission, syntax.Scope) (*syntax.Definition, error)

// fetchWords looks up, in few calls, all that some sources may name.
func (s *remoteScope) fetchWords(sources ...string) error {
	words := []string{"List", "Nil", "Cons", "Str", "SNil", "SCons"}
	for _, source := range sources {
		for token := range syntax.Tokens(source) {
			if token.Kind == syntax.Name {
				words = append(words, token.Text)
			}
		}
	}
	return s.fetch(words...)
}

// elaborate returns the definitions of source up to its first fault, which it
// leaves for the server to report and journal.
func (s *remoteScope) elaborate(source string, next nextForm) (defs []*syntax.Definition, err error) {
	text, err := plaintext.Decode([]byte(source))
	if err != nil {
		return nil, err
	}
	if err := s.fetchWords(text); err != nil {
		return nil, err
	}
	forms, err := syntax.Read("", text)
	for err == nil {
		var def *syntax.Definition
		if def, err = next(forms, s); err == nil {
			defs = append(defs, def)
		}
	}
	if errors.Is(err, io.EOF) || errors.As(err, new(*syntax.Error)) {
		return defs, nil
	}
	return nil, err
}

func (o *PutOptions) signSource(scope *remoteScope, source string, next nextForm) error {
	defs, err := scope.elaborate(source, next)
	if err != nil {
		return err
	}
	versions := make([]store.Version, len(defs))
	for i, def := range defs {
		versions[i] = store.Version{Name: def.Naming.Name, Hash: def.Hash}
	}
	return o.sign(scope, principal.OpPut, versions...)
}

func signPut(ctx context.Context, b Backend, in *SourceInput) error {
	return in.signSource(newRemoteScope(ctx, b), in.Source, (*syntax.Submission).Next)
}

func signPrelude(ctx context.Context, b Backend, in *PutOptions) error {
	return in.signSource(newRemoteScope(ctx, b), prelude.Source, (*syntax.Submission).Next)
}

func signPropose(ctx context.Context, b Backend, in *SourceInput) error {
	scope := newRemoteScope(ctx, b)
	defs, err := scope.elaborate(in.Source, func(forms *syntax.Submission, scope syntax.Scope) (*syntax.Definition, error) {
		def, err := forms.NextSpec(scope)
		if err == nil {
			forms.Bind(def)
		}
		return def, err
	})
	if err != nil {
		return err
	}
	var datatypes, specs []store.Version
	for _, def := range defs {
		if version := (store.Version{Name: def.Naming.Name, Hash: def.Hash}); ledger.KindOf(def.Def) == ledger.Data {
			datatypes = append(datatypes, version)
		} else {
			specs = append(specs, version)
		}
	}
	return errors.Join(in.sign(scope, principal.OpPut, datatypes...), in.sign(scope, principal.OpPropose, specs...))
}

// dryRunReports returns the reports of a dry run, which say what the server would choose.
func dryRunReports[In any](ctx context.Context, b Backend, tool string, dryRun In) ([]store.Report, error) {
	var reports Reports
	err := b.Remote.Call(ctx, tool, dryRun, &reports)
	unmarkDryRun(reports)
	return reports.Items, err
}

func signImplement(ctx context.Context, b Backend, in *ImplementInput) error {
	dryRun := *in
	dryRun.DryRun, dryRun.Wait = true, false
	plan, err := dryRunReports(ctx, b, "implement", dryRun)
	if err != nil || len(plan) == 0 {
		return err
	}
	asked := strings.ToLower(strings.TrimPrefix(in.Proposal, "#"))
	if last := plan[len(plan)-1]; last.Status != ledger.StatusRejected &&
		!slices.ContainsFunc(plan, func(r store.Report) bool { return strings.HasPrefix(r.Attached.String(), asked) }) {
		return fmt.Errorf("the server would attach the properties of %s, not those of %s", last.Attached.Short(), in.Proposal)
	}
	remote := newRemoteScope(ctx, b)
	return in.signSource(remote, in.Source, func(forms *syntax.Submission, scope syntax.Scope) (*syntax.Definition, error) {
		if len(plan) == 0 || plan[0].Status == ledger.StatusRejected {
			return nil, io.EOF
		}
		step := plan[0]
		plan = plan[1:]
		def, err := forms.Next(scope)
		if err != nil || step.Attached.IsZero() {
			return def, err
		}
		if err = remote.attach(forms, def, step); err == nil {
			forms.Bind(def)
		}
		return def, err
	})
}

// attach gives a body the properties that the server has chosen for it. Which
// function fills a proposal is the server's word, like the hash that any name holds.
func (s *remoteScope) attach(forms *syntax.Submission, def *syntax.Definition, step store.Report) error {
	spec, err := core.Load[*core.Func](s, step.Attached)
	body, isFunc := def.Def.(*core.Func)
	if err != nil || !isFunc {
		return err
	}
	spec = syntax.Redirect(spec, func(h core.Hash) core.Hash {
		if i := slices.IndexFunc(step.Filled, func(m syntax.Move) bool { return m.From == h }); i >= 0 {
			return step.Filled[i].To
		}
		return h
	}).(*core.Func)
	whole, err := syntax.Attach(forms.Source(), body, spec)
	if err != nil {
		return err
	}
	def.Def, def.Hash = whole, core.HashOf(whole)
	return nil
}

// signRevert can check a version that is given by its hash. Which hash a revision had
// is the server's word, like the hash that any name holds.
func signRevert(ctx context.Context, b Backend, in *RevertInput) error {
	scope := newRemoteScope(ctx, b)
	if err := scope.fetch(in.Name); err != nil {
		return err
	}
	dryRun := *in
	dryRun.DryRun, dryRun.Wait = true, false
	reports, err := dryRunReports(ctx, b, "revert", dryRun)
	if err != nil || len(reports) == 0 {
		return cmp.Or(err, errors.New("the server did not say what it would revert to"))
	}
	plan := reports[0]
	asked, err := store.ParsePastVersion(in.Version, scope.names[in.Name].ParentRev)
	if err != nil {
		return err
	}
	if !strings.HasPrefix(plan.Hash.String(), asked.Prefix) {
		return fmt.Errorf("the server would move %s to %s, not to %s; nothing was signed", in.Name, plan.Hash.Short(), in.Version)
	}
	if _, err := scope.Def(plan.Hash); err != nil {
		return err
	}
	return in.sign(scope, principal.OpPut, store.Version{Name: in.Name, Hash: plan.Hash})
}

func signImport(ctx context.Context, b Backend, in *ImportInput) error {
	bundle, err := decode64("the bundle", in.Bundle)
	if err != nil {
		return err
	}
	versions, err := store.BundleVersions(bundle, in.As)
	if err != nil {
		return err
	}
	return in.sign(newRemoteScope(ctx, b), principal.OpPut, versions...)
}

// remoteScope is a server's names, fetched as they are needed. It serves one goroutine.
type remoteScope struct {
	ctx     context.Context
	backend Backend
	names   map[string]store.Meaning
	objects map[core.Hash][]byte
	checked core.Defs
}

func newRemoteScope(ctx context.Context, b Backend) *remoteScope {
	return &remoteScope{ctx, b, map[string]store.Meaning{}, map[core.Hash][]byte{}, core.Defs{}}
}

func (s *remoteScope) fetch(names ...string) error {
	missing := slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(names))), func(name string) bool {
		_, known := s.names[name]
		return known
	})
	for chunk := range slices.Chunk(missing, store.MaxLookups) {
		found, err := Lookup.Call(s.ctx, s.backend, LookupInput{chunk})
		if err != nil {
			return err
		}
		for _, name := range chunk {
			s.names[name] = store.Meaning{Head: store.Head{Parent: principal.None}}
		}
		for _, meaning := range found.Meanings {
			s.names[meaning.Name] = meaning
		}
		for _, object := range found.Objects {
			s.objects[sha256.Sum256(object)] = object
		}
	}
	return nil
}

func (s *remoteScope) Lookup(name string) (syntax.Binding, bool, error) {
	if err := s.fetch(name); err != nil || s.names[name].Binding == nil {
		return syntax.Binding{}, false, err
	}
	return *s.names[name].Binding, true, nil
}

func (s *remoteScope) Declaring(ctor string) ([]syntax.Binding, error) {
	err := s.fetch(ctor)
	return s.names[ctor].Declaring, err
}

func (s *remoteScope) Names() []string { return nil }

// Def believes an object only if it has the hash and passes the gate.
func (s *remoteScope) Def(h core.Hash) (core.Def, error) {
	if def := s.checked[h]; def != nil {
		return def, nil
	}
	if s.objects[h] == nil {
		found, err := Object.Call(s.ctx, s.backend, ObjectInput{"#" + h.String()})
		if err != nil {
			return nil, err
		}
		s.objects[sha256.Sum256(found.Def)] = found.Def
	}
	def, err := core.Decode(s.objects[h])
	if err == nil {
		err = syntax.Check(s, def)
	}
	if err != nil {
		return nil, fmt.Errorf("the server did not send the object %s: %w", h.Short(), err)
	}
	s.checked[h] = def
	return def, nil
}
