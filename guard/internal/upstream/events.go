package upstream

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"mime"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"oath/guard/internal/jsonrpc"
)

const (
	defaultPause = time.Second
	closeTimeout = 100 * time.Millisecond
	leastPause   = 10 * time.Millisecond
	longestPause = 15 * time.Second
	// legacyTimeout is how long a server has to show that it speaks HTTP+SSE.
	legacyTimeout = 10 * time.Second
)

// An eventReader reads server-sent events, over any number of connections.
type eventReader struct {
	lastID string
	pause  time.Duration // before the stream is opened again
}

// read calls take with the kind and the data of each event, until take returns false.
func (r *eventReader) read(body io.Reader, take func(kind string, data []byte) bool) error {
	lines := jsonrpc.NewReader(body)
	var data []byte
	id, kind := r.lastID, ""
	for {
		line, err := lines.Line()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		if len(line) == 0 {
			if r.lastID = id; len(bytes.TrimSpace(data)) > 0 && !take(cmp.Or(kind, "message"), data) {
				return nil
			}
			data, kind = data[:0], ""
			continue
		}
		field, value, _ := bytes.Cut(bytes.TrimPrefix(line, []byte("\ufeff")), []byte(":"))
		value = bytes.TrimPrefix(value, []byte(" "))
		switch string(field) {
		case "data":
			if data = append(append(data, value...), '\n'); len(data) > jsonrpc.MaxLine {
				return jsonrpc.ErrTooLong
			}
		case "event":
			kind = string(value)
		case "id":
			id = string(value)
		case "retry":
			if ms, err := strconv.ParseUint(string(value), 10, 31); err == nil {
				r.pause = max(time.Duration(ms)*time.Millisecond, leastPause)
			}
		}
	}
}

func isEventStream(response *http.Response) bool {
	kind, _, err := mime.ParseMediaType(response.Header.Get("Content-Type"))
	return err == nil && kind == "text/event-stream" && response.StatusCode == http.StatusOK
}

// drainAndClose closes a stream. It first reads on for a moment, since the connection can be
// reused if the stream ends by itself.
func drainAndClose(body io.ReadCloser) error {
	defer time.AfterFunc(closeTimeout, func() { _ = body.Close() }).Stop()
	_, _ = io.Copy(io.Discard, body) // all that mattered has been read
	return body.Close()
}

// takeEvent delivers an event that is a message. Others keep a connection alive.
func (e *endpoint) takeEvent(kind string, data []byte) bool {
	if kind == "message" {
		m, bad := jsonrpc.Skim(data)
		e.deliver(data, m, bad)
	}
	return true
}

// A noStream is the status with which a server declined to open an event stream.
type noStream int

func (status noStream) Error() string {
	return fmt.Sprintf("the server answered HTTP %d when asked for its event stream", int(status))
}

// temporary reports whether a stream that could not be opened may be there later.
func temporary(err error) bool {
	status, declined := errors.AsType[noStream](err)
	return !declined || status == http.StatusConflict || status == http.StatusTooManyRequests || status == http.StatusRequestTimeout ||
		status >= http.StatusInternalServerError && status != http.StatusNotImplemented
}

// openStream asks for the events after lastID. It also returns where redirects led.
func (e *endpoint) openStream(ctx context.Context, lastID string) (io.ReadCloser, *url.URL, error) {
	address := e.location()
	for try := 1; ; try++ {
		header := e.header()
		header.Set("Accept", "text/event-stream")
		if lastID != "" {
			header.Set("Last-Event-ID", lastID)
		}
		response, err := e.do(ctx, http.MethodGet, address, header, nil)
		if err != nil {
			return nil, nil, err
		} else if isEventStream(response) {
			return response.Body, address, nil
		}
		e.logError(drainAndClose(response.Body))
		named, err := response.Location()
		again := err == nil && try < maxTries
		if again {
			address, again = e.sameOrigin(named)
		}
		if !again {
			return nil, nil, noStream(response.StatusCode)
		}
	}
}

// follow reads an event stream until the request is answered. A server may
// hang up early, and is then asked for the events after the last one seen.
func (x *exchange) follow(stream io.ReadCloser) *Failure {
	events, legacy := eventReader{pause: defaultPause}, false
	for {
		err := events.read(stream, func(kind string, data []byte) bool {
			legacy = kind == "endpoint" && x.message.Method == jsonrpc.Initialize // some answer a POST as they do a GET
			return x.e.takeEvent(kind, data) && !legacy && !IsClosed(x.answered)
		})
		failure := hungUp(errors.Join(err, drainAndClose(stream)))
		if legacy {
			x.e.tryLegacy(x.ctx, failure)
		}
		if legacy || IsClosed(x.answered) || events.lastID == "" || !failure.Temporary {
			return failure
		}
		for try := 1; ; try++ {
			waitFor(x.ctx, events.pause, x.answered)
			if stream, _, err = x.e.openStream(x.ctx, events.lastID); err == nil {
				break
			}
			if !temporary(err) || try == maxTries || x.ctx.Err() != nil || IsClosed(x.answered) {
				return hungUp(err)
			}
		}
	}
}

func (e *endpoint) startListening(s *session) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if !s.listening {
		s.listening = true
		go e.listen(s)
	}
}

func (e *endpoint) setStream(s *session, listening bool, since time.Time) {
	e.mu.Lock()
	defer e.mu.Unlock()
	s.listening, s.streamSince = listening, since
}

// listen keeps open the stream that carries the server's own requests and notifications. If
// the server has ever offered one, listen reopens it until the session ends.
func (e *endpoint) listen(s *session) {
	events, offered := eventReader{pause: defaultPause}, false
	for failures := 0; !s.lost(); waitFor(s.ctx, max(events.pause, min(events.pause<<min(failures, 10), longestPause)), nil) {
		stream, _, err := e.openStream(s.ctx, events.lastID)
		if err == nil {
			offered, failures = true, 0
			e.setStream(s, true, time.Now())
			_ = events.read(stream, e.takeEvent) // proxies cut idle streams as a matter of course
			e.setStream(s, true, time.Time{})
			e.logError(stream.Close())
			continue
		}
		if status, declined := errors.AsType[noStream](err); declined && !temporary(err) {
			if !offered {
				e.setStream(s, false, time.Time{})
				return
			}
			if e.confirmLoss(s, int(status)) {
				e.renew() // if it fails, the next request tries again
				return
			}
			events.lastID = "" // the server may have forgotten it
		}
		if failures++; failures == 1 {
			e.logError(fmt.Errorf("until the server's notices can be heard again, each read is checked: %w", err))
		}
	}
}

// tryLegacy reports whether a server that has turned an initialize away speaks
// HTTP+SSE, the transport of revision 2024-11-05. If so, the next try uses it.
func (e *endpoint) tryLegacy(ctx context.Context, failure *Failure) bool {
	e.mu.Lock()
	known := e.setup.legacy
	e.mu.Unlock()
	if known {
		return false
	}
	if refusal := e.openLegacy(ctx, e.current()); refusal != nil {
		failure.Detail = cmp.Or(failure.Detail, "nor does it speak HTTP+SSE: "+refusal.Detail)
		return false
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	e.setup.legacy, failure.Temporary = true, true
	return true
}

// openLegacy opens the stream that is a session of HTTP+SSE. Its first event
// says where to post messages, and the session ends when it does.
func (e *endpoint) openLegacy(ctx context.Context, s *session) *Failure {
	ctx, cancel := context.WithTimeout(ctx, legacyTimeout)
	defer cancel()
	defer context.AfterFunc(ctx, s.end)()
	stream, base, err := e.openStream(s.ctx, "")
	if err != nil {
		return &Failure{Reason: "cannot open the server's event stream", Detail: err.Error(), Unsent: true, Temporary: temporary(err)}
	}
	named := make(chan struct{})
	go func() {
		defer s.end()
		_ = new(eventReader).read(stream, func(kind string, data []byte) bool { // its requests report the loss
			if kind != "endpoint" || IsClosed(named) {
				return e.takeEvent(kind, data)
			}
			address, err := base.Parse(string(bytes.TrimSpace(data)))
			if err != nil {
				return false
			}
			address, same := e.sameOrigin(address)
			if same {
				e.mu.Lock()
				s.messages, s.listening, s.streamSince = address, true, time.Now()
				e.mu.Unlock()
				close(named)
			}
			return same
		})
		e.logError(stream.Close())
	}()
	select {
	case <-named:
		return nil
	case <-s.ctx.Done():
		return &Failure{Reason: "cannot open a session of HTTP+SSE", Detail: "its stream names no endpoint of the same origin", Unsent: true}
	}
}
