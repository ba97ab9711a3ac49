package server

import (
	"errors"
	"fmt"
	"io"
	"math"
	"net/http"
	"strconv"
	"strings"

	"golang.org/x/time/rate"

	"oath/cmd/internal/api"
	"oath/policy/plaintext"
)

// A refusal is an HTTP status and its reason, which never quotes a secret.
type refusal struct {
	status       int
	reason       string
	retrySeconds int
	// lacksScope says that the sign-in provider's token is good, but does not allow this.
	lacksScope bool
}

func (r *refusal) Error() string { return r.reason }

func tooLarge(limit int64) *refusal {
	return &refusal{status: http.StatusRequestEntityTooLarge, reason: fmt.Sprintf("the request is larger than the limit of %d bytes", limit)}
}

const plainText = "text/plain; charset=utf-8"

// maxDiscard bounds what is read of a refused request.
const maxDiscard = 64 << 20

func (s *Server) refuse(w http.ResponseWriter, r *http.Request, err error) {
	refused, isRefusal := errors.AsType[*refusal](err)
	if !isRefusal {
		refused = &refusal{status: http.StatusInternalServerError, reason: "the server failed; its log says why"}
	}
	forTools := strings.HasPrefix(r.Pattern, api.ToolsPath)
	// git and browsers send no password until they are asked for one.
	routine := refused.status == http.StatusUnauthorized && !forTools && r.Header.Get("Authorization") == ""
	if !routine && s.warnings.Allow() {
		// The pattern, not the path: a careless client may have put its token there.
		s.config.Logger.Warn("refused", "status", refused.status, "route", r.Pattern, "from", r.RemoteAddr, "reason", err)
	}
	if refused.retrySeconds > 0 {
		w.Header().Set("Retry-After", strconv.Itoa(refused.retrySeconds))
	}
	if challenge := s.challenge(r, refused, forTools); challenge != "" {
		w.Header().Set("WWW-Authenticate", challenge)
	}
	// Many clients read nothing until they have sent everything, and others wait for
	// an answer before they send. So answer first, and then take what is left.
	control := http.NewResponseController(w)
	duplexErr := control.EnableFullDuplex()
	if r.ContentLength != 0 {
		w.Header().Set("Connection", "close")
	}
	send(w, refused.status, plainText, []byte(api.ErrorPrefix+plaintext.Line(refused.reason)+"\n"))
	if duplexErr == nil && control.Flush() == nil {
		_, _ = io.CopyN(io.Discard, r.Body, maxDiscard) // however it ends, the connection closes
	}
}

func tooMany(empty *rate.Limiter, need int, reason string) error {
	wait := (float64(need) - empty.Tokens()) / float64(empty.Limit())
	return &refusal{status: http.StatusTooManyRequests, reason: reason, retrySeconds: max(1, int(math.Ceil(wait)))}
}

// isLimit reports whether err says to come back later, or after signing in. Clients act on the HTTP status of that.
func isLimit(err error) bool {
	refused, isRefusal := errors.AsType[*refusal](err)
	return isRefusal && (refused.retrySeconds > 0 || refused.lacksScope || refused.status == http.StatusUnauthorized)
}
