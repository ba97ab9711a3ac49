// Package uploadpack lets git clone and fetch a repository over HTTP.
package uploadpack

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/semaphore"

	"oath/gitjournal/internal/gitcmd"
)

const (
	uploadService = "git-upload-pack"

	// A request lists the refs that a client wants and has: 50 bytes for each.
	maxUploadRequest = 32 << 20
	// Further clients wait for one of these git processes to end.
	maxUploads = 8
)

// Handler answers git's smart HTTP requests for reading, in protocols 0 and 2.
func Handler(git *gitcmd.Git, logger *slog.Logger) http.Handler {
	return &uploadHandler{git, logger, semaphore.NewWeighted(maxUploads)}
}

type uploadHandler struct {
	git    *gitcmd.Git
	logger *slog.Logger
	slots  *semaphore.Weighted
}

func (h *uploadHandler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	path := "/" + r.URL.Path
	isRefs := strings.HasSuffix(path, "/info/refs")
	switch {
	case isRefs && r.Method == http.MethodGet && r.URL.Query().Get("service") == uploadService:
		h.advertise(w, r)
	case strings.HasSuffix(path, "/"+uploadService) && r.Method == http.MethodPost:
		h.upload(w, r)
	case isRefs || strings.HasSuffix(path, "/git-receive-pack"):
		http.Error(w, "this repository can only be cloned and fetched, with git's smart protocol", http.StatusForbidden)
	default:
		http.NotFound(w, r)
	}
}

// protocolVersion returns the version that the client asked for, as git's
// GIT_PROTOCOL has it. Nothing else of the header is passed on.
func protocolVersion(r *http.Request) string {
	if slices.Contains(strings.Split(r.Header.Get("Git-Protocol"), ":"), "version=2") {
		return "version=2"
	}
	return "version=0"
}

func (h *uploadHandler) advertise(w http.ResponseWriter, r *http.Request) {
	var preamble string
	if protocolVersion(r) != "version=2" {
		line := "# service=" + uploadService + "\n"
		preamble = fmt.Sprintf("%04x%s0000", 4+len(line), line)
	}
	h.run(&gitResponse{w: w, kind: "advertisement", preamble: preamble}, r, nil, "--advertise-refs")
}

func (h *uploadHandler) upload(w http.ResponseWriter, r *http.Request) {
	if r.Header.Get("Content-Type") != "application/x-"+uploadService+"-request" {
		http.Error(w, "this is not a git-upload-pack request", http.StatusUnsupportedMediaType)
		return
	}
	request, err := readUploadRequest(w, r)
	if err != nil {
		http.Error(w, "the request cannot be read: "+err.Error(), http.StatusBadRequest)
		return
	}
	h.run(&gitResponse{w: w, kind: "result"}, r, request)
}

// readUploadRequest reads the whole body first, so a slow client holds no process.
func readUploadRequest(w http.ResponseWriter, r *http.Request) ([]byte, error) {
	body := http.MaxBytesReader(w, r.Body, maxUploadRequest)
	if strings.HasSuffix(r.Header.Get("Content-Encoding"), "gzip") {
		inflated, err := gzip.NewReader(body)
		if err != nil {
			return nil, err
		}
		body = http.MaxBytesReader(w, inflated, maxUploadRequest)
	}
	return io.ReadAll(body)
}

func (h *uploadHandler) run(out *gitResponse, r *http.Request, request []byte, options ...string) {
	if h.slots.Acquire(r.Context(), 1) != nil {
		return // The client has left.
	}
	defer h.slots.Release(1)
	args := []string{"-c", "uploadpack.hideRefs=" + gitcmd.IncomingRefs, "upload-pack", "--strict", "--stateless-rpc"}
	git := h.git.Command(r.Context(), slices.Concat(args, options, []string{h.git.Dir})...)
	git.Env = append(git.Env, "GIT_PROTOCOL="+protocolVersion(r))
	var stderr bytes.Buffer
	git.Stdin, git.Stdout, git.Stderr = bytes.NewReader(request), out, &stderr
	if err := git.Run(); err != nil && r.Context().Err() == nil {
		h.logger.Warn("journal: git upload-pack failed", "error", err, "output", stderr.String())
		if !out.started {
			http.Error(out.w, "git upload-pack failed: "+err.Error(), http.StatusInternalServerError)
		}
	}
}

// A gitResponse holds back its header until git has something to say, so that
// a failure to start can still be an HTTP error.
type gitResponse struct {
	w              http.ResponseWriter
	kind, preamble string
	started        bool
}

func (g *gitResponse) Write(data []byte) (int, error) {
	control := http.NewResponseController(g.w)
	// A client that stops reading must not keep its slot, nor a long clone be cut off.
	_ = control.SetWriteDeadline(time.Now().Add(time.Minute)) // Not every ResponseWriter has deadlines.
	if !g.started {
		g.started = true
		g.w.Header().Set("Content-Type", "application/x-"+uploadService+"-"+g.kind)
		g.w.Header().Set("Cache-Control", "no-store")
		if _, err := io.WriteString(g.w, g.preamble); err != nil {
			return 0, err
		}
	}
	n, err := g.w.Write(data)
	_ = control.Flush() // It carries git's keep-alives; a broken connection fails the next write.
	return n, err
}
