package syntax_test

import (
	"bytes"
	"path/filepath"
	"strings"
	"testing"

	"oath/store/internal/fixture"
	"oath/store/lang/core"
	"oath/store/lang/syntax"
)

func glob(t testing.TB, pattern string) []string {
	t.Helper()
	paths, err := filepath.Glob(pattern)
	if err != nil || len(paths) == 0 {
		t.Fatalf("no file matches %s: %v", pattern, err)
	}
	return paths
}

// load binds the definitions of text in m, and returns them.
func load(t testing.TB, m *syntax.Memory, text string) []*syntax.Definition {
	t.Helper()
	defs, err := m.Load("test.oath", text)
	if err != nil {
		t.Fatal(err)
	}
	return defs
}

func corpus(t testing.TB) (m *syntax.Memory, defs []*syntax.Definition) {
	t.Helper()
	m = syntax.NewMemory()
	for _, file := range strings.Fields(fixture.Read(t, fixture.Suite(t, "conformance/order.txt"))) {
		defs = append(defs, load(t, m, fixture.Read(t, fixture.Suite(t, "conformance/examples/"+file)))...)
	}
	return m, defs
}

func TestConformanceHashes(t *testing.T) {
	m, _ := corpus(t)
	lines := strings.Split(strings.TrimSpace(fixture.Read(t, fixture.Suite(t, "conformance/hashes.txt"))), "\n")
	if len(lines) != 161 || len(m.Names()) != 161 {
		t.Fatalf("%d hashes and %d names, want 161 of each", len(lines), len(m.Names()))
	}
	for _, line := range lines {
		name, want, _ := strings.Cut(line, "\t")
		if b, _, err := m.Lookup(name); err != nil || b.Hash.String() != want {
			t.Errorf("%s has hash %s (%v), want %s", name, b.Hash, err, want)
		}
	}
}

func TestConformanceCanonicalBytes(t *testing.T) {
	_, defs := corpus(t)
	for _, path := range glob(t, fixture.Suite(t, "conformance/canonical/*.bin")) {
		name, want, found := strings.TrimSuffix(filepath.Base(path), ".bin"), []byte(fixture.Read(t, path)), false
		for _, d := range defs { // map and Map share a file on some disks
			found = found || strings.EqualFold(d.Naming.Name, name) && bytes.Equal(core.Encode(d.Def), want)
		}
		if !found {
			t.Errorf("%s does not encode to %s", name, path)
		}
	}
}

func TestConformanceGate(t *testing.T) {
	for _, path := range glob(t, fixture.Suite(t, "conformance/gate/*/*.oath")) {
		_, err := syntax.NewMemory().Load(path, fixture.Read(t, path))
		if accept := filepath.Base(filepath.Dir(path)) == "accept"; accept != (err == nil) {
			t.Errorf("%s: got error %v", path, err)
		}
	}
}

func TestBenchmarksLoad(t *testing.T) {
	for _, folder := range []string{"tip", "cases"} {
		for _, path := range glob(t, fixture.Suite(t, folder+"/*/*.oath")) {
			if _, err := syntax.NewMemory().Load(path, fixture.Read(t, path)); err != nil {
				t.Error(err)
			}
		}
	}
}

func BenchmarkLoadCorpus(b *testing.B) {
	for b.Loop() {
		corpus(b)
	}
}

func TestCorpusRoundTrips(t *testing.T) {
	m, defs := corpus(t)
	for _, d := range defs {
		text := roundTrip(t, m, d)
		if strings.Contains(text, "#") {
			t.Errorf("a hash is spelled out in\n%s", text)
		}
	}
}
