package store

import (
	"strings"

	"oath/store/internal/verify/proof"
	"oath/store/ledger"
)

// obsoleteWarning is for a property that no longer counts as proven.
var obsoleteWarning = "it no longer counts as proven: " + proof.ErrObsolete.Error() + ", or cites one that did; run prove"

// obsoleteRemark is what a summary of verdicts, which may be nil, says of obsolete proofs.
func obsoleteRemark(verdicts *ledger.Verdicts, props []string) string {
	var names []string
	for i := 0; verdicts != nil && i < len(verdicts.Props); i++ {
		if verdicts.Props[i].AwaitsProof() {
			names = append(names, nameAt(props, i))
		}
	}
	if len(names) == 0 {
		return ""
	}
	return "; obsolete proof, run prove: " + strings.Join(names, ", ")
}
