package approval

import (
	"path"
	"sync"
	"time"

	"github.com/fsnotify/fsnotify"

	"oath/gitjournal"
)

// A Watcher tells when a record may have changed. It is safe for concurrent use.
type Watcher struct {
	files *fsnotify.Watcher // nil where the system has none to give
	stop  chan struct{}

	mu   sync.Mutex
	next chan struct{}
}

// NewWatcher returns a watcher that also fires at each interval, for the
// changes that the system does not report and those that time alone makes.
func NewWatcher(interval time.Duration) *Watcher {
	w := &Watcher{stop: make(chan struct{}), next: make(chan struct{})}
	var events <-chan fsnotify.Event
	var overflows <-chan error
	if files, err := fsnotify.NewWatcher(); err == nil {
		w.files, events, overflows = files, files.Events, files.Errors
	}
	go func() {
		ticker := time.NewTicker(interval)
		defer ticker.Stop()
		for {
			select {
			case <-w.stop:
				return
			case <-events:
			case <-overflows:
			case <-ticker.C:
			}
			w.mu.Lock()
			close(w.next)
			w.next = make(chan struct{})
			w.mu.Unlock()
		}
	}()
	return w
}

// Watch adds a queue's record, if it exists by now.
func (w *Watcher) Watch(q *Queue) {
	if w.files != nil {
		_ = w.files.Add(q.path(journalDir, path.Dir(gitjournal.Branch))) // if this fails, the ticker still fires
	}
}

// Changed returns a channel that is closed at the next change. Take it before looking.
func (w *Watcher) Changed() <-chan struct{} {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.next
}

// Close stops the watcher.
func (w *Watcher) Close() error {
	close(w.stop)
	if w.files == nil {
		return nil
	}
	return w.files.Close()
}
