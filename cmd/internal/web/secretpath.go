package web

import (
	"bytes"
	"crypto/subtle"
	"net/http"
	"strings"
)

// UnderSecret serves pages below the path /secret/, and nothing anywhere else.
// A cookie would not do, as a browser sends it to every port of the same host.
func UnderSecret(secret string, pages http.Handler) http.Handler {
	prefix := "/" + secret
	pages = http.StripPrefix(prefix, pages)
	// The templates escape each quotation mark of a user's text, so these match only our own links.
	links := strings.NewReplacer(`href="/`, `href="`+prefix+"/", `src="/`, `src="`+prefix+"/", `action="/`, `action="`+prefix+"/")
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		given, _, _ := strings.Cut(strings.TrimPrefix(r.URL.Path, "/"), "/")
		if subtle.ConstantTimeCompare([]byte(given), []byte(secret)) != 1 {
			http.Error(w, "open the whole URL that oath ui printed; its secret changes at each start", http.StatusForbidden)
			return
		}
		held := &heldResponse{ResponseWriter: w, status: http.StatusOK}
		pages.ServeHTTP(held, r)
		if target := w.Header().Get("Location"); strings.HasPrefix(target, "/") {
			w.Header().Set("Location", prefix+target)
		}
		body := held.body.String()
		if strings.HasPrefix(w.Header().Get("Content-Type"), "text/html") {
			body = links.Replace(body)
		}
		w.WriteHeader(held.status)
		_, _ = w.Write([]byte(body)) // A client that left needs no answer.
	})
}

// heldResponse keeps a response back until its links have been changed.
type heldResponse struct {
	http.ResponseWriter
	status int
	body   bytes.Buffer
}

func (h *heldResponse) WriteHeader(status int) { h.status = status }

func (h *heldResponse) Write(data []byte) (int, error) { return h.body.Write(data) }
