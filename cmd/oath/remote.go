package main

import (
	"os"

	"github.com/urfave/cli/v2"

	"oath/cmd/internal/ops"
	"oath/cmd/internal/remote"
	"oath/policy/principal"
)

func caFlag() cli.Flag {
	return &cli.StringFlag{Name: "tls-ca", EnvVars: []string{"OATH_TLS_CA"}, TakesFile: true, Usage: "with --remote, trust the certificates in `FILE`"}
}

func newClient(c *cli.Context, url string, key principal.Signer) (*remote.Client, error) {
	return remote.New(url, remote.Options{Signer: key, Token: os.Getenv("OATH_TOKEN"), CAFile: c.String("tls-ca")})
}

func withRemote(c *cli.Context, url string, key principal.Signer, use func(ops.Backend) error) error {
	client, err := newClient(c, url, key)
	if err != nil {
		return err
	}
	defer client.Close()
	return use(ops.Backend{Remote: client, Signer: key})
}
