package store

import (
	"context"
	"fmt"
	"slices"

	"oath/gitjournal"
	"oath/policy/plaintext"
	"oath/policy/principal"
	"oath/store/internal/catalog"
	"oath/store/internal/defs"
	"oath/store/internal/history"
	"oath/store/internal/parallel"
	"oath/store/lang/core"
	"oath/store/ledger"
)

// NotFoundError says that a name, hash or entry does not exist.
type NotFoundError = history.NotFoundError

// View is the store as it stood after one entry. It is safe for concurrent use.
type View struct {
	store *Store
	state history.Snapshot
	defs  *defs.Reader
}

// View returns the store as it stands now.
func (s *Store) View() (*View, error) {
	tip, err := history.Tip(s.journal)
	if err != nil {
		return nil, err
	}
	return s.viewOf(tip), nil
}

func (s *Store) viewOf(state history.Snapshot) *View { return &View{s, state, s.defs.In(state)} }

// Checkpoint identifies the store and the view's last entry.
func (v *View) Checkpoint() gitjournal.Checkpoint { return v.state.Checkpoint() }

// RevokedAt returns the entry that revoked p's delegated token, or 0.
func (v *View) RevokedAt(p principal.Principal) (uint64, error) { return v.state.RevokedAt(p) }

// Names returns bound names to complete a word from. In a large store it may leave some out.
func (v *View) Names() []string { return v.defs.Names() }

// Version is an object under a name.
type Version struct {
	Name string    `json:"name"`
	Hash core.Hash `json:"hash"`
}

func versionOf(ver *history.Version) Version { return Version{ver.Name.Name, ver.Hash} }

// resolve finds what ref stands for: a bound name, NAME@REVISION, or a hash or a
// unique prefix of one.
func (v *View) resolve(ref string) (*history.Version, error) {
	name, err := v.state.Name(ref)
	if err != nil {
		return nil, err
	}
	return v.resolveName(name)
}

// resolveName is resolve for a caller that has looked the reference up as a name.
func (v *View) resolveName(name *ledger.Name) (*history.Version, error) {
	ver, err := v.state.Resolve(name)
	if ver == nil && err == nil {
		err = v.unbound(name)
	}
	return ver, err
}

// unbound explains why a name resolves to nothing.
func (v *View) unbound(name *ledger.Name) error {
	message := fmt.Sprintf("no definition is named %.140q", name.Name)
	switch {
	case len(name.Requests) > 0:
		message += fmt.Sprintf("; entry %d awaits approval", name.Requests[0].Seq)
	case name.Unbound != nil:
		message += "; " + name.Unbound.String()
	case name.Attempt.Seq != 0:
		message += fmt.Sprintf("; entry %d did not bind it, and its object can be read as %s", name.Attempt.Seq, name.Attempt.Hash.Short())
	case len(name.Proposals) > 0:
		message += "; it has a proposed spec that awaits `implement`"
	case ledger.HashPrefix(name.Name) != "" && !ledger.ReadsAsHash(name.Name):
		message += fmt.Sprintf("; for the start of a hash, write '#%s'", name.Name)
	default:
		if near := plaintext.Nearest(name.Name, v.Names()); near != "" {
			message += fmt.Sprintf("; did you mean %s?", near)
		}
	}
	return &NotFoundError{Message: message}
}

func errOnlyProposed(h core.Hash) error {
	return fmt.Errorf("%s is a proposed spec, and has no body yet", h.Short())
}

// holders returns the bound versions of the names whose row in the catalog matches. The catalog may be
// newer than the view, so it skips the names that the view does not have.
func (v *View) holders(ctx context.Context, matches func(*catalog.Row) bool) ([]*history.Version, error) {
	rows, err := v.store.catalog.Bound(ctx, v.state)
	if err != nil {
		return nil, err
	}
	rows = slices.DeleteFunc(rows, func(r *catalog.Row) bool { return !matches(r) })
	held := make([]*history.Version, len(rows))
	err = parallel.Each(ctx, rows, func(_ context.Context, i int, r *catalog.Row) error {
		name, err := v.state.Name(r.Name)
		if err == nil && name.Binding != nil {
			held[i], err = v.state.Held(name)
		}
		return err
	})
	return slices.DeleteFunc(held, func(ver *history.Version) bool { return ver == nil }), err
}
