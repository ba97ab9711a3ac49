package server

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"oath/cmd/internal/api"
	"oath/policy/principal"
	"oath/store"
)

func TestTheRulesOfHTTP(t *testing.T) {
	s, as := start(t), bearer(writeToken)
	if contentType := s.tool(as, "ls", nil).succeeds().header.Get("Content-Type"); contentType != "application/json" {
		t.Errorf("a bare call is answered with %s", contentType)
	}
	for body, want := range map[string]struct {
		status int
		text   string
	}{
		`{"jsonrpc":"2.0","method":"notifications/initialized"}`:                                  {202, ""},
		`{"jsonrpc":"2.0","method":"tools/call","params":{"name":"prelude"}}`:                     {202, ""},
		`{"jsonrpc":"2.0","id":"a","method":"ping"}`:                                              {200, `"id":"a"`},
		`{"jsonrpc":"2.0","id":1,"method":"initialize","params":{}}`:                              {200, "serverInfo"},
		`{"jsonrpc":"2.0","id":1,"method":"initialize"}`:                                          {200, "jsonrpc"},
		`{"jsonrpc":"2.0","id":1,"method":"tools/list"}`:                                          {200, "inputSchema"},
		`{"jsonrpc":"2.0","id":1,"method":"no/such"}`:                                             {200, "-32601"},
		`{"jsonrpc":"2.0","id":9007199254740993,"method":"tools/call","params":{"name":"guide"}}`: {200, "9007199254740993"},
		`[` + toolCall(1, "prelude", nil) + `]`:                                                   {400, "batches"},
		`{"jsonrpc":"2.0","id":1,"method":"ping","method":"ping"}`:                                {400, "duplicate"},
		strings.Replace(toolCall(1, "get", args{"name": "a", "z": "b"}), `"z"`, `"name"`, 1):      {400, "duplicate"},
		toolCall(1, "prelude", nil) + toolCall(2, "prelude", nil):                                 {400, "-32700"},
		`{"jsonrpc":"2.0","id":{},"method":"ping"}`:                                               {400, "an id is"},
		`{"id":1,"method":"ping"}`:                                                                {400, "2.0"},
		strings.Repeat(`{"a":`, 100_000):                                                          {400, "-32700"},
		"":                                                                                        {400, "-32700"},
		strings.Repeat(" ", 4<<20+1):                                                              {413, "limit"},
	} {
		s.post(as, body).has(want.status, want.text)
	}
	for _, method := range []string{http.MethodGet, http.MethodPut, http.MethodDelete} {
		s.request(t.Context(), method, api.ToolsPath, "", as).has(405)
	}
	for _, origin := range []string{"https://elsewhere.example", "null", "http://127.0.0.1:1"} {
		s.tool(both(as, header("Origin", origin)), "prelude", nil).has(403)
	}
	s.tool(both(as, header("Origin", s.url)), "ls", nil).succeeds()
	if s.entries() != 0 {
		t.Error("a malformed request wrote")
	}
}

func TestBadArgumentsAreNamed(t *testing.T) {
	s, as := start(t), bearer(writeToken)
	s.tool(as, "put", nil).fails(`put needs the argument \"source\"`)
	s.tool(as, "cross", args{"name": "f", "name_b": nil}).fails(`\"name_b\"`)
	s.tool(as, "get", args{"nam": "f"}).fails("nam", "did you mean")
	s.tool(as, "get", args{"name": []int{7}}).fails("name")
	s.tool(as, "explian", nil).has(200, "-32602", "did you mean explain?")
}

func TestListingsArePaged(t *testing.T) {
	s, as := start(t), bearer(writeToken)
	var source strings.Builder
	for i := range pageSize + 1 {
		fmt.Fprintf(&source, "(defn c%d [] [] Int %d)", i, i)
	}
	s.put(as, source.String()).succeeds()
	type page struct {
		Items []json.RawMessage
		Next  string `json:"next_cursor"`
	}
	for _, tool := range []string{"ls", "log"} {
		first := structured[page](s.tool(as, tool, nil))
		second := structured[page](s.tool(as, tool, args{"cursor": first.Next}))
		if len(first.Items) != pageSize || len(second.Items) == 0 || second.Next != "" {
			t.Errorf("%s has pages of %d and %d", tool, len(first.Items), len(second.Items))
		}
	}
}

func TestMetricsNameNobody(t *testing.T) {
	s := start(t)
	s.put(bearer(writeToken), adder("secret-name", 1)).succeeds()
	s.tool(bearer(writeToken), "secret-tool", nil).has(200, "unknown tool")
	s.get(nobody, "/secret-path").has(401)
	page := s.get(nobody, "/metrics").has(200, `oath_call_duration_seconds_count{tool="put"} 1`, `oath_http_requests_total{code="401"} 1`, "oath_journal_entries 2").body
	if bytes.Contains(page, []byte("secret")) || bytes.Contains(page, []byte("ci-bot")) {
		t.Errorf("the metrics hold a name:\n%s", page)
	}
	private := start(t, func(s *setup) { s.Private = true })
	private.get(nobody, "/metrics").has(401)
	private.get(bearer(readToken), "/metrics").has(200)
}

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

var localUser = store.Caller{Principal: must(principal.FromAuthor("")), Vouched: true}

// overStdio serves s on pipes, and returns the client's ends.
func overStdio(s *site) mcp.Transport {
	serverIn, clientOut := io.Pipe()
	clientIn, serverOut := io.Pipe()
	ended := make(chan error)
	go func() {
		ended <- errors.Join(s.ServeStdio(context.Background(), serverIn, serverOut, localUser), serverOut.Close())
	}()
	s.t.Cleanup(func() {
		check(s.t, clientOut.Close())
		if err := <-ended; !errors.Is(err, io.ErrClosedPipe) { // a client may leave before its last answer
			check(s.t, err)
		}
	})
	return &mcp.IOTransport{Reader: clientIn, Writer: clientOut}
}

func overHTTP(s *site) mcp.Transport {
	return &mcp.StreamableClientTransport{Endpoint: s.url + api.ToolsPath, HTTPClient: &http.Client{Transport: roundTripper(func(r *http.Request) (*http.Response, error) {
		r = r.Clone(r.Context())
		bearer(writeToken)(r.Header, "")
		return s.client.Transport.RoundTrip(r)
	})}}
}

func connect(t *testing.T, transport mcp.Transport, options *mcp.ClientOptions) *mcp.ClientSession {
	session := must(mcp.NewClient(&mcp.Implementation{Name: "test", Version: "1"}, options).Connect(t.Context(), transport, nil))
	t.Cleanup(func() { check(t, session.Close()) })
	return session
}

func textOf(result *mcp.CallToolResult) string { return result.Content[0].(*mcp.TextContent).Text }

func TestTheOfficialClient(t *testing.T) {
	for name, transport := range transports {
		t.Run(name, func(t *testing.T) {
			session := connect(t, transport(start(t)), nil)
			if !strings.Contains(session.InitializeResult().Instructions, "guide") {
				t.Error("the instructions do not point to the guide")
			}
			readOnly := map[string]bool{}
			for _, tool := range must(session.ListTools(t.Context(), nil)).Tools {
				readOnly[tool.Name] = tool.Annotations.ReadOnlyHint
			}
			if _, listed := readOnly["about"]; listed || !readOnly["get"] || readOnly["put"] || readOnly["mutate"] {
				t.Errorf("the tools, and whether each only reads: %v", readOnly)
			}
			for _, step := range []struct {
				tool      string
				arguments args
				isError   bool
				text      string
			}{
				{"put", args{"source": adder("f", 1)}, false, "tested"},
				{"put", args{"source": "(defn"}, false, "REJECTED"},
				{"eval", args{"expr": "(f 9007199254740992)"}, false, "9007199254740993"},
				{"call", args{"name": "f", "args": []any{"9007199254740992"}}, false, "9007199254740993"},
				{"call", args{"name": "f", "args": []any{true}}, true, "x: Int needs a whole number"},
				{"about", nil, false, "ssh-ed25519"},
				{"get", args{"name": "g"}, true, "error: "},
			} {
				result := must(session.CallTool(t.Context(), &mcp.CallToolParams{Name: step.tool, Arguments: step.arguments}))
				if result.IsError != step.isError || !strings.Contains(textOf(result), step.text) || (result.StructuredContent == nil) != step.isError {
					t.Errorf("%s: %+v: %s", step.tool, result, textOf(result))
				}
			}
			if guide := must(session.ReadResource(t.Context(), &mcp.ReadResourceParams{URI: guideURI})); !strings.Contains(guide.Contents[0].Text, "defn") {
				t.Error("the guide resource is not the guide")
			}
		})
	}
}

func TestAScriptCanPipeRequestsIn(t *testing.T) {
	s := newSite(t, func(s *setup) { s.RequestBytes = 1000 })
	lines := []string{
		toolCall(1, "put", args{"source": adder("f", 1), "author": "spec-agent"}) + "\r",
		"", "not json",
		toolCall(2, "put", args{"source": "(defn g [] [] Int (f 1))"}),
		toolCall(3, "put", args{"source": strings.Repeat("(", 200_000)}),
		toolCall(4, "eval", args{"expr": "(g)"}),
		toolCall(4, "log", args{"name": "f"}),
		toolCall(5, "mutate", args{"name": "f", "timeout": "0"}),
		toolCall(6, "explain", args{"name": "f"}),
	}
	var out syncBuffer
	check(t, s.ServeStdio(t.Context(), strings.NewReader(strings.Join(lines, "\n")), &out, localUser))
	answers := slices.Collect(strings.Lines(out.String()))
	for _, want := range []string{`"id":1,"result"`, "-32700", `"id":3,"error"`, "2 : Int", "spec-agent", `"spec_strength":{`} {
		if len(answers) != 8 || !strings.Contains(out.String(), want) {
			t.Fatalf("want eight answers, and %s in:\n%s", want, &out)
		}
	}
}

func TestProgressAndAnUnattendedWaitOverStdio(t *testing.T) {
	s := newSite(t)
	s.requireProofs()
	var heard syncBuffer
	session := connect(t, overStdio(s), &mcp.ClientOptions{ProgressNotificationHandler: func(_ context.Context, notice *mcp.ProgressNotificationClientRequest) {
		_, _ = fmt.Fprintln(&heard, notice.Params.Message)
	}})
	put := &mcp.CallToolParams{Name: "put", Arguments: args{"source": adder("f", 1), "wait": true}}
	put.SetProgressToken("p")
	if text := textOf(must(session.CallTool(t.Context(), put))); !strings.Contains(strings.ToLower(text), "proven") {
		t.Error(text)
	}
	eventually(t, "progress is reported", func() bool { return strings.Contains(heard.String(), "f adds: proven") })
}

func FuzzParseMessage(f *testing.F) {
	f.Add([]byte(toolCall(1, "get", args{"name": "f"})))
	f.Add([]byte(`{"jsonrpc":"2.0","id":"x","method":"m","params":{"_meta":{"oath/request":{"expires":"2030-01-01T00:00:00Z"}}}}`))
	f.Add([]byte(`{"id":[1,`))
	f.Fuzz(func(t *testing.T, data []byte) {
		request, fault := parseMessage(data)
		if fault == nil && !json.Valid(data) {
			t.Fatal("invalid JSON was taken")
		}
		if answer, err := encodeFault(request.ID, fault); err != nil || !json.Valid(answer) || bytes.Count(answer, []byte("\n")) != 1 {
			t.Fatalf("the answer is not one line of JSON: %q, %v", answer, err)
		}
	})
}
