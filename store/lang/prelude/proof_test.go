package prelude_test

import (
	"bytes"
	"errors"
	"flag"
	"os"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json"

	"oath/store/internal/eval"
	"oath/store/internal/verify/proof"
	"oath/store/internal/verify/search"
	"oath/store/internal/verify/smt"
	"oath/store/internal/verify/total"
	"oath/store/lang/core"
	"oath/store/lang/prelude"
	"oath/store/lang/syntax"
	"oath/store/ledger"
)

var (
	update = flag.Bool("update", false, "search for the proofs that are missing, and write the .proofs files")
	budget = flag.Duration("budget", time.Minute, "the time to search for one proof")
)

// shipped is a line of a .proofs file. The name lets a proof outlive a change of hashes.
type shipped struct {
	prelude.Function `json:",inline"`
	ledger.Evidence  `json:",inline"`
}

// library is the definitions loaded so far, and the proofs that are known of them.
type library struct {
	*syntax.Memory
	pool      *smt.Pool
	written   []core.Hash
	names     map[core.Hash]syntax.Naming
	functions map[core.Hash]prelude.Function
	proofs    proof.Memory
	// moved gives the present hash for one in a .proofs file.
	moved map[string]string
}

func newLibrary(t *testing.T) *library {
	pool := smt.NewPool()
	t.Cleanup(func() {
		if err := pool.Close(); err != nil {
			t.Error(err)
		}
	})
	if _, err := pool.Version(); errors.Is(err, smt.ErrNoSolver) {
		t.Skip(err)
	}
	return &library{syntax.NewMemory(), pool, nil, map[core.Hash]syntax.Naming{}, map[core.Hash]prelude.Function{}, proof.Memory{}, map[string]string{}}
}

var hashInProof = regexp.MustCompile(`[0-9a-f]{64}`)

// add loads a file with its proofs unchecked, and returns the properties that need one.
func (l *library) add(t *testing.T, file prelude.File) (properties []proof.Property) {
	defs, err := l.Load(file.Name+".oath", file.Source)
	if err != nil {
		t.Fatal(err)
	}
	for _, d := range defs {
		f, ok := d.Def.(*core.Func)
		if !ok {
			continue
		}
		l.written, l.names[d.Hash] = append(l.written, d.Hash), d.Naming
		l.functions[d.Hash] = prelude.Function{Name: d.Naming.Name, Folded: strings.Contains(d.Text, "; Proofs know it by its laws."),
			LawsFirst: strings.Contains(d.Text, "; Proofs try its laws first.")}
		for i, prop := range f.Props {
			if prop.Kind() != core.Test {
				properties = append(properties, proof.Property{Hash: d.Hash, Index: i})
			}
		}
	}
	var lines []shipped
	for text := range bytes.Lines(file.Proofs()) {
		var line shipped
		if err := json.Unmarshal(text, &line); err != nil {
			t.Fatal(err)
		}
		if now, found, _ := l.Lookup(line.Name); found {
			l.moved[line.Hash.String()], line.Hash = now.Hash.String(), now.Hash
		}
		lines = append(lines, line)
	}
	for _, line := range lines {
		p, err := ledger.DecodeProof(hashInProof.ReplaceAllFunc(line.Proof, func(h []byte) []byte {
			if now := l.moved[string(h)]; now != "" {
				return []byte(now)
			}
			return h
		}))
		if err != nil {
			t.Fatal(err)
		}
		if l.names[line.Hash].Name != "" {
			l.proofs[proof.Property{Hash: line.Hash, Index: line.Prop}] = p
		}
	}
	return properties
}

func (l *library) name(p proof.Property) string {
	return l.names[p.Hash].Name + "." + l.names[p.Hash].Props[p.Index]
}

// replay drops the proofs that the checker refuses.
func (l *library) replay(t *testing.T, properties []proof.Property) {
	checker := proof.NewChecker(l, l.pool)
	for _, p := range properties {
		start := time.Now()
		if err := checker.Check(t.Context(), l.proofs, p.Hash, p.Index, l.proofs[p]); err != nil {
			delete(l.proofs, p)
		} else if spent := time.Since(start); *update && spent > 40*time.Millisecond {
			t.Logf("%s takes %v to replay", l.name(p), spent)
		}
	}
}

func (l *library) search(t *testing.T) {
	found := proof.Memory{}
	prover := search.NewProver(l, eval.NewProgram(l), l.pool, l.Label)
	err := prover.Prove(t.Context(), l.proofs, l.written, search.Options{Timeout: *budget, Library: l.functions}, func(r search.Result) {
		if p := (proof.Property{Hash: r.Hash, Index: r.Prop}); r.Outcome == search.Proven {
			found[p] = r.Proof
		} else {
			t.Logf("%s is %s %s\n%s", l.name(p), r.Outcome, r.Reason, r.Stuck)
		}
	})
	if err != nil {
		t.Error(err)
	}
	for p, its := range found {
		l.proofs[p] = its
	}
}

// encode returns the .proofs file for some properties, and fails the test for each that has none.
func (l *library) encode(t *testing.T, properties []proof.Property) (text []byte) {
	for _, p := range properties {
		if l.proofs[p] == nil {
			t.Errorf("%s has no proof that replays", l.name(p))
			continue
		}
		encoded, err := ledger.EncodeProof(l.proofs[p])
		line, lineErr := json.Marshal(shipped{l.functions[p.Hash], ledger.Evidence{Hash: p.Hash, Prop: p.Index, Proof: encoded}})
		if err := errors.Join(err, lineErr); err != nil {
			t.Fatal(err)
		}
		text = append(append(text, line...), '\n')
	}
	return text
}

func (l *library) wantTotal(t *testing.T, properties []proof.Property) {
	analyzer := total.NewAnalyzer(l, l.pool)
	for _, p := range properties {
		if ends, err := analyzer.Terminates(t.Context(), p.Hash); err != nil || !ends {
			t.Errorf("%s is not total (%v)", l.names[p.Hash].Name, err)
		}
	}
}

func TestShippedProofs(t *testing.T) {
	l := newLibrary(t)
	for _, file := range prelude.Files {
		properties := l.add(t, file)
		t.Run(file.Name, func(t *testing.T) {
			l.wantTotal(t, properties)
			if l.replay(t, properties); *update {
				l.search(t)
			}
			switch text := l.encode(t, properties); {
			case len(properties) == 0:
				t.Error("it has no properties")
			case *update:
				if err := os.WriteFile(file.Name+".proofs", text, 0o644); err != nil {
					t.Fatal(err)
				}
			case !bytes.Equal(text, file.Proofs()):
				t.Errorf("%s.proofs is out of date; run this test with -update", file.Name)
			}
		})
	}
}

func TestGuideIsTotalAndProven(t *testing.T) {
	l := newLibrary(t)
	for _, file := range prelude.Files {
		l.add(t, file)
	}
	properties := l.add(t, prelude.File{Name: "guide", Source: guideModule()})
	l.wantTotal(t, properties)
	l.search(t)
	l.encode(t, properties)
}
