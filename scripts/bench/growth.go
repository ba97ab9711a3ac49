package main

import (
	"errors"
	"log"
	"os"
	"path/filepath"
	"strconv"
	"strings"
)

// keptPeer returns oath with a store of at least size entries under root. It goes
// on from what an earlier run left there, even one that was interrupted.
func (b *bench) keptPeer(root string, size int) (*peer, error) {
	dir, err := filepath.Abs(filepath.Join(root, strconv.Itoa(size)))
	if err != nil {
		return nil, err
	}
	p := &peer{program: b.programs[0], dir: dir}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	if _, err := os.Stat(p.store()); err == nil {
		last, err := p.git("log", "-1", "--format=%(trailers:key=Oath-Seq,valueonly)")
		seq, parseErr := strconv.ParseInt(strings.TrimSpace(last), 10, 64)
		if err := errors.Join(err, parseErr); err != nil {
			return nil, err
		}
		p.made.Store(seq) // No name has a higher number, since each definition took an entry.
	}
	if err := p.fill(size); err != nil {
		return nil, err
	}
	return p, p.settle()
}

func (b *bench) growth(sizes []int, root string) error {
	for _, size := range sizes {
		log.Printf("growth: %d entries", size)
		if _, err := b.keptPeer(root, size); err != nil {
			return err
		}
	}
	return nil
}
