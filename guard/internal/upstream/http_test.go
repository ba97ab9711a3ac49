package upstream

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"oath/guard/internal/jsonrpc"
)

// received is a Receiver that queues what it gets as text.
type received chan string

func (r received) Receive(m *jsonrpc.Message) { r <- string(m.Line) }
func (r received) Fail(id jsonrpc.ID, f Failure) {
	r <- fmt.Sprintf("%s %s: %s: %s", map[bool]string{true: "unsent", false: "lost"}[f.Unsent], id, f.Reason, f.Detail)
}

func init() { firstPause = time.Millisecond }

type peer struct {
	*testing.T
	server Server
	http   *httptest.Server
	got    received
}

func connect(t *testing.T, handler http.HandlerFunc) peer {
	p := peer{T: t, http: httptest.NewServer(handler), got: make(received, 16)}
	t.Cleanup(p.http.Close)
	var err error
	if p.server, err = Connect(Target{URL: p.http.URL}, p.got, io.Discard); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = p.server.Close(t.Context()) }) // a test that cares has closed it
	return p
}

func (p peer) send(line string, tool jsontext.Value) {
	p.Helper()
	m, bad := jsonrpc.Parse([]byte(line))
	if bad != nil {
		p.Fatal(bad)
	}
	if err := p.server.Send(m, tool); err != nil {
		p.Fatal(err)
	}
}

func (p peer) want(part string) {
	p.Helper()
	select {
	case got := <-p.got:
		if !strings.Contains(got, part) {
			p.Fatalf("got %s, want %s", got, part)
		}
	case <-time.After(time.Minute):
		p.Fatalf("got nothing, want %s", part)
	}
}

func stream(w http.ResponseWriter, events string) {
	w.Header().Set("Content-Type", "text/event-stream")
	_, _ = io.WriteString(w, events) // the client may have hung up
	w.(http.Flusher).Flush()
}

const (
	call  = `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"a"}}`
	reply = `{"jsonrpc":"2.0","id":1,"result":{"n":9007199254740993}}`
)

func TestEachAnswerEndsTheRequestAndNoneRepeatsIt(t *testing.T) {
	for _, test := range []struct {
		status     int
		body, want string
	}{
		{200, strings.ReplaceAll(reply, ",", ",\n"), `"result":{"n":9007199254740993}`},
		{200, "<html>", "lost 1"},
		{202, "", "lost 1"},
		{302, "", "lost 1"},
		{307, "", "unsent 1: the server answered HTTP 307"},
		{429, "", "unsent 1"},
		{503, "", "lost 1"},
		{400, `{"jsonrpc":"2.0","id":1,"error":{"code":-32022,"message":"version"}}`, "-32022"},
		{400, `{"jsonrpc":"2.0","id":null,"error":{"code":-32000,"message":"no session"}}`, "unsent 1: the server answered HTTP 400 Bad Request: no session"},
		{401, "who?", "HTTP 401"},
		{504, "the gateway gave up", "lost 1"},
	} {
		var posts atomic.Int32
		p := connect(t, func(w http.ResponseWriter, _ *http.Request) {
			posts.Add(1)
			w.Header().Set("Location", "/elsewhere")
			http.Error(w, test.body, test.status)
		})
		p.send(call, nil)
		if p.want(test.want); posts.Load() != 1 {
			t.Errorf("HTTP %d: the call was posted %d times", test.status, posts.Load())
		}
	}
}

func TestAServerThatIsDownWasNotSentTheRequest(t *testing.T) {
	p := connect(t, nil)
	p.http.Close()
	p.send(call, nil)
	p.want("unsent 1: cannot reach the server")
}

func TestABrokenStreamIsResumedIfItCanBe(t *testing.T) {
	const progress = ": comment\r\nretry: 1\r\ndata: {\"jsonrpc\":\"2.0\",\r\ndata:\"method\":\"notifications/progress\"}\r\n"
	for id, want := range map[string]string{"id: 4\n": reply, "": "lost 1"} {
		p := connect(t, func(w http.ResponseWriter, r *http.Request) {
			if r.Method == http.MethodPost {
				stream(w, progress+id+"\n")
			} else if r.Header.Get("Last-Event-ID") == "4" {
				stream(w, "data: "+reply+"\n\n")
			}
		})
		p.send(call, nil)
		p.want("notifications/progress")
		p.want(want)
	}
}

func TestAStreamLeftOpenHoldsNothingUp(t *testing.T) {
	p := connect(t, func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		stream(w, "data: "+reply+"\n\n")
		<-r.Context().Done()
	})
	p.send(call, nil)
	p.want(reply)
	p.http.Close() // waits for the client to hang up
}

func TestASessionFromStartToEnd(t *testing.T) {
	p := connect(t, func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		switch {
		case strings.Contains(string(body), `"initialize"`):
			w.Header().Set(sessionHeader, "s1")
			stream(w, `data: {"jsonrpc":"2.0","id":0,"result":{"protocolVersion":"2025-06-18"}}`+"\n\n")
		case r.Header.Get(sessionHeader) != "s1" || r.Header.Get(revisionHeader) != "2025-06-18":
			t.Errorf("%s %s came with %v", r.Method, body, r.Header)
		case r.Method == http.MethodGet:
			stream(w, `data: {"jsonrpc":"2.0","id":"q","method":"roots/list"}`+"\n\n")
			<-r.Context().Done()
		case string(body) == call:
			http.NotFound(w, r)
		default:
			w.WriteHeader(http.StatusAccepted)
		}
	})
	p.send(`{"jsonrpc":"2.0","id":0,"method":"initialize"}`, nil)
	p.send(`{"jsonrpc":"2.0","method":"notifications/initialized"}`, nil)
	p.want("protocolVersion")
	p.want("roots/list")
	p.send(call, nil)
	p.want("unsent 1: the server had lost the session")
}

func TestStatelessRequestsCarryHeadersAndAreCancelledByHangingUp(t *testing.T) {
	seen := make(chan string, 4)
	p := connect(t, func(w http.ResponseWriter, r *http.Request) {
		for name := range r.Header {
			if !strings.HasPrefix(name, "Mcp-") {
				r.Header.Del(name)
			}
		}
		_, _ = io.Copy(io.Discard, r.Body)
		seen <- fmt.Sprint(r.Header)
		stream(w, ": working\n\n")
		<-r.Context().Done()
	})
	p.send(`{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"é","arguments":{"region":"eu","o":{"n":5},"plain":1},"_meta":{"`+jsonrpc.MetaRevision+`":"2026-07-28"}}}`,
		jsontext.Value(`{"inputSchema":{"properties":{"region":{"x-mcp-header":"Region"},"plain":true,"absent":{"x-mcp-header":"A"},"o":{"properties":{"n":{"x-mcp-header":"N"}}}}}}`))
	const want = "map[Mcp-Method:[tools/call] Mcp-Name:[=?base64?w6k=?=] Mcp-Param-N:[5] Mcp-Param-Region:[eu] Mcp-Protocol-Version:[2026-07-28]]"
	if got := <-seen; got != want {
		t.Errorf("got %s", got)
	}
	p.send(string(jsonrpc.NewCancellation("1", "no longer wanted").Line), nil)
	if p.want("lost 1"); len(seen) > 0 {
		t.Error("the cancellation was posted")
	}
}
