// Package server offers a store's operations as MCP tools, over stdio or HTTP.
//
// Over stdio (stdio.go) there is one caller, whom the operator started. Over HTTP
// (http.go, post.go) each request is authenticated (hosts.go, authenticate.go, signin.go, access.go) and
// counted against its sender's rate (limits.go). Either way a call waits for its
// turn (lanes.go), and then runs as its caller (tools.go). No state outlives a
// request, so any number of servers can stand in front of one history.
package server

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"golang.org/x/time/rate"

	"oath/cmd/internal/ops"
	"oath/policy/principal"
	"oath/store"
	"oath/store/worker"
)

// Config is what both transports need.
type Config struct {
	Store   *store.Store
	Access  *Access
	Limits  Limits
	Logger  *slog.Logger
	Version string
	// Workers is how many pending entries are proven at once, with ProveTimeout for each property.
	Workers      int
	ProveTimeout time.Duration
	// MaxStale, unless it is 0, is how long a server may go without hearing from its
	// source or origin. Then a replica serves nothing, and a writer no delegated token.
	MaxStale time.Duration
	// TextResults sends text alone to every client that gives its name, and not only to known agents.
	TextResults bool
}

// Server serves one store.
type Server struct {
	config   Config
	storeID  string
	replica  bool
	hosts    hosts
	tools    toolsByName
	protocol *mcp.Server
	quotas   *quotas
	running  *running
	metrics  *metrics
	checks   healthChecks
	// warnings keeps a flood of refused requests from flooding the log.
	warnings *rate.Limiter
}

// The length of a listing by default, and at most.
const (
	pageSize = 200
	maxPage  = 5000
)

var errReplica = errors.New("this server is a read-only replica; write to the server that it follows")

// New returns a server, after journaling any edit of the store's policy file.
func New(ctx context.Context, config Config) (*Server, error) {
	view, err := config.Store.View()
	if err != nil {
		return nil, err
	}
	s := newServer(config, ops.Tools())
	s.storeID = view.Checkpoint().Store
	if s.replica, err = config.Store.Journal().IsReplica(); err != nil {
		return nil, err
	}
	if s.replica {
		s.config.Workers = 0
	} else if err := config.Store.As(store.Caller{}).AdoptPolicy(ctx); err != nil {
		config.Logger.Warn("serving reads, but writes fail for now", "error", err)
	}
	return s, nil
}

func newServer(config Config, tools []ops.Tool) *Server {
	s := &Server{config: config, tools: newToolsByName(tools), quotas: newQuotas(config.Limits),
		running: newRunning(config.Limits), metrics: newMetrics(), warnings: rate.NewLimiter(1, 100)}
	s.protocol = s.newProtocol()
	return s
}

func (s *Server) envFor(caller store.Caller, roleOf func(principal.Key) principal.Role) *ops.Env {
	if s.replica {
		caller.ReadOnly = errReplica
	}
	return &ops.Env{Store: s.config.Store, Caller: caller, RoleOf: roleOf, PageSize: pageSize, MaxPage: maxPage,
		Workerless: s.config.Workers == 0}
}

// startWorkers returns a function that stops them, and waits until they have.
func (s *Server) startWorkers(ctx context.Context, roleOf func(principal.Key) principal.Role) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	opts := worker.Options{ProveOptions: store.ProveOptions{Timeout: s.config.ProveTimeout}, RoleOf: roleOf,
		Settled: func(report store.Report) {
			s.metrics.settled.add(string(report.Status), 0)
			s.config.Logger.Debug("settled a pending entry", "name", report.Name, "status", report.Status, "entry", report.Seq)
		}}
	var workers sync.WaitGroup
	for range s.config.Workers {
		workers.Go(func() {
			if err := worker.Run(ctx, s.config.Store, opts); err != nil {
				s.config.Logger.Error("a worker stopped", "error", err)
			}
		})
	}
	if !s.replica {
		workers.Go(func() { s.config.Store.WatchPolicy(ctx) })
	}
	if s.config.Workers > 0 {
		workers.Go(func() { worker.RunAhead(ctx, s.config.Store, opts) })
	}
	return func() { cancel(); workers.Wait() }
}
