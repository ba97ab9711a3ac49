package search_test

import (
	"os"
	"path/filepath"
	"reflect"
	"runtime"
	"testing"

	"oath/store/internal/verify/internal/provertest"
	"oath/store/internal/verify/search"
	"oath/store/internal/verify/smt"
)

func TestAFailingSolverCostsOnlyThatQuery(t *testing.T) {
	z3, err := smt.Z3.Path()
	if err != nil {
		t.Skip(err)
	}
	// Each is what z3 is told in place of the first query about products, and of all that follows it.
	for name, instead := range map[string]string{"it hangs": "", "it crashes": "(exit)"} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			program, met := filepath.Join(dir, "z3"), filepath.Join(dir, "met")
			edit := "/check-sat-using/{\nw " + met + "\ns/(check-sat-using.*/" + instead + "/p\n"
			if instead == "" {
				edit += ":skip\nN\nb skip\n}"
			} else {
				edit += "q\n}"
			}
			script := "#!/bin/sh\n[ -s '" + met + "' ] && exec '" + z3 + "' \"$@\"\nsed -nu '" + edit + "\np' | '" + z3 + "' \"$@\"\n"
			provertest.Must(t, os.WriteFile(program, []byte(script), 0o700))
			t.Setenv("OATH_Z3", program)
			m := provertest.Load(t, `(defn square [] [(n Int)] Int (* n n) (prop p [(n Int)] (not (== (square n) 1522756123456789))))`)
			expect(t, prove(t, m, provertest.Pool(t), patient, m.Hashes()...), search.Unproven)
			if info, err := os.Stat(met); err != nil || info.Size() == 0 {
				t.Error("the solver was not asked about products")
			}
		})
	}
}

func TestTheSameProofsAreFoundOnAnyNumberOfCores(t *testing.T) {
	m, pool := provertest.Load(t, provertest.Read(t, "../../../../testdata/modules/inventory.oath")), provertest.Pool(t)
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	alone := prove(t, m, pool, patient, m.Hashes()...)
	runtime.GOMAXPROCS(4)
	for name, r := range prove(t, m, pool, patient, m.Hashes()...) {
		if !reflect.DeepEqual(r.Proof, alone[name].Proof) {
			t.Errorf("%s has another proof on four cores than on one", name)
		}
	}
}
