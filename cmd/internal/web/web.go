// Package web serves read-only pages about a store.
package web

import (
	"fmt"
	"net/http"

	"oath/store"
)

// New returns the pages of st. It authenticates nobody.
func New(st *store.Store) http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /{$}", func(w http.ResponseWriter, _ *http.Request) {
		view, err := st.View()
		if err != nil {
			http.Error(w, err.Error(), http.StatusInternalServerError)
			return
		}
		_, _ = fmt.Fprintf(w, "store %s\n", view.Checkpoint().Store) // a client that left needs no answer
	})
	return mux
}
