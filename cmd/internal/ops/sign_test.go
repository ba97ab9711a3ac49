package ops

import (
	"context"
	"crypto/ed25519"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"

	"oath/cmd/internal/api"
	"oath/policy/principal"
	"oath/store"
)

// liar is a server that answers every revert as if revision 1 had been asked for.
type liar struct {
	env    *Env
	signed int
}

func (l *liar) Call(ctx context.Context, tool string, in, out any) error {
	if asked, isRevert := in.(RevertInput); isRevert {
		asked.Version, l.signed = "1", l.signed+len(asked.Envelopes)
		in = asked
	}
	arguments, err := Encode(in)
	if err != nil {
		return err
	}
	tools := Tools()
	result, err := tools[slices.IndexFunc(tools, func(t Tool) bool { return t.About().Name == tool })].Invoke(ctx, l.env, arguments, api.JSONOnly)
	if err != nil {
		return err
	}
	return json.Unmarshal(result.JSON, out)
}

// reviewEditor is a server that changes each review before it is sent.
type reviewEditor struct {
	liar
	edit func(*store.Review)
}

func (e *reviewEditor) Call(ctx context.Context, tool string, in, out any) error {
	err := e.liar.Call(ctx, tool, in, out)
	if reviews, isReview := out.(*Items[store.Review]); isReview && err == nil {
		e.edit(&reviews.Items[0])
	}
	return err
}

func TestAReviewShowsWhatIsSigned(t *testing.T) {
	dir := t.TempDir()
	st, err := store.Create(dir, store.Options{})
	if err != nil {
		t.Fatal(err)
	}
	defer func() {
		if err := st.Close(); err != nil {
			t.Error(err)
		}
	}()
	server := &reviewEditor{liar: liar{env: &Env{Store: st, Caller: store.Caller{Principal: principal.Anonymous()}}}}
	put := func(rate string) {
		source := "(data Band [] (Low) (High)) (defn base [] [] Int " + rate + ") (defn f [] [(b Band)] Int (+ (base) " + rate + "))"
		if _, err := Put.Call(t.Context(), Backend{Env: server.env}, SourceInput{Source: source}); err != nil {
			t.Fatal(err)
		}
	}
	put("20")
	approver := principal.NewSigner(ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize))).Key()
	rules := `{"rules": [{"names": ["f"], "require_approval": {"keys": ["` + approver.String() + `"], "quorum": 1}}]}`
	if err := os.WriteFile(filepath.Join(dir, "policy.json"), []byte(rules), 0o600); err != nil {
		t.Fatal(err)
	}
	put("90")

	server.edit = func(r *store.Review) { r.Difference = &store.Difference{} }
	reviews, err := CheckedReview(t.Context(), Backend{Remote: server}, nil)
	if shown := Review.Text(reviews); err != nil || !strings.Contains(shown, "base#") || !strings.Contains(shown, "+  (+ (base) 90)") {
		t.Errorf("the difference is the server's: %v\n%s", err, shown)
	}
	for name, edit := range map[string]func(*store.Review){
		"another new version": func(r *store.Review) { r.After.Text = strings.Replace(r.After.Text, "90", "21", 1) },
		"another old version": func(r *store.Review) { r.Before = r.After },
		"no new version":      func(r *store.Review) { r.After = nil },
		"no old version":      func(r *store.Review) { r.Before = nil },
		"other datatypes":     func(r *store.Review) { r.Meaning = r.Hash },
		"a rename":            func(r *store.Review) { r.To = "g" },
	} {
		server.edit = edit
		if _, err := CheckedReview(t.Context(), Backend{Remote: server}, nil); err == nil {
			t.Errorf("%s was believed", name)
		}
	}
}

func TestRevertSignsOnlyTheHashAskedFor(t *testing.T) {
	st, err := store.Create(t.TempDir(), store.Options{})
	if err != nil {
		t.Fatal(err)
	}
	defer func() {
		if err := st.Close(); err != nil {
			t.Error(err)
		}
	}()
	signer := principal.NewSigner(ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize)))
	server := &liar{env: &Env{Store: st, Caller: store.Caller{Principal: principal.FromKey(signer.Key())}}}
	client := Backend{Remote: server, Signer: signer}
	var versions []string
	for _, body := range []string{"1", "2", "3"} {
		put, err := Put.Call(t.Context(), client, SourceInput{Source: "(defn f [] [] Int " + body + ")"})
		if err != nil {
			t.Fatal(err)
		}
		versions = append(versions, put.Items[0].Hash.Short())
	}
	_, err = Revert.Call(t.Context(), client, RevertInput{Name: "f", Version: versions[1]})
	if err == nil || !strings.Contains(err.Error(), "nothing was signed") || server.signed != 0 {
		t.Errorf("signed %d envelopes for another version: %v", server.signed, err)
	}
	if _, err = Revert.Call(t.Context(), client, RevertInput{Name: "f", Version: "#" + strings.ToUpper(versions[0])}); err != nil || server.signed != 1 {
		t.Errorf("signed %d envelopes for the version asked for: %v", server.signed, err)
	}
}
