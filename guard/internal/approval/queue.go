// Package approval is the folder through which the guards and the windows of one
// server work together. They share nothing else, and any of them may be killed.
//
//	journal.git/   the record, which alone says how far each call has come
//	digest.key     the key of the record's digests
//	arguments.key  the key that decrypts its arguments
//	callers/       a file for each caller that waits for a yes
//	pending/       the card of each call that waits for a yes
//	guards/        a file that each running guard keeps locked
//	pins/          as first seen, each tool that can run without a yes, and where each allowed path leads
//
// Every step is decided and recorded in one transaction, under the journal's
// lock. So of all the callers that race for a yes, exactly one writes EXECUTING,
// and it sends the call only once that entry is on disk. Each transaction first
// ends the calls that have expired or whose guard has died.
package approval

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"oath/gitjournal"
	"oath/guard/record"
)

const (
	journalDir = "journal.git"
	keyFile    = "digest.key"
	pendingDir = "pending"
	callersDir = "callers"
	guardsDir  = "guards"
	pinsDir    = "pins"
)

// A Queue is the folder of one server. It is safe for concurrent use.
type Queue struct {
	server, dir string

	mu      sync.Mutex
	journal *gitjournal.Journal // nil until first needed
	secrets keys                // likewise
	seen    View
}

// A View is the record at one moment, and the calls that are open in it.
// Views are shared: never change a call in one.
type View struct {
	Tip    *gitjournal.Snapshot // nil while there is no record
	Open   []*record.Call
	Grants []record.Grant
}

func viewOf(tip *gitjournal.Snapshot) (v View, err error) {
	v.Tip = tip
	if v.Open, err = record.OpenCalls(tip); err == nil {
		v.Grants, err = record.Grants(tip)
	}
	return v, err
}

// Waits reports whether the call still waits for an answer to the same question.
func (v View) Waits(shown *record.Call) bool {
	c := v.Call(shown.ID)
	return c != nil && c.Stage == record.Waiting && bytes.Equal(c.Statement(), shown.Statement())
}

// Call returns the open call with that id, or nil.
func (v View) Call(id string) *record.Call {
	return v.find(func(c *record.Call) bool { return c.ID == id })
}

func (v View) find(match func(*record.Call) bool) *record.Call {
	if i := slices.IndexFunc(v.Open, match); i >= 0 {
		return v.Open[i]
	}
	return nil
}

// New returns the queue of a server under home. It touches no file.
func New(home, server string) (*Queue, error) {
	const start = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"
	if server == "" || len(server) > 64 || !strings.Contains(start, server[:1]) || strings.Trim(server, start+"._-") != "" {
		return nil, fmt.Errorf("%q cannot name a server: use up to 64 letters, digits, dots, dashes and underscores, starting with a letter or digit", server)
	}
	return &Queue{server: server, dir: filepath.Join(home, server)}, nil
}

// Server returns the server's name.
func (q *Queue) Server() string { return q.server }

// RecordDir returns the folder of the record.
func (q *Queue) RecordDir() string { return q.path(journalDir) }

func (q *Queue) path(parts ...string) string { return filepath.Join(q.dir, filepath.Join(parts...)) }

// Close releases the record.
func (q *Queue) Close() error {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.journal == nil {
		return nil
	}
	return q.journal.Close()
}

// Look returns the latest view. It is cheap while nothing changes.
func (q *Queue) Look() (View, error) {
	journal, err := q.open(gitjournal.Open)
	if errors.Is(err, gitjournal.ErrNotFound) {
		return View{}, nil
	} else if err != nil {
		return View{}, err
	}
	q.mu.Lock()
	defer q.mu.Unlock()
	tip, err := journal.Tip()
	if err != nil {
		return View{}, err
	}
	if q.seen.Tip == nil || q.seen.Tip.Head().Commit != tip.Head().Commit {
		view, err := viewOf(tip)
		if err != nil {
			return View{}, err
		}
		q.seen = view
	}
	return q.seen, nil
}

func (q *Queue) open(how func(string, gitjournal.Options) (*gitjournal.Journal, error)) (*gitjournal.Journal, error) {
	q.mu.Lock()
	defer q.mu.Unlock()
	var err error
	if q.journal == nil {
		q.journal, err = how(q.RecordDir(), gitjournal.Options{Label: record.Label, Private: true})
	}
	return q.journal, err
}

func (q *Queue) create(dir string, opts gitjournal.Options) (*gitjournal.Journal, error) {
	if err := q.makeFolder("."); err != nil {
		return nil, err
	}
	return gitjournal.Create(dir, opts)
}

func (q *Queue) makeFolder(name string) error {
	if err := os.MkdirAll(q.path(name), 0o700); err != nil {
		return err
	}
	return os.Chmod(q.dir, 0o700)
}

// A transaction is a view that can be added to. Its calls are copies, and may be changed.
type transaction struct {
	*gitjournal.Tx
	View
	keys keys
	now  time.Time
}

// add is Call.Add for the guard's own events. To an UNKNOWN it adds the digest under which
// an identical call will find it.
func (t *transaction) add(c *record.Call, e record.Event) error {
	if e.Kind == record.Unknown {
		e.Index = t.keys.toggleSalt(c.Salt, c.Arguments)
	}
	return c.Add(t.Tx, e)
}

// transact runs step under the journal's lock, and returns once what it added is on disk.
// gone, which may be nil, is Holder.lost.
func (q *Queue) transact(ctx context.Context, gone func(*record.Call) bool, step func(*transaction) error) error {
	keys, err := q.keys()
	if err != nil {
		return err
	}
	journal, err := q.open(q.create)
	if err != nil {
		return err
	}
	entries, err := journal.Append(ctx, func(tx *gitjournal.Tx) error {
		view, err := viewOf(tx.Snapshot())
		if err != nil {
			return err
		}
		t := &transaction{tx, view, keys, time.Now()}
		if err := q.sweep(t, gone); err != nil {
			return err
		}
		return step(t)
	})
	if err != nil {
		return err
	}
	q.eraseDecided(entries)
	return nil
}

// writeFile writes a private file atomically. place is os.Rename, or linkSynced. With
// os.Rename nothing is synced, which is safe because a damaged pin or card matches no call.
func (q *Queue) writeFile(folder, name string, data []byte, place func(from, to string) error) error {
	if err := q.makeFolder(folder); err != nil {
		return err
	}
	file, err := os.CreateTemp(q.path(folder), ".new-")
	if err != nil {
		return err
	}
	_, err = file.Write(data)
	if err = errors.Join(err, file.Close()); err == nil {
		err = place(file.Name(), q.path(folder, name))
	}
	return errors.Join(err, remove(file.Name()))
}

// linkSynced syncs a file and gives it its name, unless a file of that name exists.
func linkSynced(from, to string) error {
	file, err := os.OpenFile(from, os.O_RDWR, 0)
	if err != nil {
		return err
	}
	if err := errors.Join(file.Sync(), file.Close()); err != nil {
		return err
	}
	return os.Link(from, to)
}

func remove(file string) error {
	if err := os.Remove(file); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

func pinName(tool string) string { return gitjournal.Key(tool) + ".json" }

// Pin returns the accepted definition of a tool that can run without a yes, or nil if none has been seen.
func (q *Queue) Pin(tool string) (jsontext.Value, error) {
	definition, err := os.ReadFile(q.path(pinsDir, pinName(tool)))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return definition, err
}

// SetPin stores the accepted definition of such a tool.
func (q *Queue) SetPin(tool string, definition jsontext.Value) error {
	return q.writeFile(pinsDir, pinName(tool), definition, os.Rename)
}

// PinTarget returns where a path in a rule led when any guard first saw it. If
// none has, it stores and returns target.
func (q *Queue) PinTarget(path, target string) (string, error) {
	pinned, err := q.readOrMake(pinsDir, gitjournal.Key(path)+".path", target)
	return string(pinned), err
}
