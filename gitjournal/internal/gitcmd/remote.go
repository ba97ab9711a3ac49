package gitcmd

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"oath/gitjournal/internal/gitdb"
)

const (
	// Branch is the ref that holds the journal, here and at every remote.
	Branch = "refs/heads/journal"
	// IncomingRefs starts the name of IncomingRef, which keeps what a fetch
	// brought reachable while it is verified.
	IncomingRefs = "refs/incoming/"
	IncomingRef  = IncomingRefs + "journal"
	// probeRef is pushed to learn whether a remote takes pushes.
	probeRef = "refs/probes/oath"

	queryTimeout    = 30 * time.Second
	transferTimeout = 30 * time.Minute
)

// Absolute returns the remote at url. A path on this machine is made absolute,
// so that it holds for processes with other working folders.
func Absolute(url string) Remote {
	if _, err := os.Stat(url); err == nil {
		if path, err := filepath.Abs(url); err == nil {
			return Remote(path)
		}
	}
	return Remote(url)
}

// Head returns the commit of a remote's branch, or zero if it has none.
func (g *Git) Head(ctx context.Context, r Remote) (gitdb.ID, error) {
	ctx, cancel := context.WithTimeout(ctx, queryTimeout)
	defer cancel()
	listing, err := g.runOnRemote(ctx, r, []string{"ls-remote", "--heads"}, Branch)
	for line := range strings.Lines(listing.stdout) {
		if digits, found := strings.CutSuffix(line, "\t"+Branch+"\n"); found {
			id, ok := gitdb.ParseID([]byte(digits))
			if !ok {
				return id, fmt.Errorf("%s does not have SHA-1 ids, which a journal needs", r)
			}
			return id, err
		}
	}
	return gitdb.ID{}, err
}

// Fetch brings a remote's ref or commit to IncomingRef. found is false if there is no such ref.
func (g *Git) Fetch(ctx context.Context, from Remote, what string) (found bool, err error) {
	ctx, cancel := context.WithTimeout(ctx, transferTimeout)
	defer cancel()
	options := []string{"fetch", "--quiet", "--no-tags", "--no-write-fetch-head", "--no-auto-gc", "--no-recurse-submodules",
		"--negotiation-tip=refs/heads/*", "--negotiation-tip=" + IncomingRefs + "*"}
	output, err := g.runOnRemote(ctx, from, options, "+"+what+":"+IncomingRef)
	if err != nil && strings.Contains(output.stderr, "couldn't find remote ref") {
		return false, nil
	}
	return err == nil, err
}

var pushOptions = []string{"push", "--porcelain", "--progress", "--no-verify", "--no-signed", "--no-follow-tags"}

// Push fast-forwards the remote's branch. If it fails, mayHaveLanded says that
// the pack was sent and no refusal came back.
func (g *Git) Push(ctx context.Context, to Remote, id gitdb.ID) (mayHaveLanded bool, err error) {
	ctx, cancel := context.WithTimeout(ctx, transferTimeout)
	defer cancel()
	output, err := g.runOnRemote(ctx, to, pushOptions, id.String()+":"+Branch)
	return strings.Contains(output.stderr, progressMark) && !strings.Contains(output.stdout, "rejected]"), err
}

// ProbePush pushes a commit to a ref of no importance, and then deletes that ref.
func (g *Git) ProbePush(ctx context.Context, to Remote, id gitdb.ID) error {
	_, err := g.runOnRemote(ctx, to, pushOptions, "+"+id.String()+":"+probeRef)
	if err == nil {
		_, _ = g.runOnRemote(ctx, to, pushOptions, ":"+probeRef) // A ref that stays names an entry, and does no harm.
	}
	return err
}

// DryPush returns why the remote would refuse a push, as far as that shows without making one.
func (g *Git) DryPush(ctx context.Context, to Remote, id gitdb.ID) error {
	_, err := g.runOnRemote(ctx, to, []string{"push", "--dry-run", "--no-verify"}, "+"+id.String()+":"+probeRef)
	return err
}
