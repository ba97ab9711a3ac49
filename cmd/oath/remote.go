package main

import (
	"github.com/urfave/cli/v2"

	"oath/cmd/internal/ops"
	"oath/policy/principal"
)

func withRemote(c *cli.Context, url string, _ principal.Signer, _ func(ops.Backend) error) error {
	return misuse(c, "this build cannot reach %s", url)
}
