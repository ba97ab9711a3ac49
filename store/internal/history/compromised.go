package history

import (
	"fmt"

	"oath/policy/principal"
	"oath/store/ledger"
)

// CompromisedPart is a part of a binding that came from a compromised key.
type CompromisedPart struct {
	// Part is spec, body, move, approval or waiver.
	Part string        `json:"part"`
	Key  principal.Key `json:"key"`
	// Seq is the key's entry, and Marked the entry that marked the key.
	Seq    uint64 `json:"seq"`
	Marked uint64 `json:"marked_in"`
}

func (p CompromisedPart) String() string {
	return fmt.Sprintf("its %s in entry %d is by key %s, which entry %d marked compromised", p.Part, p.Seq, p.Key, p.Marked)
}

// CompromisedParts lists the compromised parts of a version with the given binding. A version that was
// never bound has no recorded authors, so its body counts as its submitter's.
func (s Snapshot) CompromisedParts(ver *Version, binding *ledger.Binding) (parts []CompromisedPart, err error) {
	add := func(part string, l ledger.Lineage) {
		mark, markErr := s.CompromiseOf(l)
		if key, _ := l.By.Key(); mark != nil {
			parts = append(parts, CompromisedPart{part, key, l.Seq, mark.Seq})
		} else if markErr != nil {
			err = markErr
		}
	}
	if binding.Kind == ledger.Func {
		add("spec", binding.Spec)
	}
	if binding.Revision == 0 && !ver.Current() {
		add("body", ledger.Lineage{Seq: ver.Then.Seq, By: ver.Then.By})
	} else if add("body", binding.Body); binding.Bound != binding.Body && binding.Bound != binding.Spec {
		add("move", binding.Bound)
	}
	for _, approval := range binding.Approvals {
		add("approval", approval)
	}
	for _, waiver := range ver.Record.Waivers {
		if binding.HasWaiver(ver.Name.Name, waiver) {
			add("waiver", ledger.Lineage{Seq: waiver.Seq, By: waiver.By})
		}
	}
	return parts, err
}
