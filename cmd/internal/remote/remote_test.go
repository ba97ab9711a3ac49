package remote

import (
	"crypto/ed25519"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json"

	"oath/cmd/internal/api"
	"oath/cmd/internal/ops"
	"oath/policy/principal"
)

func clientOf(t *testing.T, options Options, handler http.HandlerFunc) *Client {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	client, err := New(server.URL+"/mcp/", options)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(client.Close)
	return client
}

func answering(status int, body string, headers ...string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		for i := 0; i < len(headers); i += 2 {
			w.Header().Set(headers[i], headers[i+1])
		}
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body)
	}
}

// resetting ends the connection as the death of a server does.
func resetting(w http.ResponseWriter, r *http.Request) {
	_, _ = io.Copy(io.Discard, r.Body)
	if conn, _, err := http.NewResponseController(w).Hijack(); err == nil {
		_, _ = conn.(*net.TCPConn).SetLinger(0), conn.Close()
	}
}

func TestErrorsSayWhatToDo(t *testing.T) {
	for want, handler := range map[string]http.HandlerFunc{
		"401 Unauthorized: no; give --key": answering(401, "error: no\n"),
		"403 Forbidden: private":           answering(403, "error: private\n"),
		"smaller files":                    answering(413, ""),
		"try again in 7 s":                 answering(429, "", "Retry-After", "7"),
		"502 Bad Gateway":                  answering(502, "<html>"),
		"does not answer as an MCP server": answering(200, "<html>"),
		"is it an oath server?":            answering(200, `{"result":{"content":[]}}`),
		"refused the call: no":             answering(200, `{"error":{"code":1,"message":"no"}}`),
		"hung up":                          func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) },
		"whether it landed":                resetting,
	} {
		err := clientOf(t, Options{}, handler).Call(t.Context(), "ls", ops.NoInput{}, new(ops.Listing))
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("want %q, got %v", want, err)
		}
	}
	for _, address := range []string{"", "localhost:7777", "ftp://host", "http://user:secret@host", "http://host?token=secret"} {
		if _, err := New(address, Options{}); err == nil || strings.Contains(err.Error(), "secret") {
			t.Errorf("%q: %v", address, err)
		}
	}
}

func TestResultsSoFarComeWithTheError(t *testing.T) {
	var out ops.Page
	err := clientOf(t, Options{}, answering(200, `{"result":{"isError":true,"content":[{"text":"error: late"}],"structuredContent":{"text":"some"}}}`)).
		Call(t.Context(), "guide", ops.NoInput{}, &out)
	if err == nil || err.Error() != "late" || out.Text != "some" {
		t.Errorf("%+v, %v", out, err)
	}
}

func TestCredentialsNeverFollowARedirect(t *testing.T) {
	elsewhere := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("the redirect was followed") }))
	defer elsewhere.Close()
	client := clientOf(t, Options{Token: "secret"}, func(w http.ResponseWriter, r *http.Request) {
		http.Redirect(w, r, elsewhere.URL+r.URL.RequestURI(), http.StatusTemporaryRedirect)
	})
	if err := client.Call(t.Context(), "ls", ops.NoInput{}, new(ops.Listing)); err == nil || !strings.Contains(err.Error(), "redirect") {
		t.Error(err)
	}
	client.storeID.Store(new("known"))
	if err := client.Clone(t.Context(), t.TempDir()); err == nil || strings.Contains(err.Error(), "secret") {
		t.Error(err)
	}
}

func TestASignedCallIsStamped(t *testing.T) {
	signer := principal.NewSigner(ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize)))
	stamps := make(chan api.Stamp, 10)
	client := clientOf(t, Options{Signer: signer, Token: "unused"}, func(w http.ResponseWriter, r *http.Request) {
		var request api.Request
		body, _ := io.ReadAll(r.Body)
		signature, _ := principal.ParseSignature(r.Header.Get(api.SignatureHeader))
		if !signer.Key().Verify(body, signature) || json.Unmarshal(body, &request) != nil || r.Header.Get("Authorization") != "" || r.URL.Path != api.ToolsPath {
			t.Errorf("bad request to %s: %v %s", r.URL, r.Header, body)
		}
		stamps <- request.Params.Meta.Stamp
		answering(200, `{"result":{"structuredContent":{"store":"this-one"}}}`)(w, r)
	})
	for range 2 {
		if err := client.Call(t.Context(), "ls", ops.NoInput{}, new(ops.Listing)); err != nil {
			t.Fatal(err)
		}
	}
	if len(stamps) != 3 {
		t.Fatalf("%d round trips, want one for the store's id and one for each call", len(stamps))
	}
	_, first, second := <-stamps, <-stamps, <-stamps
	now := time.Now()
	if first.Nonce == second.Nonce || first.Check("this-one", now) != nil || first.Check("another", now) == nil || first.Check("this-one", now.Add(time.Hour)) == nil {
		t.Errorf("stamps %+v and %+v", first, second)
	}
}
