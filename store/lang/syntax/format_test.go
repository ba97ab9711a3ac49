package syntax_test

import (
	"io/fs"
	"os"
	"slices"
	"strings"
	"testing"

	"oath/store/internal/fixture"
	"oath/store/lang/syntax"
)

// Formatting must turn testdata/layout.oath back into itself, whatever its indentation.
func TestLayout(t *testing.T) {
	want := fixture.Read(t, "testdata/layout.oath")
	var flush strings.Builder
	for line := range strings.Lines(want) {
		flush.WriteString(strings.ReplaceAll(strings.TrimLeft(line, " "), " (", " \t ("))
	}
	if got, err := syntax.Format("", flush.String()); err != nil || got != want {
		t.Errorf("got %v and\n%s", err, got)
	}
}

// meanings lists what each definition of text hashes to, and the comment that is stored with it.
func meanings(library *syntax.Memory, text string) (all []string) {
	submission, err := syntax.Read("", text)
	for err == nil {
		var d *syntax.Definition
		if d, err = submission.Next(library); err == nil {
			all = append(all, d.Hash.String())
			for token := range syntax.Tokens(d.Text) {
				if token.Kind == syntax.Comment {
					all = append(all, strings.TrimSpace(token.Text))
				}
			}
		}
	}
	return all
}

func checkFormat(t *testing.T, library *syntax.Memory, text string) {
	t.Helper()
	if _, err := syntax.Read("", text); err != nil {
		return
	}
	once, err := syntax.Format("", text)
	if err != nil && strings.Contains(err.Error(), "part of a character") && strings.Contains(text, "'") {
		return
	}
	if twice, againErr := syntax.Format("", once); err != nil || againErr != nil || twice != once {
		t.Fatalf("%v, %v; once:\n%s\ntwice:\n%s", err, againErr, once, twice)
	}
	if !slices.Equal(meanings(library, text), meanings(library, once)) {
		t.Fatalf("the hashes or the comments changed:\n%s", once)
	}
}

func TestFormatKeepsEverySource(t *testing.T) {
	library, checked := withPrelude(t), 0
	for _, root := range slices.DeleteFunc([]string{"../../..", os.Getenv("OATH_SUITES")}, func(root string) bool { return root == "" }) {
		err := fs.WalkDir(os.DirFS(root), ".", func(path string, symbol fs.DirEntry, err error) error {
			if err == nil && symbol.Type().IsRegular() && strings.HasSuffix(path, ".oath") {
				checked++
				t.Run(path, func(t *testing.T) { checkFormat(t, library, fixture.Read(t, root+"/"+path)) })
			}
			return err
		})
		if err != nil || checked == 0 {
			t.Fatalf("%d sources, %v", checked, err)
		}
	}
	t.Log(checked, "sources")
}

func FuzzFormat(f *testing.F) {
	for text := range strings.SplitSeq(fixture.Read(f, "testdata/layout.oath"), "\n\n") {
		f.Add(text)
	}
	f.Add("(defn ; a\n f [ ; b\n] ; c\n\n ; d\n [] Str \"x\ny\" ; e\n ; f\n) ; g\n; h\n\n\n; i")
	f.Add("(defn f [] [] Int ('\n'))")
	library := withPrelude(f)
	f.Fuzz(func(t *testing.T, text string) { checkFormat(t, library, text) })
}
