package upstream

import (
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"oath/guard/internal/jsonrpc"
)

const (
	initialize  = `{"jsonrpc":"2.0","id":0,"method":"initialize","params":{"clientInfo":{"name":"me"}}}`
	initialized = `{"jsonrpc":"2.0","method":"notifications/initialized"}`
	list        = `{"jsonrpc":"2.0","id":2,"method":"tools/list"}`
)

func messageIn(r *http.Request) *jsonrpc.Message {
	body, _ := io.ReadAll(r.Body)
	if m, bad := jsonrpc.Parse(body); bad == nil {
		return m
	}
	return &jsonrpc.Message{}
}

func resultFor(m *jsonrpc.Message) string {
	return fmt.Sprintf(`{"jsonrpc":"2.0","id":%s,"result":{"protocolVersion":"2025-11-25","for":%q}}`, m.ID, m.Method)
}

func serve(w http.ResponseWriter, r *http.Request, m *jsonrpc.Message) {
	switch {
	case r.Method != http.MethodPost:
		w.WriteHeader(http.StatusMethodNotAllowed)
	case m.IsRequest():
		_, _ = io.WriteString(w, resultFor(m))
	default:
		w.WriteHeader(http.StatusAccepted)
	}
}

func (p peer) greet() {
	p.Helper()
	p.send(initialize, nil)
	p.want(`"for":"initialize"`)
	p.send(initialized, nil)
}

func (p peer) until(what string, holds func() bool) {
	p.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			p.Fatal("gave up waiting until", what)
		}
	}
}

func TestALostSessionIsSetUpAgainAndNoCallIsRepeated(t *testing.T) {
	for _, status := range []int{http.StatusNotFound, http.StatusBadRequest, http.StatusInternalServerError} {
		var mu sync.Mutex
		live, calls, seen := "first", 0, []string{}
		p := connect(t, func(w http.ResponseWriter, r *http.Request) {
			m, sent := messageIn(r), r.Header.Get(sessionHeader)
			mu.Lock()
			defer mu.Unlock()
			if m.Method == jsonrpc.CallTool {
				calls++
			}
			if r.Method == http.MethodPost && sent != live && (sent != "" || m.Method != jsonrpc.Initialize) {
				w.WriteHeader(status)
				return
			}
			if m.Method != "" {
				seen = append(seen, m.Method+m.Params.Object("clientInfo").Text("name")+m.Params.Text("uri"))
			}
			w.Header().Set(sessionHeader, live)
			serve(w, r, m)
		})
		p.greet()
		p.send(`{"jsonrpc":"2.0","id":5,"method":"resources/subscribe","params":{"uri":" a"}}`, nil)
		p.want("resources/subscribe")
		mu.Lock()
		live, seen = "second", nil
		mu.Unlock()
		checked := time.Now()
		for _, first := range []bool{true, false} {
			p.send(call, nil)
			if first && status == http.StatusInternalServerError {
				p.want("lost 1")
			} else {
				p.want("unsent 1: the server had lost the session")
			}
		}
		p.send(list, nil)
		p.want(`"for":"tools/list"`)
		mu.Lock()
		if got := strings.Join(seen, ","); got != "initializeme,notifications/initialized,resources/subscribe a,tools/list" || calls != 1 {
			t.Errorf("HTTP %d: the new session got %s, and the calls were posted %d times", status, got, calls)
		}
		mu.Unlock()
		if p.server.NotifiesSince(checked) {
			t.Errorf("HTTP %d: a check of the old session still counts", status)
		}
	}
}

func TestABadRequestDoesNotCostTheSession(t *testing.T) {
	var sessions atomic.Int32
	p := connect(t, func(w http.ResponseWriter, r *http.Request) {
		switch m := messageIn(r); m.Method {
		case jsonrpc.CallTool:
			w.WriteHeader(http.StatusBadRequest)
		case jsonrpc.Initialize:
			w.Header().Set(sessionHeader, fmt.Sprint(sessions.Add(1)))
			fallthrough
		default:
			serve(w, r, m)
		}
	})
	p.greet()
	p.send(call, nil)
	p.want("unsent 1: the server answered HTTP 400")
	p.send(list, nil)
	if p.want("tools/list"); sessions.Load() != 1 {
		t.Errorf("%d sessions", sessions.Load())
	}
}

func TestRedirectsCookiesAndABusySpell(t *testing.T) {
	var busy, calls atomic.Int32
	p := connect(t, func(w http.ResponseWriter, r *http.Request) {
		m := messageIn(r)
		if m.Method == jsonrpc.CallTool {
			calls.Add(1)
		}
		switch _, err := r.Cookie("machine"); {
		case r.URL.Path != "/mcp/":
			http.Redirect(w, r, "/mcp/", http.StatusMovedPermanently)
		case m.Method == jsonrpc.ListTools && busy.Add(1) < 4:
			w.Header().Set("Retry-After", "0")
			w.WriteHeader([]int{429, 503}[busy.Load()%2])
		case m.Method == jsonrpc.Initialize:
			http.SetCookie(w, &http.Cookie{Name: "machine", Value: "a"})
			serve(w, r, m)
		case err != nil:
			t.Errorf("%s came without the cookie", m.Method)
		default:
			serve(w, r, m)
		}
	})
	p.greet()
	p.send(list, nil)
	p.want(`"for":"tools/list"`)
	p.send(call, nil)
	if p.want(`"for":"tools/call"`); calls.Load() != 1 {
		t.Errorf("the call was posted %d times", calls.Load())
	}
}

func TestWhereARedirectMayLead(t *testing.T) {
	for _, test := range [][3]string{
		{"https://a.test/mcp", "https://A.test:443/mcp/", "https://A.test:443/mcp/"},
		{"https://a.test/mcp", "http://a.test/mcp/", "https://a.test/mcp/"},
		{"http://a.test/mcp", "https://a.test/mcp", "https://a.test/mcp"},
		{"https://a.test/mcp", "https://a.test:8443/mcp", ""},
		{"https://a.test/mcp", "https://a.test.b.test/mcp", ""},
		{"http://a.test:1/mcp", "http://a.test:2/mcp", ""},
	} {
		given, _ := url.Parse(test[0])
		named, _ := url.Parse(test[1])
		if got, same := (&endpoint{given: given}).sameOrigin(named); same != (test[2] != "") || same && got.String() != test[2] {
			t.Errorf("%q: got %s, %v", test, got, same)
		}
	}
}

func TestNoticesAreListenedForAgainAndAGapIsKnown(t *testing.T) {
	var gets atomic.Int32
	cut := make(chan struct{})
	p := connect(t, func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodGet {
			serve(w, r, messageIn(r))
			return
		}
		switch gets.Add(1) {
		case 1:
			stream(w, "retry: 1\n\n")
			<-cut
		case 2, 3:
			w.WriteHeader([]int{503, 404}[gets.Load()-2])
		default:
			stream(w, "event: ping\ndata: 1\n\n"+`data: {"jsonrpc":"2.0","method":"news"}`+"\n\n")
			<-r.Context().Done()
		}
	})
	p.greet()
	var checked time.Time
	p.until("the stream is open", func() bool { checked = time.Now(); return gets.Load() == 1 && p.server.NotifiesSince(checked) })
	close(cut)
	if p.want("news"); p.server.NotifiesSince(checked) || !p.server.NotifiesSince(time.Now()) {
		t.Error("only a check after the gap should count")
	}
}

func TestHTTPWithSSE(t *testing.T) {
	events := make(chan string, 8)
	var sessions, calls atomic.Int32
	p := connect(t, func(w http.ResponseWriter, r *http.Request) {
		switch m := messageIn(r); {
		case r.Method == http.MethodGet:
			stream(w, fmt.Sprintf("\ufeffevent: endpoint\r\ndata: /messages?s=%d\r\n\r\n", sessions.Add(1)))
			for {
				select {
				case event := <-events:
					if event == "" {
						return
					}
					stream(w, "event: message\ndata: "+event+"\n\n")
				case <-r.Context().Done():
					return
				}
			}
		case r.URL.RawQuery != fmt.Sprint("s=", sessions.Load()):
			w.WriteHeader(http.StatusMethodNotAllowed)
		case m.Method == jsonrpc.CallTool:
			calls.Add(1)
			events <- ""
		case m.IsRequest():
			events <- resultFor(m)
		}
	})
	p.greet()
	p.send(call, nil)
	p.want("lost 1")
	p.send(list, nil)
	if p.want(`"for":"tools/list"`); sessions.Load() != 2 || calls.Load() != 1 {
		t.Errorf("%d sessions and %d calls", sessions.Load(), calls.Load())
	}
}
