package store

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"oath/store/internal/history"
	"oath/store/lang/core"
	"oath/store/ledger"
)

// maxReasonBytes bounds the reason of a waiver.
const maxReasonBytes = 2000

// Waive records that a surviving mutant, given by a prefix of its hash, should
// not count against a name. The mutant may be of the name's holder, or of the
// object that was last blocked from it.
func (s *Session) Waive(ctx context.Context, ref, mutant, reason string) (*Waiver, error) {
	view, err := s.writableView()
	if err != nil {
		return nil, err
	}
	if reason, err = cleanReason(reason); err != nil {
		return nil, err
	}
	stored, survivor, err := view.findSurvivor(ctx, ref, mutant)
	if err == nil {
		err = s.mayName(stored.Name.Name)
	}
	if err != nil {
		return nil, err
	}
	entry, err := s.write(ctx, ledger.Event{Verdicts: stored.Record.Verdicts,
		Entry: ledger.Entry{Kind: ledger.KindWaive, Name: stored.Name.Name, Object: stored.Hash, Other: survivor, Note: reason}})
	if err != nil {
		return nil, err
	}
	waiver := ledger.Waiver{Name: entry.Name, Mutant: survivor, Reason: reason, By: entry.By, Seq: entry.Seq, Guest: entry.Guest}
	if view, err = s.View(); err != nil {
		return nil, err
	}
	stored.Record.Waivers = []ledger.Waiver{waiver}
	counted, err := view.countedWaivers(stored.Version)
	return &Waiver{waiver, len(counted) > 0}, err
}

func (v *View) findSurvivor(ctx context.Context, ref, mutant string) (storedFunc, core.Hash, error) {
	prefix := ledger.HashPrefix(mutant)
	if prefix == "" {
		return storedFunc{}, core.Hash{}, fmt.Errorf("%.80q is not the start of a mutant's hash; mutate lists the survivors", mutant)
	}
	versions, err := v.waivable(ref)
	if err != nil {
		return storedFunc{}, core.Hash{}, err
	}
	for _, ver := range versions {
		if ver.Record.Verdicts == nil || len(ver.Record.Verdicts.Props) == 0 {
			continue
		}
		text, err := v.defs.Read(ver)
		if err == nil {
			ver.Record.Verdicts, err = v.store.engine.Complete(ctx, v.defs, text, true)
		}
		if err != nil {
			return storedFunc{}, core.Hash{}, err
		}
		matching := slices.DeleteFunc(slices.Clone(ver.Record.Verdicts.Score.Survivors), func(m ledger.Survivor) bool {
			return !strings.HasPrefix(m.Hash.String(), prefix)
		})
		if len(matching) > 1 {
			return storedFunc{}, core.Hash{}, fmt.Errorf("%s starts the hashes of %d survivors; give more digits", prefix, len(matching))
		} else if len(matching) == 1 {
			return storedFunc{ver, text}, matching[0].Hash, nil
		}
	}
	return storedFunc{}, core.Hash{}, fmt.Errorf("%s is not a surviving mutant of %s; mutate lists the survivors", prefix, ref)
}

// waivable returns the version that ref resolves to, and the one that was last blocked from that name.
func (v *View) waivable(ref string) (versions []*history.Version, err error) {
	name, err := v.state.Name(ref)
	if err != nil {
		return nil, err
	}
	if name.Binding != nil || name.Attempt.Seq == 0 {
		ver, err := v.resolveName(name)
		if err != nil {
			return nil, err
		}
		versions = append(versions, ver)
	}
	if name.Attempt.Seq == 0 {
		return versions, nil
	}
	past, err := v.state.Latest(ref, func(e *ledger.Entry) bool { return e.HasSource() && e.Object == name.Attempt.Hash })
	if past == nil {
		return versions, err
	}
	ver, err := v.state.SubmittedBy(past)
	return append(versions, ver), err
}
