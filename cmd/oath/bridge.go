package main

// `oath serve --remote`: a team's server for a client that speaks stdio.

import (
	"os"
	"slices"

	"github.com/urfave/cli/v2"

	"oath/cmd/internal/ops"
	"oath/cmd/internal/remote"
	"oath/cmd/internal/server"
	"oath/policy/principal"
)

// bridgeFlags has no OATH_REGISTRY, which may well be set where a local store is served.
func bridgeFlags() []cli.Flag {
	return []cli.Flag{
		&cli.StringFlag{Name: "remote", Usage: "pass the calls on to the server at `URL`, with --key, --token-file or OATH_TOKEN"},
		&cli.StringFlag{Name: "token-file", TakesFile: true, Usage: "with --remote, send the token in `FILE`"}, caFlag(),
	}
}

// onCommandLine reports whether a flag was given there, and not through its variable.
func onCommandLine(c *cli.Context, flag string) bool {
	variable, has := map[string]string{"store": "OATH_STORE", "key": "OATH_KEY", "authorized-keys": "OATH_AUTHORIZED_KEYS"}[flag]
	return c.IsSet(flag) && (!has || c.String(flag) != os.Getenv(variable))
}

// bridgeSigner returns the key to sign with, or nil if a token is to be sent.
func bridgeSigner(c *cli.Context) (principal.Signer, error) {
	if !c.IsSet("token-file") {
		return signer(c)
	}
	if onCommandLine(c, "key") {
		return nil, misuse(c, "give --key or --token-file, not both")
	}
	_, err := remote.ReadToken(c.String("token-file"))
	return nil, err
}

func bridge(c *cli.Context) (err error) {
	own := []string{"remote", "key", "token-file", "tls-ca", "log-level", "log-format", "max-request", "max-time", "text-results"}
	for _, flag := range c.LocalFlagNames() {
		if !slices.Contains(own, flag) && onCommandLine(c, flag) {
			return misuse(c, "--%s does not go with --remote, which only passes calls on to that server", flag)
		}
	}
	if _, err := arguments(c, 0, 0); err != nil {
		return err
	}
	config := server.Config{Version: buildVersion(), TextResults: c.Bool("text-results")}
	if config.Logger, err = newLogger(c); err != nil {
		return err
	}
	if config.Limits, err = limits(c); err != nil {
		return err
	}
	key, err := bridgeSigner(c)
	if err != nil {
		return err
	}
	survivePipe()
	return withRemote(c, c.String("remote"), key, func(team ops.Backend) error {
		return server.Bridge(c.Context, config, team, os.Stdin, os.Stdout)
	})
}
