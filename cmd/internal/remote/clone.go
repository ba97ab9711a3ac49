package remote

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"time"

	"oath/cmd/internal/wire"
	"oath/policy/principal"
)

// Clone makes dir a bare clone of the server's store. git cannot sign its
// requests, so a key holder gives it a read token that soon expires.
func (c *Client) Clone(ctx context.Context, dir string) error {
	id, err := c.StoreID(ctx)
	if err != nil {
		return err
	}
	token := c.options.Token
	if c.options.Signer != nil {
		grant := principal.Grant{Label: "clone", Store: id, Expires: time.Now().Add(validity), Names: []string{"*"}}
		if token, _, err = principal.Mint(c.options.Signer, grant); err != nil {
			return err
		}
	}
	args, env := []string{"-c", "http.followRedirects=false"}, append(os.Environ(), "GIT_TERMINAL_PROMPT=0")
	if token != "" { // not among the arguments, which other users can see
		args, env = append(args, "--config-env=http.extraHeader=OATH_GIT_HEADER"), append(env, "OATH_GIT_HEADER=Authorization: Bearer "+token)
	}
	if c.options.CAFile != "" {
		env = append(env, "GIT_SSL_CAINFO="+c.options.CAFile)
	}
	git := exec.CommandContext(ctx, "git", append(args, "clone", "--quiet", "--mirror", "--", c.base+wire.GitPath, dir)...)
	git.Env, git.WaitDelay = env, time.Second
	if output, err := git.CombinedOutput(); err != nil {
		return fmt.Errorf("git cannot clone %s: %w: %.500s", c.base+wire.GitPath, err, output)
	}
	return nil
}
