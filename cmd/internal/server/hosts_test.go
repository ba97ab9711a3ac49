package server

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"oath/cmd/internal/api"
)

var forwarded = header("X-Forwarded-For", "192.0.2.1")

func TestAForwardedRequestComesFromBeyond(t *testing.T) {
	s := start(t, func(s *setup) { s.TokensFile, s.hosts = "", []string{"oath.example"} })
	key := signedBy(keyOf("a"))
	s.tool(key, "ls", nil).succeeds()
	for _, proxy := range []credential{
		forwarded, header("X-Forwarded-For", "127.0.0.1"), header("X-Forwarded-For", ""), header("x-forwarded-proto", "https"),
		header("Forwarded", "for=192.0.2.1"), header("Via", "1.1 proxy"), header("X-Real-IP", "192.0.2.1"), header("Host", "oath.example"),
	} {
		s.tool(both(key, proxy), "ls", nil).has(403, "--open")
	}
	public := start(t, func(s *setup) { s.PublicReads = true })
	public.put(both(key, forwarded), adder("f", 1)).fails("--open")
}

func TestRightsByAddress(t *testing.T) {
	s := newSite(t, func(s *setup) { s.TokensFile = "" })
	handler := s.handler(nil) // as if it listened on every address
	put := func(key, from, proto string, n int) reply {
		body := toolCall(1, "put", args{"source": adder("f", n)})
		request := httptest.NewRequestWithContext(t.Context(), http.MethodPost, "http://localhost"+api.ToolsPath, strings.NewReader(body))
		request.RemoteAddr = from
		request.ProtoMajor, request.ProtoMinor, _ = http.ParseHTTPVersion(proto)
		signedBy(keyOf(key))(request.Header, body)
		response := httptest.NewRecorder()
		handler.ServeHTTP(deadlineless{response}, request)
		return reply{t: t, status: response.Code, body: response.Body.Bytes()}
	}
	for _, from := range []string{"192.0.2.1:1", "[2001:db8::1]:1", "[::ffff:192.0.2.1]:1", ""} {
		put("a", from, "HTTP/1.1", 1).has(403, "--open")
	}
	put("a", "127.0.0.1:1", "HTTP/1.0", 1).has(403, "--open")
	put("a", "127.0.0.1:1", "HTTP/1.1", 1).succeeds(`"accepted"`)
	put("b", "[::1]:1", "HTTP/1.1", 2).succeeds(`"blocked"`, "first binder")
}

// deadlineless lets a recorder take the server's write deadlines.
type deadlineless struct{ *httptest.ResponseRecorder }

func (deadlineless) SetWriteDeadline(time.Time) error { return nil }

func TestALoopbackServerAnswersOnlyToItsNames(t *testing.T) {
	s := start(t, func(s *setup) { s.PublicReads, s.hosts = true, []string{"Oath.Example"} })
	for host, status := range map[string]int{
		"localhost": 200, "LOCALHOST.:1": 200, "[::1]:80": 200, "oath.example:443": 200,
		"other.example": 403, "localhost.example": 403, "127.0.0.1.example": 403, "x.oath.example": 403, "0.0.0.0": 403,
	} {
		as := header("Host", host)
		s.tool(both(as, header("Origin", "https://"+host)), "ls", nil).has(status)
		for _, path := range []string{gitRefs, "/metrics", "/healthz"} {
			s.get(as, path).has(status)
		}
	}
	start(t).get(both(header("Host", "oath.example"), bearer(readToken)), gitRefs).has(403, "--host")
}

func TestMetricsFromBeyondNeedAReader(t *testing.T) {
	s := start(t)
	ofStranger, _ := s.mint(keyOf("a"), nil)
	s.get(nobody, "/metrics").has(200)
	s.get(forwarded, "/metrics").has(401)
	s.get(both(forwarded, bearer(ofStranger)), "/metrics").has(403, "--open")
	s.get(both(forwarded, bearer(readToken)), "/metrics").has(200)
	s.get(forwarded, "/healthz").has(200)
	start(t, func(s *setup) { s.Open = true }).get(forwarded, "/metrics").has(200)
}
