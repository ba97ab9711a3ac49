package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"
)

// timeAllowed times a call that a rule allows: straight after another, and after a pause.
func (b *bench) timeAllowed() (err error) {
	reads := filepath.Join(b.dir, "rules.json")
	list := fmt.Sprintf(`{"server": "db", "reads": [], "rules": [{"tool": "write", "when": {"path": {"under": %q}, "text": "any"}, "then": "allow"}]}`, b.dir)
	if err := os.WriteFile(reads, []byte(list), 0o600); err != nil {
		return err
	}
	call := fmt.Sprintf(`{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"write","arguments":{"path":%q,"text":"%s"}}}`,
		filepath.Join(b.dir, "src", "main.go"), strings.Repeat(shapes["code"].unit, 12))
	guarded := append([]string{b.oath, "guard", "run", "--server", "db", "--reads", reads, "--home", filepath.Join(b.dir, "allowed"), "--"}, b.server(0)...)
	var trials []func() (time.Duration, error)
	for _, path := range [][]string{b.server(0), guarded} {
		c, failure := b.connect(path)
		if failure != nil {
			return failure
		}
		defer func() { err = errors.Join(err, c.close()) }()
		for _, pause := range []time.Duration{10 * time.Millisecond, 0} {
			trials = append(trials, func() (time.Duration, error) {
				time.Sleep(pause)
				start := time.Now()
				err := c.exchange(call)
				return time.Since(start), err
			})
		}
	}
	took, err := medians(b.starts, trials...)
	if err == nil {
		fmt.Printf("added to a call of 1 KB that a rule allows: %v after a pause; %v straight after another\n", short(took[2]-took[0]), short(took[3]-took[1]))
	}
	return err
}
