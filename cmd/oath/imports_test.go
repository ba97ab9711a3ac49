package main

import (
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
	"testing"
)

// project is the root of the module.
var project = os.DirFS("../..")

const plaintextPackage = "policy/plaintext"

// trustedCore is what a proven verdict rests on.
var trustedCore = []string{
	"store/lang/core", "store/internal/check",
	"store/internal/verify/smt", "store/internal/verify/logic", "store/internal/verify/total", "store/internal/verify/proof",
}

// language knows nothing of the analyses or the journal.
var language = []string{"store/lang", "store/internal/check", "store/internal/eval"}

// layers says what the packages in some folders may import of this module, as
// docs/architecture.md draws it. The first row that covers a package applies.
var layers = []struct{ folders, mayImport []string }{
	{trustedCore, trustedCore},
	{append(language, "store/internal/fixture"), append(language, plaintextPackage)},
	{[]string{"store/internal/verify"}, append(language, "store/internal/verify", "store/internal/contain", "store/internal/fixture", plaintextPackage)},
	{[]string{"store/internal/storetest"}, []string{"store", "policy", "gitjournal"}},
	{[]string{"store/ledger"}, append(language, "store/internal/verify", "policy", "gitjournal")},
	{[]string{"store/internal", "store/audit"}, []string{"store/internal", "store/ledger", "store/lang", "policy", "gitjournal"}},
	{[]string{"store"}, []string{"store", "policy", "gitjournal"}},
	{[]string{"guard"}, []string{"guard", "policy", "gitjournal"}},
	{[]string{"policy"}, []string{"policy"}},
	{[]string{"gitjournal"}, []string{"gitjournal", "policy/principal", plaintextPackage}},
	{[]string{"cmd", "scripts"}, []string{"cmd", "scripts", "store", "guard", "policy", "gitjournal"}},
}

// confinedLibraries gives the one folder that may import each of these.
var confinedLibraries = map[string]string{"github.com/go-git": "gitjournal", "github.com/urfave/cli": "cmd"}

func within(name string, folders ...string) bool {
	return slices.ContainsFunc(folders, func(folder string) bool { return strings.HasPrefix(name+"/", folder+"/") })
}

// ownModule reports whether a folder is another module, such as the one that the demo leaves.
func ownModule(folder string) bool {
	_, err := fs.Stat(project, folder+"/go.mod")
	return err == nil
}

func mayImport(importer, imported string) bool {
	own, isOwn := strings.CutPrefix(imported, "oath/")
	if !isOwn {
		for library, folder := range confinedLibraries {
			if within(imported, library) {
				return within(importer, folder)
			}
		}
		return true
	}
	for _, layer := range layers {
		if within(importer, layer.folders...) {
			return within(own, layer.mayImport...)
		}
	}
	return false
}

// It reads the files itself, since go list would leave out those of other systems.
func TestImportsRunOneWay(t *testing.T) {
	checked := 0
	err := fs.WalkDir(project, ".", func(file string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && file != "." && (entry.Name()[0] == '.' || entry.Name() == "node_modules" || ownModule(file)):
			return fs.SkipDir
		case path.Ext(file) != ".go" || strings.HasSuffix(file, "_test.go"):
			return nil
		}
		source, err := fs.ReadFile(project, file)
		if err != nil {
			return err
		}
		parsed, err := parser.ParseFile(token.NewFileSet(), file, source, parser.ImportsOnly)
		if err != nil {
			return err
		}
		for _, spec := range parsed.Imports {
			checked++
			if imported := strings.Trim(spec.Path.Value, `"`); !mayImport(path.Dir(file), imported) {
				t.Errorf("%s must not import %s; see docs/architecture.md", file, imported)
			}
		}
		return nil
	})
	if err != nil || checked == 0 {
		t.Fatalf("checked %d imports: %v", checked, err)
	}
}

func TestImportsAgainstTheArrowsAreRefused(t *testing.T) {
	for importer, imported := range map[string]string{
		"gitjournal":                   "oath/store/lang/core",
		"guard/internal/approval":      "oath/store",
		"policy":                       "oath/gitjournal",
		"store":                        "oath/cmd/internal/ops",
		"store/audit":                  "oath/store",
		"store/ledger":                 "github.com/go-git/go-git/v5",
		"store/lang/syntax":            "oath/store/internal/verify/total",
		"store/internal/verify/proof":  "oath/store/internal/verify/search",
		"store/internal/verify/mutate": "oath/store/ledger",
	} {
		if mayImport(importer, imported) {
			t.Errorf("%s may import %s", importer, imported)
		}
	}
}

// Each public package is a promise to keep, so adding one is a decision.
func TestPublicPackages(t *testing.T) {
	public := []string{
		"gitjournal", "gitjournal/recovery", "guard", "guard/record",
		"policy", "policy/plaintext", "policy/principal",
		"store", "store/audit", "store/lang/core", "store/lang/prelude", "store/lang/syntax", "store/ledger", "store/verified", "store/worker",
	}
	err := fs.WalkDir(project, ".", func(file string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && file != "." && (entry.Name()[0] == '.' || slices.Contains([]string{"internal", "cmd", "scripts", "testdata"}, entry.Name()) || ownModule(file)):
			return fs.SkipDir
		case path.Ext(file) == ".go" && !slices.Contains(public, path.Dir(file)):
			t.Errorf("%s is in a public package that docs/architecture.md does not list", file)
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
}
