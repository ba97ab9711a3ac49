package store

import (
	"context"
	"time"

	"oath/store/internal/contain"
)

const (
	// policyInterval is how soon a running process notices an edit of policy.json.
	policyInterval = 200 * time.Millisecond
	// policyRetry is the pause after a failure, which may have been a push to an origin.
	policyRetry = time.Second
)

// WatchPolicy journals each edit of policy.json soon after it is made, so that it applies to other
// machines too. It also writes their edits to the file. It returns when ctx ends.
func (s *Store) WatchPolicy(ctx context.Context) {
	reported := ""
	for pause := policyInterval; ; {
		select {
		case <-ctx.Done():
			return
		case <-time.After(pause):
		}
		err := contain.Run(func() error { return s.syncPolicy(ctx) })
		if err == nil || ctx.Err() != nil {
			pause, reported = policyInterval, ""
			continue
		}
		if pause = policyRetry; err.Error() != reported {
			reported = err.Error()
			s.logger.Warn("policy.json is not in force", "error", err)
		}
	}
}

// syncPolicy takes the journal's lock only if there is something to do.
func (s *Store) syncPolicy(ctx context.Context) error {
	view, err := s.View()
	if err != nil {
		return err
	}
	if next, err := view.nextPolicy(); err != nil || next.InSync() {
		return err
	}
	return s.As(Caller{}).AdoptPolicy(ctx)
}

// CheckPolicyFile returns the error with which policy.json makes every write fail, if it does.
func (v *View) CheckPolicyFile() error {
	_, err := v.nextPolicy()
	return err
}
