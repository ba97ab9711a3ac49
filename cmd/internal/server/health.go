package server

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"time"

	"oath/gitjournal"
	"oath/policy/plaintext"
)

// A fault is one thing that is wrong. Anyone may read its cause, which names no path, key or remote.
type fault struct {
	cause  string
	detail error
}

// writeCauses are the errors of CheckWrites whose text is fixed.
var writeCauses = []error{gitjournal.ErrDisk, gitjournal.ErrLocked, gitjournal.ErrOrigin, gitjournal.ErrNoKey, gitjournal.ErrBehind, gitjournal.ErrCopy}

func (s *Server) findFaults(ctx context.Context) (faults []fault) {
	note := func(cause string, err error) {
		if err != nil {
			faults = append(faults, fault{cause, err})
		}
	}
	journal := s.config.Store.Journal()
	view, err := s.config.Store.View()
	note("the history cannot be read", err)
	if err == nil && !s.replica {
		err, cause := journal.CheckWrites(ctx), "writes fail"
		for _, known := range writeCauses {
			if errors.Is(err, known) {
				cause = known.Error()
			}
		}
		note(cause, err)
		note("the policy is broken", view.CheckPolicyFile())
	}
	note("too stale to know of revocations", s.checkFresh())
	upkeep, mirroring, fetching := journal.HealthOfEach()
	note("repacking or other upkeep fails", upkeep)
	note("the mirror fails", mirroring)
	note("fetching from the origin or the source fails", fetching)
	note("a file of credentials is broken", s.config.Access.health())
	if provider := s.config.Access.provider; provider != nil {
		note("the sign-in provider fails", provider.Health(ctx))
	}
	return faults
}

// healthChecks lets all the requests that arrive during one check share the next,
// since anyone may ask and a check writes to the disk.
type healthChecks struct {
	mu      sync.Mutex
	started time.Time
	faults  []fault
}

// health returns what a check that began after the call has found.
func (s *Server) health() []fault {
	asked, h := time.Now(), &s.checks
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.started.After(asked) {
		return h.faults
	}
	h.started = time.Now()
	before := describeFaults(h.faults, false)
	if h.faults = s.findFaults(context.Background()); len(h.faults) > 0 && describeFaults(h.faults, false) != before {
		s.config.Logger.Warn("unhealthy", "reason", describeFaults(h.faults, true))
	} else if len(h.faults) == 0 && before != "" {
		s.config.Logger.Info("healthy again")
	}
	return h.faults
}

func describeFaults(faults []fault, inDetail bool) string {
	var text strings.Builder
	for _, f := range faults {
		if inDetail {
			f.cause = plaintext.Block(f.detail.Error())
		}
		text.WriteString(f.cause + "\n")
	}
	return text.String()
}

// serveHealth gives the details only to a reader whom the operator knows.
func (s *Server) serveHealth(w http.ResponseWriter, r *http.Request) error {
	faults := s.health()
	if len(faults) == 0 {
		send(w, http.StatusOK, plainText, []byte("ok\n"))
		return nil
	}
	reader, err := s.byToken(r)
	send(w, http.StatusServiceUnavailable, plainText, []byte("degraded\n"+describeFaults(faults, err == nil && reader.Vouched)))
	return nil
}

func unavailable(reason string) error {
	return &refusal{status: http.StatusServiceUnavailable, reason: reason}
}

// checkFresh refuses once the source or the origin may have had entries for too long that this server lacks.
func (s *Server) checkFresh() error {
	limit := s.config.MaxStale
	if limit == 0 || s.config.Store.Journal().Lag() <= limit {
		return nil
	}
	return unavailable(fmt.Sprintf("this server has not caught up with its remote for more than %v, so it is too stale to know of revocations", limit))
}

// checkRevocations refuses while a revocation may be missing from the history.
func (s *Server) checkRevocations() error {
	if s.config.Store.Journal().Behind() != nil {
		return unavailable("this server may be behind its mirror or origin, and so may not know of revocations; its /healthz says more")
	}
	return s.checkFresh()
}

// whileFresh keeps a stale replica from serving.
func (s *Server) whileFresh(serve route) route {
	return func(w http.ResponseWriter, r *http.Request) error {
		if s.replica {
			if err := s.checkFresh(); err != nil {
				return err
			}
		}
		return serve(w, r)
	}
}
