package store

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"oath/store/internal/fixture"
	"oath/store/ledger"
)

func suiteText(t *testing.T, path string) string { return fixture.Read(t, fixture.Suite(t, path)) }

func suiteFiles(t *testing.T, pattern string) []string {
	t.Helper()
	files, err := filepath.Glob(fixture.Suite(t, pattern))
	if err != nil || len(files) == 0 {
		t.Fatalf("no files match %s: %v", pattern, err)
	}
	return files
}

func (b *bench) wantCorpusHashes() {
	b.t.Helper()
	lines := slices.Collect(strings.Lines(suiteText(b.t, "conformance/hashes.txt")))
	wantEqual(b.t, "hashes", len(lines), 161)
	for _, line := range lines {
		fields := strings.Fields(line)
		wantEqual(b.t, fields[0], b.holds(fields[0]).String(), fields[1])
	}
}

// standardCases writes what the standard cases found as the suite records it.
func standardCases(report Report) (words []string) {
	for _, prop := range report.Props {
		line := fmt.Sprintf("✓ prop %s passed %d cases", prop.Name, prop.Passed)
		if prop.Passed < 200 {
			line = fmt.Sprintf("✗ prop %s FALSIFIED after %d cases counterexample: %s", prop.Name, prop.Passed, prop.Counterexample)
		}
		words = append(words, strings.Fields(line)...)
	}
	return words
}

func TestCorpus(t *testing.T) {
	order := strings.Fields(suiteText(t, "conformance/order.txt"))
	t.Parallel()
	b, props := newBench(t), map[string]int{}
	for _, file := range order {
		for _, report := range b.put(local("author"), suiteText(t, "conformance/examples/"+file)).reports {
			if props[report.Name] = len(report.Props); len(report.Props) == 0 {
				continue
			}
			if got, want := standardCases(report), strings.Fields(suiteText(t, "conformance/verify/"+report.Name+".txt")); !slices.Equal(got, want) {
				t.Errorf("%s: got %s, want %s", report.Name, got, want)
			}
		}
	}
	b.wantCorpusHashes()

	scored := 0
	for _, m := range must(b.As(local("")).Mutate(t.Context(), Selection{All: true}, 0)) {
		if want := fixture.Expected(t, m.Name); want.Total > 0 {
			scored++
			wantEqual(t, "the score of "+m.Name, [2]int{m.Killed, m.Total}, [2]int{want.Killed, want.Total})
		}
	}
	wantEqual(t, "scores", scored, 122)

	roundTrip := func(ref string) {
		def := must(b.view().Get(ref))
		again := must(b.As(local("")).Put(t.Context(), Submission{Source: def.Source, PutOptions: PutOptions{DryRun: true}}))
		if len(again) != 1 || again[0].Hash != def.Hash || again[0].Name != def.Name {
			t.Errorf("%s comes back as %+v from\n%s", ref, again, def.Source)
		}
	}
	for name := range props {
		roundTrip(name)
	}
	b.put(local("mover"), "(data List [] (Nil Int)) (data Str [] (Other)) (data Option [] (Some) (None))"+
		defn("length", "x")+defn("append", "x")+defn("reverse", "x")).are(accepted, accepted, accepted, accepted, accepted, accepted)
	for name := range props {
		roundTrip(name + "@1")
	}
}

func TestGateCases(t *testing.T) {
	for verdict, want := range map[string]ledger.Status{"accept": accepted, "reject": rejected} {
		for _, file := range suiteFiles(t, "conformance/gate/"+verdict+"/*.oath") {
			reports := newBench(t).put(local(""), fixture.Read(t, file)).reports
			wantEqual(t, filepath.Base(file), reports[len(reports)-1].Status, want)
		}
	}
}

// falsifiedByPut lists the properties of a file that tests alone refute.
func falsifiedByPut(t *testing.T, file string) (found []string) {
	s := Empty()
	reports, err := s.As(local("")).Put(t.Context(), Submission{Source: fixture.Read(t, file), PutOptions: PutOptions{DryRun: true}})
	if err != nil || s.Close() != nil {
		t.Fatalf("%s: %v", file, err)
	}
	for _, report := range reports {
		if report.Status == rejected {
			t.Errorf("%s: %s", file, report.Error)
		}
		for _, prop := range report.Props {
			if prop.Failed {
				found = append(found, report.Name+"."+prop.Name)
			}
		}
	}
	return found
}

func TestPutAloneTellsTrueFromFalse(t *testing.T) {
	hideSolver(t)
	for _, file := range suiteFiles(t, "cases/true/*.oath") {
		if found := falsifiedByPut(t, file); len(found) > 0 {
			t.Errorf("%s: falsified %s", file, found)
		}
	}
	for _, row := range slices.Collect(strings.Lines(suiteText(t, "cases/false/witnesses.tsv")))[1:] {
		fields := strings.Split(row, "\t")
		if diverges := strings.Contains(row, "recursion too deep"); diverges {
			continue
		}
		if found := falsifiedByPut(t, fixture.Suite(t, "cases/false/"+fields[0])); !slices.Contains(found, fields[1]+"."+fields[2]) {
			t.Errorf("%s: falsified only %s", fields[0], found)
		}
	}
}

func TestMigrateTheReferenceStore(t *testing.T) {
	dir := fixture.Suite(t, "conformance/store")
	t.Parallel()
	b := newBench(t)
	done := must(b.As(local("")).Migrate(t.Context(), must(ReadMigration(os.DirFS(dir))), ProveOptions{}))
	wantEqual(t, "names and entries", [2]int{done.Names, done.Entries}, [2]int{161, 467})
	wantEqual(t, "the head", b.head(), 467)
	b.wantCorpusHashes()
	wantEqual(t, "a claimed proof", b.explain("sort").Level, ledger.Tested)
}
