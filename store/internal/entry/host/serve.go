package host

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"
	"time"
)

// Request has the fields of the datatype, in order.
type Request struct {
	Method, Path string
	Headers      []Header
	Body         []byte
	ReceivedAt   int64
}

// Response has the fields of the datatype, in order.
type Response struct {
	Status  int64
	Headers []Header
	Body    []byte
}

// Header is one line of a request or a response.
type Header struct{ Name, Value string }

// Handler is an entry point that answers requests.
type Handler func(context.Context, Request) (Response, error)

const (
	maxBody   = 16 << 20
	ioTimeout = 30 * time.Second
)

// Serve answers requests until a signal ends the program, and returns the exit code.
func Serve(handler Handler) int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", cmp.Or(os.Getenv("OATH_HTTP_ADDR"), "127.0.0.1:8080"))
	if err != nil {
		return Fail(fmt.Errorf("OATH_HTTP_ADDR: %w", err))
	}
	fmt.Fprintf(os.Stderr, "listening on http://%s\n", listener.Addr())
	server := &http.Server{Handler: handler, ReadTimeout: ioTimeout, WriteTimeout: 4 * ioTimeout, DisableGeneralOptionsHandler: true}
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(listener) }()
	select {
	case err = <-failed:
	case <-ctx.Done():
		stop()
		grace, cancel := context.WithTimeout(context.Background(), ioTimeout)
		defer cancel()
		err = server.Shutdown(grace)
	}
	if err != nil {
		return Fail(err)
	}
	return 0
}

func (handler Handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	request, err := readRequest(w, r)
	if tooLarge := new(http.MaxBytesError); errors.As(err, &tooLarge) {
		http.Error(w, "the body is larger than 16 MiB", http.StatusRequestEntityTooLarge)
		return
	} else if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	response, err := handler(r.Context(), request)
	if err == nil {
		err = response.check()
	}
	if err != nil {
		Fail(err) // The cause may hold a secret, so the client is not told it.
		http.Error(w, "the handler failed", http.StatusInternalServerError)
		return
	}
	w.Header()["Content-Type"] = nil // Otherwise net/http would guess one.
	for _, header := range response.Headers {
		if !slices.Contains(framing[:2], strings.ToLower(header.Name)) {
			w.Header().Add(header.Name, header.Value)
		}
	}
	w.WriteHeader(int(response.Status))
	_, _ = w.Write(response.Body) // The client has left, or the status allows no body.
}

// framing headers describe one connection, and not the request. The first two delimit a body.
var framing = []string{
	"content-length", "transfer-encoding", "connection", "keep-alive", "proxy-authenticate", "proxy-authorization", "te", "trailer", "upgrade",
}

// readRequest gives one value for one request, however it was carried. Bytes past ASCII
// outside the body are refused, as they have no one reading as characters.
func readRequest(w http.ResponseWriter, r *http.Request) (request Request, err error) {
	request = Request{Method: r.Method, Path: r.RequestURI, ReceivedAt: time.Now().Unix()}
	if _, rest, absolute := strings.Cut(r.RequestURI, "://"); absolute && r.URL.IsAbs() {
		request.Path = "/" + strings.TrimPrefix(rest[strings.IndexAny(rest+"/", "/?"):], "/")
	}
	omitted := map[string]bool{}
	for _, name := range append(strings.Split(strings.Join(r.Header["Connection"], ","), ","), framing...) {
		omitted[strings.ToLower(strings.Trim(name, " \t"))] = true
	}
	if r.Host != "" {
		request.Headers = []Header{{"host", r.Host}}
	}
	for name, values := range r.Header {
		for _, value := range values {
			if name := strings.ToLower(name); !omitted[name] {
				request.Headers = append(request.Headers, Header{name, value})
			}
		}
	}
	slices.SortStableFunc(request.Headers, func(a, b Header) int { return strings.Compare(a.Name, b.Name) })
	if !printable(request.Path) || slices.ContainsFunc(request.Headers, func(h Header) bool { return !printable(h.Value) }) {
		return request, errors.New("the path and the headers must be printable ASCII")
	}
	request.Body, err = io.ReadAll(http.MaxBytesReader(w, r.Body, maxBody))
	return request, err
}

func printable(text string) bool {
	return !strings.ContainsFunc(text, func(r rune) bool { return r != '\t' && (r < ' ' || r > '~') })
}

// check refuses what net/http would drop or alter.
func (r Response) check() error {
	if r.Status < 200 || r.Status > 599 {
		return fmt.Errorf("the status %d is outside 200..599", r.Status)
	}
	for _, h := range r.Headers {
		if h.Name == "" || strings.ContainsAny(h.Name, "\t \"(),/:;<=>?@[\\]{}") || !printable(h.Name+h.Value) {
			return fmt.Errorf("the header %.80q has a character that HTTP does not allow", h.Name)
		}
	}
	return nil
}
