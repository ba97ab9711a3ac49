package store

import (
	"context"
	"fmt"
	"strconv"

	"oath/store/ledger"
)

// Revert puts an earlier version of a name again, under the policy like any
// other put. With no version it takes the one before the present.
func (s *Session) Revert(ctx context.Context, name, version string, opts PutOptions) ([]Report, error) {
	run, err := s.newRun(opts)
	if err != nil {
		return nil, err
	}
	defer run.close()
	past, err := run.view.earlier(name, version)
	if err != nil {
		return nil, err
	}
	text, err := past.read()
	if err != nil {
		return nil, err
	}
	run.candidates = append(run.candidates, &candidate{readable: text, kind: ledger.KindPut})
	return run.finish(ctx)
}

// earlier finds the entry that last bound name to a version, which is a
// revision's number, a reference, or "" for the one before the present.
func (v *View) earlier(name, ref string) (*step, error) {
	record, err := v.state.Name(name)
	if err != nil {
		return nil, err
	}
	_, revision := record.Head()
	var wanted *version
	switch number, notNumber := strconv.ParseUint(ref, 10, 64); {
	case revision == 0:
		return nil, v.unbound(record)
	case ref == "" && revision == 1:
		return nil, fmt.Errorf("%s has had only one version", name)
	case ref == "":
		wanted, err = v.revision(name, revision-1)
	case notNumber == nil && (number <= revision || prefixOf(ref) == ""):
		wanted, err = v.revision(name, number)
	default:
		wanted, err = v.resolve(ref)
	}
	if err != nil {
		return nil, err
	}
	past, err := v.latest(name, func(e *ledger.Entry) bool { return e.Binds() && e.Object == wanted.hash && e.Parent != e.Object })
	if past == nil && err == nil {
		err = fmt.Errorf("%s has never held %s", name, wanted.hash.Short())
	}
	return past, err
}
