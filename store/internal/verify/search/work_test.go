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

func TestASolverThatIgnoresItsEffortDoesNotStallTheSearch(t *testing.T) {
	z3, err := smt.Z3.Path()
	if err != nil {
		t.Skip(err)
	}
	// This z3 hears nothing more once it is asked about products.
	deaf := filepath.Join(t.TempDir(), "z3")
	script := "#!/bin/sh\nsed -u '/check-sat-using/,$d' | '" + z3 + "' \"$@\"\n"
	provertest.Must(t, os.WriteFile(deaf, []byte(script), 0o700))
	t.Setenv("OATH_Z3", deaf)
	m := provertest.Load(t, `(defn square [] [(n Int)] Int (* n n) (prop p [(n Int)] (not (== (% (square n) 1009) 777))))`)
	expect(t, prove(t, m, provertest.Pool(t), patient, m.Hashes()...), search.Falsified)
}

func TestASolverThatCrashesCostsOnlyThatQuery(t *testing.T) {
	z3, err := smt.Z3.Path()
	if err != nil {
		t.Skip(err)
	}
	// This z3 ends in the middle of any query about products.
	frail := filepath.Join(t.TempDir(), "z3")
	script := "#!/bin/sh\nsed -u 's/(check-sat-using.*/(exit)/; T; q' | '" + z3 + "' \"$@\"\n"
	provertest.Must(t, os.WriteFile(frail, []byte(script), 0o700))
	t.Setenv("OATH_Z3", frail)
	m := provertest.Load(t, `(defn square [] [(n Int)] Int (* n n) (prop p [(n Int)] (not (== (% (square n) 1009) 777))))`)
	expect(t, prove(t, m, provertest.Pool(t), patient, m.Hashes()...), search.Falsified)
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
