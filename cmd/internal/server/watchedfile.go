package server

import (
	"bytes"
	"crypto/tls"
	"io/fs"
	"log/slog"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"
)

// settleTime is the coarsest clock of a file system. A file that was changed
// more recently than this could change again with no change to its time.
const settleTime = 2 * time.Second

// watched is a file of credentials that is looked at on every use, so that an
// edit holds from the next request on. While it is broken its value is zero,
// since the edit that broke it may have been meant to shut someone out.
type watched[T any] struct {
	path   string
	parse  func(file string, data []byte) (T, error)
	logger *slog.Logger

	mu      sync.Mutex
	settled fs.FileInfo // nil if the next use must read the file
	data    []byte
	value   T
	err     error
}

// watch reads the file at path. With no path, the value is always zero.
func watch[T any](path string, parse func(string, []byte) (T, error), logger *slog.Logger) (*watched[T], error) {
	w := &watched[T]{path: path, parse: parse, logger: logger}
	if path == "" {
		return w, nil
	}
	var err error
	if w.data, err = os.ReadFile(path); err != nil {
		return nil, err
	}
	if isPipe(path) {
		w.path = ""
	}
	w.value, err = parse(path, w.data)
	return w, err
}

// isPipe reports whether path is something that can be read only once.
func isPipe(path string) bool {
	info, err := os.Stat(path)
	return err == nil && !info.Mode().IsRegular()
}

func (w *watched[T]) current() (T, error) {
	if w.path == "" {
		return w.value, nil
	}
	info, err := os.Stat(w.path)
	w.mu.Lock()
	defer w.mu.Unlock()
	if err == nil && w.settled != nil && sameVersion(info, w.settled) {
		return w.value, w.err
	}
	var data []byte
	if w.settled = nil; err == nil {
		data, err = os.ReadFile(w.path)
	}
	if err == nil && time.Since(info.ModTime()) > settleTime {
		w.settled = info
	}
	if err != nil || w.data == nil || !bytes.Equal(data, w.data) {
		w.replace(data, err)
	}
	return w.value, w.err
}

func sameVersion(a, b fs.FileInfo) bool {
	return os.SameFile(a, b) && a.ModTime().Equal(b.ModTime()) && a.Size() == b.Size() && a.Mode() == b.Mode()
}

func (w *watched[T]) replace(data []byte, err error) {
	if err == nil {
		w.value, err = w.parse(w.path, data)
	}
	if err == nil {
		w.logger.Info("reloaded", "file", w.path)
	} else {
		w.value = *new(T)
		if w.err == nil || w.err.Error() != err.Error() {
			w.logger.Error("a file of credentials is broken, and admits nobody until it is mended", "error", err)
		}
	}
	w.data, w.err = data, err
}

// LoadTLS reads a certificate chain and its key, and reads them again for a
// handshake, at most once a second. A renewal replaces one file and then the
// other, so while they are no pair, the last pair goes on serving.
func LoadTLS(certFile, keyFile string, logger *slog.Logger) (*tls.Config, error) {
	var current atomic.Pointer[tls.Certificate]
	load := func() error {
		pair, err := tls.LoadX509KeyPair(certFile, keyFile)
		if err == nil {
			current.Store(&pair)
		}
		return err
	}
	if err := load(); err != nil {
		return nil, err
	}
	reloads, warnings := rate.NewLimiter(1, 1), &rate.Sometimes{Interval: time.Minute}
	reloadable := !isPipe(certFile) && !isPipe(keyFile)
	return &tls.Config{GetCertificate: func(*tls.ClientHelloInfo) (*tls.Certificate, error) {
		if reloadable && reloads.Allow() {
			if err := load(); err != nil {
				warnings.Do(func() { logger.Error("the TLS files do not load, so the last certificate stays in use", "error", err) })
			}
		}
		return current.Load(), nil
	}}, nil
}
