package server

import (
	"crypto/tls"
	"log/slog"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"
)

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
	reloads, complaints := rate.NewLimiter(1, 1), &rate.Sometimes{Interval: time.Minute}
	reloadable := !isPipe(certFile) && !isPipe(keyFile)
	return &tls.Config{GetCertificate: func(*tls.ClientHelloInfo) (*tls.Certificate, error) {
		if reloadable && reloads.Allow() {
			if err := load(); err != nil {
				complaints.Do(func() { logger.Error("the TLS files do not load, so the last certificate stays in use", "error", err) })
			}
		}
		return current.Load(), nil
	}}, nil
}
