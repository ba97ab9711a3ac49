package main

import (
	"errors"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"
	"github.com/urfave/cli/v2"

	"oath/cmd/internal/ops"
	"oath/cmd/internal/remote"
	"oath/gitjournal"
	"oath/policy/principal"
)

func caFlag() cli.Flag {
	return &cli.StringFlag{Name: "tls-ca", EnvVars: []string{"OATH_TLS_CA"}, TakesFile: true, Usage: "with --remote, trust the certificates in `FILE`"}
}

func newClient(c *cli.Context, url string, key principal.Signer) (*remote.Client, error) {
	return remote.New(url, remote.Options{Signer: key, Token: os.Getenv("OATH_TOKEN"), TokenFile: c.String("token-file"), CAFile: c.String("tls-ca")})
}

func withRemote(c *cli.Context, url string, key principal.Signer, use func(ops.Backend) error) error {
	client, err := newClient(c, url, key)
	if err != nil {
		return err
	}
	defer client.Close()
	return use(ops.Backend{Remote: client, Signer: key})
}

// cloneRemote clones the server's store until discard is called. The folder is the
// same for each URL, so an audit's memory of it notices another store there.
func cloneRemote(c *cli.Context, home string) (dir string, discard func() error, err error) {
	key, err := signer(c)
	if err != nil {
		return "", nil, err
	}
	client, err := newClient(c, c.String("remote"), key)
	if err != nil {
		return "", nil, err
	}
	defer client.Close()
	dir = filepath.Join(home, "clones", gitjournal.Key(client.URL()))
	if err := os.MkdirAll(filepath.Dir(dir), 0o700); err != nil {
		return "", nil, err
	}
	lock := flock.New(dir + ".lock")
	if _, err := lock.TryLockContext(c.Context, 50*time.Millisecond); err != nil {
		return "", nil, err
	}
	discard = func() error { return errors.Join(os.RemoveAll(dir), lock.Unlock()) }
	if err = os.RemoveAll(dir); err == nil {
		err = client.Clone(c.Context, dir)
	}
	if err != nil {
		return "", nil, errors.Join(err, discard())
	}
	return dir, discard, nil
}
