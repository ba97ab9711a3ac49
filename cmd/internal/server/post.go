package server

// POST /mcp: one JSON-RPC message in, and one out.

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"
	"os"
	"sync/atomic"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"
	"golang.org/x/sync/semaphore"

	"oath/cmd/internal/api"
)

const (
	// smallBody is read whatever else is under way.
	smallBody = 32 << 10
	// heldBodies is how many of the largest bodies are in memory at most, of tokens and of the rest.
	heldBodies    = 12
	versionHeader = "Mcp-Protocol-Version"
)

type toolsRoute struct {
	*Server
	sdk  http.Handler
	open openCalls
	// A body is held before its signature can be checked, so those of tokens have room of their own.
	vouchedRoom, openRoom *semaphore.Weighted
}

func (s *Server) newToolsRoute() *toolsRoute {
	limit := s.config.Limits.RequestBytes
	// hosts.check stands in for the SDK's protection, which would refuse a reverse proxy
	// on loopback, and readBody has applied the limit on size.
	sdk := mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return s.protocol },
		&mcp.StreamableHTTPOptions{Stateless: true, JSONResponse: true, DisableLocalhostProtection: true, MaxRequestBodyBytes: -1})
	return &toolsRoute{Server: s, sdk: sdk, vouchedRoom: semaphore.NewWeighted(heldBodies * limit), openRoom: semaphore.NewWeighted(heldBodies * limit)}
}

func (t *toolsRoute) serve(w http.ResponseWriter, r *http.Request) (err error) {
	if r.Method != http.MethodPost {
		w.Header().Set("Allow", http.MethodPost)
		return &refusal{status: http.StatusMethodNotAllowed, reason: "this server is stateless: POST one JSON-RPC message"}
	}
	var from sender
	signed := isSigned(r)
	if !signed {
		if from, err = t.byToken(r); err != nil {
			return err
		}
	}
	held := &heldReader{from: r.Body, room: t.openRoom}
	if from.Vouched {
		held.room = t.vouchedRoom
	}
	defer held.release()
	body, err := readBody(held, r.ContentLength, t.config.Limits.RequestBytes)
	if err == nil && signed {
		from, err = t.bySignature(r, body)
	}
	if err == nil {
		err = t.quotas.admit(from, network(r))
	}
	if err != nil {
		return err
	}
	if !from.Vouched {
		from.Spend = t.quotas.spend
	}
	return t.answer(w, r, body, caller{sender: from, env: t.envFor(from.Caller, t.ownRole)})
}

func (t *toolsRoute) answer(w http.ResponseWriter, r *http.Request, body []byte, by caller) error {
	request, fault := parseMessage(body)
	if fault != nil {
		return respondFault(w, http.StatusBadRequest, request, fault)
	}
	if err := request.Params.Meta.Stamp.Check(t.storeID, time.Now()); err != nil {
		return unauthorized("%v", err)
	}
	if request.Method == initialize && request.Params.Meta.Protocol == "" {
		r.Header.Del(versionHeader) // A client that falls back to the handshake may keep the header of its probe.
	}
	version := r.Header.Get(versionHeader)
	classic := request.Params.Meta.Protocol == "" && (version == "" || hasHandshake(version))
	decoded, fault := forSDK(body)
	if fault != nil {
		return respondFault(w, http.StatusBadRequest, request, fault)
	}
	key := callKey{by.account, by.Principal, r.Header.Get(sessionHeader), decoded.ID}
	switch {
	case !decoded.IsCall():
		if key.id = cancelledID(decoded); key.id.IsValid() {
			t.open.cancel(key)
		}
		w.WriteHeader(http.StatusAccepted)
		return nil
	case classic && !hasMethod(request.Method):
		return respondFault(w, http.StatusOK, request, &api.Error{Code: jsonrpc.CodeMethodNotFound, Message: "this server has no such method"})
	case classic && request.Method == initialize:
		w.Header().Set(sessionHeader, t.newSessionID(request.Params.Client))
	}
	ctx, remove := t.open.add(r.Context(), key)
	defer remove()
	by.form = t.formOfCall(request.Params.Meta, formOfSession(key.session))
	return t.passToSDK(ctx, w, r, decoded, by)
}

// passToSDK runs a call under ctx. The SDK is not told when that ends, so a call
// that is cancelled, or cut off by a shutdown, has an answer.
func (t *toolsRoute) passToSDK(ctx context.Context, w http.ResponseWriter, r *http.Request, request *jsonrpc.Request, by caller) error {
	body, err := jsonrpc.EncodeMessage(request)
	if err != nil {
		return err
	}
	out := &sdkResponse{ResponseWriter: w}
	by.overLimit = func(err error) { out.limit.Store(&err) }
	r = r.WithContext(withLink(context.WithoutCancel(ctx), posted{ctx, by, out}))
	r.Body = io.NopCloser(bytes.NewReader(body))
	r.Header.Set("Content-Type", "application/json")
	r.Header.Set("Accept", "application/json, text/event-stream")
	r.Header.Del(sessionHeader)
	t.sdk.ServeHTTP(out, r)
	if limit := out.limit.Load(); limit != nil {
		return *limit
	}
	return nil
}

// hasMethod spares a client the SDK's answer to the others, which is not JSON-RPC.
func hasMethod(method string) bool {
	switch method {
	case initialize, "ping", "logging/setLevel", "completion/complete", "tools/list", api.CallTool,
		"resources/list", "resources/read", "resources/templates/list", "prompts/list":
		return true
	}
	return false
}

// respondFault answers a message that the SDK is not given.
func respondFault(w http.ResponseWriter, status int, to api.Request, fault *api.Error) error {
	body, err := encodeFault(to.ID, fault)
	if err == nil {
		send(w, status, "application/json", body)
	}
	return err
}

// sdkResponse completes the SDK's answer, or drops it if the call met a limit, as HTTP has a status for that.
type sdkResponse struct {
	http.ResponseWriter
	limit  atomic.Pointer[error]
	result atomic.Pointer[api.Result]
}

func (r *sdkResponse) WriteHeader(status int) {
	if r.limit.Load() == nil {
		r.ResponseWriter.WriteHeader(status)
	}
}

func (r *sdkResponse) Write(data []byte) (int, error) {
	if r.limit.Load() != nil {
		return len(data), nil
	}
	whole, err := withResult(data, r.result.Load())
	if err == nil {
		_, err = r.ResponseWriter.Write(whole)
	}
	return len(data), err
}

// posted is the link of one HTTP request.
type posted struct {
	ctx context.Context
	by  caller
	out *sdkResponse
}

// serve uses the request's context, since the SDK's outlives a client that leaves.
func (p posted) serve(_ context.Context, _ *mcp.CallToolRequest, work func(context.Context, caller) *api.Result) error {
	p.out.result.Store(work(p.ctx, p.by))
	return nil
}

func readBody(from io.Reader, declared, limit int64) ([]byte, error) {
	if declared > limit {
		return nil, tooLarge(limit)
	}
	body, err := io.ReadAll(io.LimitReader(from, limit+1))
	switch {
	case int64(len(body)) > limit:
		return nil, tooLarge(limit)
	case err == nil || isLimit(err):
		return body, err
	case errors.Is(err, os.ErrDeadlineExceeded):
		return nil, &refusal{status: http.StatusRequestTimeout, reason: "the request did not arrive in time"}
	}
	return nil, &refusal{status: http.StatusBadRequest, reason: "the request cannot be read: " + err.Error()}
}

// heldReader takes room for a body as it arrives, so that a client which only
// announces a large one takes none.
type heldReader struct {
	from       io.Reader
	room       *semaphore.Weighted
	read, held int64
}

func (h *heldReader) Read(into []byte) (int, error) {
	n, err := h.from.Read(into)
	if h.read += int64(n); h.read <= smallBody {
		return n, err
	}
	if !h.room.TryAcquire(int64(n)) {
		h.release()
		return 0, &refusal{status: http.StatusServiceUnavailable, retrySeconds: 1, reason: "too many large requests are under way"}
	}
	h.held += int64(n)
	return n, err
}

func (h *heldReader) release() {
	h.room.Release(h.held)
	h.held = 0
}
