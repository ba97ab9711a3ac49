package ops

import (
	"context"
	"crypto/ed25519"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"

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
	result, err := tools[slices.IndexFunc(tools, func(t Tool) bool { return t.About().Name == tool })].Invoke(ctx, l.env, arguments)
	if err != nil {
		return err
	}
	return json.Unmarshal(result.JSON, out)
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
