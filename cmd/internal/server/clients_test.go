package server

import (
	"context"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"oath/cmd/internal/ops"
	"oath/store"
)

var transports = map[string]func(*site) mcp.Transport{"stdio": overStdio, "http": overHTTP}

// asScript is a caller with no handshake.
var asScript = bearer(writeToken)

func rawCall(tool, arguments string) string {
	return fmt.Sprintf(`{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":%q,"arguments":%s}}`, tool, arguments)
}

func hello(id int, client, version string) string {
	return fmt.Sprintf(`{"jsonrpc":"2.0","id":%d,"method":"initialize","params":{"protocolVersion":%q,"capabilities":{},"clientInfo":{"name":%q,"version":"1"}}}`, id, version, client)
}

func cancellation(id string) string {
	return `{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":` + id + `}}`
}

func (s *site) piped(lines ...string) string {
	var out syncBuffer
	check(s.t, s.ServeStdio(s.t.Context(), strings.NewReader(strings.Join(lines, "\n")), &out, localUser))
	return out.String()
}

func TestArgumentsAreTakenAsClientsSendThem(t *testing.T) {
	s := start(t)
	s.put(asScript, adder("f", 1)+adder("g", 2)).succeeds()
	s.put(asScript, adder("f", 3)).succeeds()
	for _, c := range []struct{ tool, arguments, want string }{
		{"ls", `{"limit": 1.0}`, "more follow"},
		{"ls", `{"limit": "1"}`, "more follow"},
		{"ls", `{"limit": " 1.0"}`, "more follow"},
		{"ls", `{"limit": "", "show": "", "level": null}`, `"name":"g"`},
		{"ls", `"{\"limit\": 1}"`, "more follow"},
		{"ls", `[]`, `"name":"g"`},
		{"ls", `null`, `"name":"g"`},
		{"log", `{"cursor": 3.0, "limit": "null"}`, `"seq":2`},
		{"context", `{"names": "[\"f\", \"g\"]", "budget": "1e3"}`, "2 definitions"},
		{"context", `{"names": "f"}`, "1 definition"},
		{"eval", `{"expr": 5}`, "5 : Int"},
		{"eval", `{"expr": 5.0}`, ": Rat"},
		{"eval", `{"expr": true}`, "true : Bool"},
		{"call", `{"name": "g", "args": "[9007199254740993]"}`, "9007199254740995"},
		{"call", `{"name": "g", "args": [5.0]}`, `"text":"7\n"`},
		{"mutate", `{"all": "True", "timeout": 0}`, "killed"},
		{"revert", `{"name": "f", "version": 1, "dry_run": 1}`, "dry run"},
		{"guide", `{"random_string": "x"}`, `"ignored_arguments":["random_string"]`},
		{"put", `{"source": "(defn h [] [] Int 1)", "wait_for_previous": true, "explanation": "the dry run passed"}`, "does not have: explanation, wait_for_previous"},
	} {
		s.post(asScript, rawCall(c.tool, c.arguments)).succeeds(c.want)
	}
	for _, arguments := range []string{`{"limit": 1.5}`, `{"limit": "many"}`, `{"limit": 1e400}`, `{"limit": "NaN"}`, `{"limit": [1]}`} {
		s.post(asScript, rawCall("ls", arguments)).fails("limit")
	}
	s.post(asScript, rawCall("ls", `"{\"limit\": 1, \"limit\": 2}"`)).fails("limit")
	s.post(asScript, rawCall("ls", `7`)).fails("arguments")
	s.post(asScript, rawCall("eval", `{"expression": "1"}`)).fails(`needs the argument \"expr\"`, "does not have: expression")
}

func TestAnAttemptAtADryRunNeverWrites(t *testing.T) {
	s := start(t)
	s.put(asScript, adder("f", 1)).succeeds()
	before := s.entries()
	attempts := []string{`"dry_run": "yes"`, `"dry_run": 2`, `"dry_run": [true]`, `"options": {"dry_run": true}`, `"mode": "preview"`, `"flags": ["--dry-run"]`}
	for _, name := range []string{"dryRun", "dry-run", "DRY_RUN", "dryrun", "dry", "dyr_run", "dr_run", "dry_rn", "try_run", "is_dry_run", " dry_run",
		"preview", "simulate", "validate_only", "no_commit", "check"} {
		attempts = append(attempts, fmt.Sprintf(`%q: true`, name))
	}
	for _, attempt := range attempts {
		s.post(asScript, rawCall("put", `{"source": "(defn g [] [] Int 1)", `+attempt+`}`)).fails("dry_run")
		s.post(asScript, rawCall("unbind", `{"name": "f", `+attempt+`}`)).fails("nothing was done")
	}
	s.post(asScript, rawCall("put", `{"source": "(defn g [] [] Int 1)"}, "dry_run": true`)).has(http.StatusBadRequest, "belongs in the arguments")
	s.tool(asScript, "rename", args{"name": "f", "to": "g", "dry_run": true}).fails("rename has no dry run")
	s.tool(asScript, "put", args{"source": adder("g", 1), "dry_run": "TRUE"}).succeeds("dry run")
	if s.entries() != before {
		t.Error("one of them wrote")
	}
	s.tool(asScript, "unbind", args{"name": "f", "dry_run": false}).succeeds("unbound")
}

func TestEachFormOfAResultIsComplete(t *testing.T) {
	s := start(t)
	s.put(asScript, adder("f", 1)+"(defn g [] [] Int (f 1))").succeeds()
	s.put(asScript, adder("f", 2)).succeeds()
	for tool, arguments := range map[string]args{"put": {"source": adder("h", 1)}, "revert": {"name": "f"}, "update": {"names": []string{"f"}}} {
		arguments["dry_run"] = true
		body := string(s.tool(asScript, tool, arguments).succeeds(`"would_accept"`, "dry run: nothing was recorded").body)
		if strings.Contains(body, "accepted") || strings.Contains(body, `"moved"`) || strings.Count(body, `"dry_run":true`) != 1 {
			t.Errorf("a dry run of %s: %s", tool, body)
		}
	}
	s.write(store.PolicyFile(s.config.Store.Journal().Dir()), `{"rules": [{"names": ["b"], "require_authorship_separation": true}]}`)
	s.tool(asScript, "put", args{"source": adder("b", 1), "dry_run": true}).succeeds("BLOCKED: the name would not move")

	bundle := regexp.MustCompile(`bundle_b64: ([\w+/=]+)`).FindSubmatch(s.tool(asScript, "export", args{"name": "g"}).succeeds().body)
	start(t).tool(asScript, "import", args{"bundle_b64": string(bundle[1])}).succeeds(`"name":"g"`, `"accepted"`)

	partial := ops.Result{Text: "so far", JSON: []byte(`{"items":[]}`)}.Answer(timeLimitError(time.Second))
	var got struct{ Error string }
	if check(t, json.Unmarshal(partial.Structured, &got)); !strings.Contains(got.Error, "time limit") {
		t.Errorf("the JSON hides the error: %s", partial.Structured)
	}
}

func TestAnAgentGetsEachResultOnce(t *testing.T) {
	for name, transport := range transports {
		for client, wantJSON := range map[string]bool{"claude-code": false, "Visual Studio Code - Insiders": false, "Zed": false, "zedbot": true, "a-program": true} {
			s := start(t)
			session := must(mcp.NewClient(&mcp.Implementation{Name: client, Version: "1"}, nil).Connect(t.Context(), transport(s), nil))
			result := must(session.CallTool(t.Context(), &mcp.CallToolParams{Name: "eval", Arguments: args{"expr": "1"}}))
			check(t, session.Close())
			// That client names itself in each call, and these in the handshake.
			call := toolCall(2, "eval", args{"expr": "1"})
			var classic string
			if name == "stdio" {
				classic = s.piped(hello(1, client, "2025-06-18"), call)
			} else {
				id := s.post(asScript, hello(1, client, "2025-06-18")).header.Get(sessionHeader)
				classic = string(s.post(both(asScript, header(sessionHeader, id)), call).body)
			}
			if textOf(result) != "1 : Int\n" || (result.StructuredContent != nil) != wantJSON ||
				!strings.Contains(classic, "1 : Int") || strings.Contains(classic, "structuredContent") != wantJSON {
				t.Errorf("%s over %s got %+v, and after a handshake %s", client, name, result, classic)
			}
		}
	}
}

func TestACallCanAskForOneForm(t *testing.T) {
	s := start(t)
	for form, want := range map[string][2]bool{"text": {true, false}, "json": {false, true}, "other": {true, true}} {
		call := `{"jsonrpc":"2.0","id":2,"method":"tools/call","params":{"name":"eval","arguments":{"expr":"1"},"_meta":{"oath/result":"` + form + `"}}}`
		for _, out := range []string{string(s.post(asScript, call).body), s.piped(hello(1, "claude-code", "2025-06-18"), call)} {
			if got := [2]bool{strings.Contains(out, "1 : Int"), strings.Contains(out, "structuredContent")}; got != want {
				t.Errorf("asked for %s, and got %s", form, out)
			}
		}
	}
}

func TestTextResultsSpareOnlyScriptsWithNoHandshake(t *testing.T) {
	s := newSite(t, func(s *setup) { s.prepare = func(s *Server) { s.config.TextResults = true } })
	call := toolCall(2, "eval", args{"expr": "1"})
	if out := s.piped(call, hello(1, "a-program", "2025-06-18"), call); strings.Count(out, "1 : Int") != 2 || strings.Count(out, "structuredContent") != 1 {
		t.Error(out)
	}
}

func TestTheListOfToolsIsShortAndPortable(t *testing.T) {
	body := start(t).post(asScript, `{"jsonrpc":"2.0","id":1,"method":"tools/list"}`).has(http.StatusOK, `"find_implies"`).body
	if len(body) > 11_000 {
		t.Errorf("the list has %d bytes, and every agent pays for them", len(body))
	}
	var list struct {
		Result struct{ Tools []struct{ InputSchema args } }
	}
	check(t, json.Unmarshal(body, &list))
	var portable func(schema args) bool
	portable = func(schema args) bool {
		for keyword := range schema {
			if !slices.Contains([]string{"type", "description", "properties", "required", "items"}, keyword) {
				return false
			}
		}
		properties, hasProperties := schema["properties"].(args)
		for _, property := range properties {
			if !portable(property.(args)) {
				return false
			}
		}
		items, _ := schema["items"].(args)
		kind := schema["type"]
		return kind == "string" || kind == "integer" || kind == "boolean" || kind == "object" && hasProperties || kind == "array" && portable(items)
	}
	for _, tool := range list.Result.Tools {
		if !portable(tool.InputSchema) {
			t.Errorf("some model's API refuses %v", tool.InputSchema)
		}
	}
}

func TestAnyOrderOfProbingAndHandshake(t *testing.T) {
	const meta = `"_meta":{"io.modelcontextprotocol/protocolVersion":"2026-07-28","io.modelcontextprotocol/clientCapabilities":{}}`
	request := func(id int, method, params string) string {
		return fmt.Sprintf(`{"jsonrpc":"2.0","id":%d,"method":%q,"params":{%s}}`, id, method, params)
	}
	steps := []struct{ line, want string }{
		{hello(1, "a", "2025-03-26"), `"id":1,"result":.*"protocolVersion":"2025-03-26"`},
		{hello(2, "a", "2099-01-01"), `"id":2,"result":.*"protocolVersion":"2025-11-25"`},
		{request(3, "server/discover", meta), `"id":3,"result":.*"2026-07-28"`},
		{request(4, "server/discover", ""), `"id":4,"error":{"code":-32601`},
		{request(5, "tools/list", ""), `"id":5,"result":.*"inputSchema"`},
		{request(6, "tools/list", meta), `"id":6,"result":.*"resultType":"complete".*"inputSchema"`},
		{request(7, "tools/call", `"name":"ls",`+meta), `"id":7,"result":.*nothing to list`},
		{request(8, "resources/list", ""), `"id":8,"result":.*oath://guide`},
		{request(9, "prompts/list", ""), `"id":9,"result"`},
		{request(10, "ping", ""), `"id":10,"result"`},
		{request(11, "no/such", ""), `"id":11,"error":{"code":-32601`},
		{request(12, "subscriptions/listen", `"notifications":{"toolsListChanged":true},`+meta), `"id":12,"result"`},
		{`{"jsonrpc":"2.0","id":13,"method":"initialize","params":null}`, `"id":13,"result"`},
		{`{"jsonrpc":"2.0","method":"notifications/initialized"}`, ""},
		{cancellation("99"), ""},
	}
	s, random := start(t), rand.New(rand.NewPCG(1, 2))
	s.post(both(asScript, header(versionHeader, firstStatelessVersion)), steps[0].line).has(http.StatusOK, "2025-03-26")
	for range 30 {
		var lines []string
		for _, i := range random.Perm(len(steps)) {
			lines = append(lines, steps[i].line)
		}
		out := s.piped(lines...)
		for _, step := range steps {
			if !regexp.MustCompile(step.want).MatchString(out) {
				t.Fatalf("want %s after\n%s\nand got %s", step.want, strings.Join(lines, "\n"), regexp.MustCompile(`(?m)^(.{200}).*`).ReplaceAllString(out, "$1"))
			}
		}
	}
}

func TestACancelledCallOverStdioHasNoAnswer(t *testing.T) {
	out := newSite(t, withStub(untilCancelled)).piped(toolCall(1, "stub", nil), cancellation("1"), toolCall(1, "eval", args{"expr": "7"}))
	if strings.Count(out, "\n") != 1 || !strings.Contains(out, "7 : Int") {
		t.Errorf("want only the answer to the second call, and got %s", out)
	}
}

func TestACancellationOverHTTPEndsOnlyItsOwnCall(t *testing.T) {
	ended := make(chan error, 3)
	s := start(t, withStub(func(ctx context.Context) error {
		defer func() { ended <- context.Cause(ctx) }()
		return untilCancelled(ctx)
	}))
	inSession := func() credential {
		return both(asScript, header(sessionHeader, s.post(asScript, hello(0, "a", "2025-11-25")).header.Get(sessionHeader)))
	}
	callers := []credential{inSession(), inSession(), asScript}
	var replies []chan reply
	for _, as := range callers {
		answer := make(chan reply, 1)
		replies = append(replies, answer)
		go func() { answer <- s.tool(as, "stub", nil) }()
	}
	s.awaitRunning(len(callers))
	s.post(bearer(otherToken), cancellation("1")).has(http.StatusAccepted)
	s.post(asScript, cancellation(`"1"`)).has(http.StatusAccepted)
	for i, as := range callers {
		if s.tool(asScript, "ls", nil).succeeds(); len(ended) != i {
			t.Fatalf("%d cancellations ended %d calls", i, len(ended))
		}
		s.post(as, cancellation("1")).has(http.StatusAccepted)
		(<-replies[i]).fails("cancelled")
	}
}

func TestAStrangerCannotCancelAnAnonymousCall(t *testing.T) {
	release := make(chan struct{})
	s := start(t, func(s *setup) { s.PublicReads = true }, withStub(func(ctx context.Context) error {
		<-release
		return ctx.Err()
	}))
	answer := make(chan reply)
	go func() { answer <- s.tool(nobody, "stub", nil) }()
	s.awaitRunning(1)
	s.post(nobody, cancellation("1")).has(http.StatusAccepted)
	close(release)
	(<-answer).succeeds("done")
}

func FuzzArguments(f *testing.F) {
	f.Add(`{"names": "[\"f\"]", "budget": "5.0", "x": {}}`)
	f.Add(`"{\"names\": \"f\", \"budget\": \"\"}"`)
	s := newSite(f)
	f.Fuzz(func(t *testing.T, arguments string) {
		out, err := ops.Context.Invoke(t.Context(), s.envFor(localUser, nil), []byte(arguments), "")
		if answer := out.Answer(err); !answer.IsError {
			t.Errorf("an empty store has a context: %+v", answer)
		}
	})
}
