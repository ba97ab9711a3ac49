package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"oath/gitjournal"
	"oath/policy/principal"
	"oath/store/internal/history"
	"oath/store/internal/sourcefiles"
	"oath/store/lang/core"
	"oath/store/lang/syntax"
	"oath/store/ledger"
)

// A Folder is source that a team keeps in ordinary files, each a SourceFile. Its Seen records which
// version of each name the files were written from, so that a put cannot undo someone else's change.
type (
	Folder     = sourcefiles.Folder
	SourceFile = sourcefiles.File
	Seen       = sourcefiles.Seen
)

// Forms returns the forms of a source file that define a name.
func Forms(source string) []syntax.Outline { return sourcefiles.Forms(source) }

// TextDigest changes when a form, the comment above it or an alias that it uses is edited. It ignores layout.
func TextDigest(form syntax.Outline) core.Hash { return sourcefiles.TextDigest(form) }

// PlainSource is a bound definition as it is written to a folder.
type PlainSource struct {
	Name   string    `json:"name"`
	ID     core.Hash `json:"id"`
	Source string    `json:"source"`
	// Stale says that it pins an old version, while Source names the present one.
	Stale bool `json:"stale,omitzero"`
}

// Sources returns the bound definitions whose names match some patterns. Each is as its author wrote
// it, but refers to other definitions by name alone wherever that means the same.
func (v *View) Sources(ctx context.Context, patterns []string) (sources []PlainSource, err error) {
	held, err := v.holdersMatching(ctx, patterns, "bound name", anyRow)
	if err != nil {
		return nil, err
	}
	u := v.newUsage()
	for _, version := range held {
		text, err := v.defs.Read(version)
		if err != nil {
			return nil, err
		}
		stale, err := u.stalePins(text.Naming.Name)
		source, sourceErr := v.defs.Plain(text)
		if err := errors.Join(err, sourceErr); err != nil {
			return nil, err
		}
		sources = append(sources, PlainSource{text.Naming.Name, text.Binding().ID(), source, len(stale) > 0})
	}
	return sources, nil
}

// CheckHeads refuses a copy of a store that lacks one of a Folder's Heads. Its versions would pass for
// newer than the files, and an edit that only another copy has taken would be skipped or overwritten.
func (v *View) CheckHeads(heads []gitjournal.Checkpoint) error {
	for _, head := range heads {
		then, err := v.state.At(head.Seq)
		if _, missing := errors.AsType[*history.NotFoundError](err); missing || err == nil && then.After.Checkpoint() != head {
			return fmt.Errorf("this copy of the store lacks the entry %d that the folder's lock has seen, so it is behind or has forked; "+
				"bring it up to date, or delete the folder's oath-source.lock", head.Seq)
		} else if err != nil {
			return err
		}
	}
	return nil
}

// FolderReport says what became of a folder.
type FolderReport struct {
	Items []Report `json:"items"`
	// Unchanged counts the definitions that the store already has. Behind names those that were skipped
	// because the file was not edited, and the store has a newer version.
	Unchanged int      `json:"unchanged"`
	Behind    []string `json:"behind,omitempty"`
	// Reworded names those that were skipped because they differ only in comments or names of variables,
	// which only their authors may change.
	Reworded []string `json:"reworded,omitempty"`
	// Seen has the new entry of the folder's lock file for each name that now matches the store.
	Seen map[string]Seen `json:"seen,omitempty"`
}

// PutFolder puts the definitions of a folder that the store lacks, each after those
// that it uses. If one has a fault, or would replace a version that the folder has
// not seen, it reports those and records nothing.
func (s *Session) PutFolder(ctx context.Context, folder Folder, opts PutOptions) (*FolderReport, error) {
	p, err := s.newPipeline(opts)
	if err != nil {
		return nil, err
	}
	defer p.stage.Close()
	result, err := p.addFolder(ctx, folder)
	if err != nil || len(result.Items) > 0 {
		return result, err
	}
	result.Items, err = p.finishSource(ctx)
	for _, report := range result.Items {
		if seen := result.Seen[report.Name]; report.waits() {
			result.Seen[report.Name] = Seen{ID: p.held[report.Name].id, Pending: seen.ID, Text: seen.Text}
		}
		if report.moves() || report.waits() {
			delete(p.held, report.Name)
		}
	}
	for name := range p.held {
		delete(result.Seen, name)
	}
	return result, err
}

// heldVersion is what a name held when a folder was compared with it.
type heldVersion struct {
	id       core.Hash
	revision uint64
}

// addFolder adds a candidate for each definition that is new. The result has a report on each fault.
func (p *pipeline) addFolder(ctx context.Context, folder Folder) (*FolderReport, error) {
	if err := p.view.CheckHeads(folder.Heads); err != nil {
		return nil, err
	}
	forms, err := folder.Read(ctx, p.view.defs)
	if err != nil {
		return nil, err
	} else if len(forms) == 0 {
		return nil, errors.New("the files hold no definition")
	}
	result := &FolderReport{Seen: map[string]Seen{}}
	p.held = map[string]heldVersion{}
	for _, form := range forms {
		problem := ""
		switch {
		case form.Behind:
			result.Behind = append(result.Behind, form.Name)
		case form.Faults != nil:
			problem = rejectionOf(form.Faults, "").reason
		default:
			problem, err = p.addForm(form, folder.Seen[form.Name], result)
		}
		if err := cmp.Or(err, ctx.Err()); err != nil {
			return nil, err
		}
		if problem != "" {
			result.Items = append(result.Items, Report{Status: ledger.StatusRejected, Summary: Summary{Name: form.Name}, Error: problem, Errors: form.Faults,
				File: form.File.Name, Line: form.Line})
		}
	}
	return result, nil
}

// addForm returns why the form must not replace what its name holds, or "".
func (p *pipeline) addForm(form sourcefiles.Form, seen Seen, result *FolderReport) (conflict string, err error) {
	def := form.Def
	p.stage.Add(def.Hash, def.Def)
	name, err := p.view.state.Name(form.Name)
	if err != nil {
		return "", err
	}
	var held heldVersion
	if _, held.revision = name.Head(); name.Unbound != nil && form.File.Tracked && !seen.ID.IsZero() {
		conflict = fmt.Sprintf("%s:%d: %s is gone since the folder was written, as %s; take it out of the folder, or revert it",
			form.File.Name, form.Line, form.Name, name.Unbound)
	} else if name.Binding != nil {
		text, err := p.view.defs.ReadBinding(name)
		if err != nil {
			return "", err
		}
		held = heldVersion{text.Binding().ID(), name.Binding.Revision}
		plain, err := p.view.defs.Plain(text)
		if err != nil {
			return "", err
		}
		digest := lastFormDigest(plain)
		// An unedited form is skipped, so that it does not undo newer comments or names of variables.
		if own := TextDigest(form.Outline); held.id == def.Binding().ID() &&
			(own == digest || form.File.Tracked && own == seen.Text || own == lastFormDigest(text.Source.Text)) {
			result.Unchanged++
			result.Seen[form.Name] = Seen{ID: held.id, Text: own}
			return "", nil
		}
		if held.id == def.Binding().ID() && form.File.Tracked {
			// If the caller is not an author, the store keeps the old wording, so the lock file must not record the new one.
			bySpec, specErr := p.view.state.ActsFor(p.session.caller.Principal, name.Binding.Spec.By)
			byBody, bodyErr := p.view.state.ActsFor(p.session.caller.Principal, name.Binding.Body.By)
			if !bySpec && !byBody {
				result.Reworded = append(result.Reworded, form.Name)
				return "", errors.Join(specErr, bodyErr)
			}
		}
		// It is no conflict if the name moved only because its dependencies were updated: its text is the same.
		if form.File.Tracked && !seen.Has(held.id) && digest != seen.Text && held.id != def.Binding().ID() {
			conflict = fmt.Sprintf("%s:%d: %s has moved since the folder was written, in entry %d by %s; set your edit aside, get the name again, and merge the two",
				form.File.Name, form.Line, form.Name, name.Binding.Bound.Seq, name.Binding.Bound.By)
			if seen == (Seen{}) {
				conflict = fmt.Sprintf("%s:%d: %s holds another version, from entry %d by %s, which this folder has not seen; get the name and merge the two, or put the file alone to replace it",
					form.File.Name, form.Line, form.Name, name.Binding.Bound.Seq, name.Binding.Bound.By)
				if own, err := p.isCallersOwn(name.Binding); err != nil {
					return "", err
				} else if own || form.File.Put[form.Name] == name.Binding.Hash {
					conflict = ""
				}
			}
		}
	}
	c, err := p.view.asWritten(def)
	if err == nil {
		c.file, c.line, p.held[form.Name] = form.File.Name, form.Line, held
		result.Seen[form.Name] = Seen{ID: def.Binding().ID(), Text: TextDigest(form.Outline)}
		p.add(c)
	}
	return conflict, err
}

// isCallersOwn reports whether the caller has a name, and wrote and bound all of a version.
func (p *pipeline) isCallersOwn(b *ledger.Binding) (own bool, err error) {
	caller := p.session.caller.Principal
	for _, by := range []principal.Principal{b.Bound.By, b.Spec.By, b.Body.By} {
		if own, err = p.view.state.ActsFor(caller, by); !own || err != nil {
			return false, err
		}
	}
	return caller.Attributed(), nil
}

func lastFormDigest(source string) core.Hash {
	forms := Forms(source)
	return TextDigest(forms[len(forms)-1])
}

// checkHeld refuses a folder's definition if its name has moved since the folder was compared with the store.
func (p *pipeline) checkHeld(b *batch, name string) error {
	held, compared := p.held[name]
	if !compared || b.tx == nil {
		return nil
	}
	record, err := b.state.Name(name)
	if err != nil {
		return err
	}
	if _, revision := record.Head(); revision != held.revision {
		return fmt.Errorf("%s moved while the folder was being tested; put it again", name)
	}
	return nil
}
