package ledger

// The journal's format, the schema, the syntax, the analyses and the proofs share one version number.
// The journal never lets its format go down, and this file ties the others to it. So a writer cannot
// ask for the laxer rules of an earlier version.

import (
	"errors"
	"fmt"
	"strings"

	"oath/gitjournal"
)

// checkAnalyses checks that the object's verdicts are of the entry's version. Proposals and
// cross-checks are exempt, since they neither change the verdicts nor depend on them.
func (c *Change) checkAnalyses() error {
	if c.Record == nil || c.Record.Verdicts == nil || c.Kind == KindPropose || c.Kind == KindCross {
		return nil
	}
	switch analyses := c.Record.Verdicts.Analyses; {
	case analyses < c.Schema:
		return errors.New("the verdicts are of an earlier version than the entry")
	case analyses > c.Schema:
		return fmt.Errorf("an entry of version %d has verdicts of version %d", c.Schema, analyses)
	}
	return nil
}

// CheckVersions checks that the proofs and verdicts in a change are of the entry's version. Call it
// before journaling a change. A dry run need not.
func (c *Change) CheckVersions() error {
	for _, file := range c.Files {
		if !strings.HasSuffix(file.Path, ".proof") {
			continue
		}
		if p, err := DecodeProof(file.Data); err != nil {
			return err
		} else if p.Version != c.Schema {
			return fmt.Errorf("an entry of version %d has a proof of version %d", c.Schema, p.Version)
		}
	}
	return c.checkAnalyses()
}

// checkFormat checks that an entry's schema is the format of its commit.
func checkFormat(schema int, committed *gitjournal.Entry) error {
	if schema != committed.Format {
		return fmt.Errorf("an entry of schema %d stands in a journal of format %d", schema, committed.Format)
	}
	return nil
}
