package remote

import (
	"context"
	"fmt"
	"os/exec"
	"time"

	"oath/cmd/internal/api"
	"oath/gitjournal"
)

// Clone makes dir a bare clone of the server's store.
func (c *Client) Clone(ctx context.Context, dir string) error {
	token, err := c.readToken(ctx, "clone")
	if err != nil {
		return err
	}
	args, env := []string{"-c", "http.followRedirects=false"}, gitjournal.GitEnv(ctx)
	if token != "" { // not among the arguments, which other users can see
		args, env = append(args, "--config-env=http.extraHeader=OATH_GIT_HEADER"), append(env, "OATH_GIT_HEADER=Authorization: Bearer "+token)
	}
	if c.options.CAFile != "" {
		env = append(env, "GIT_SSL_CAINFO="+c.options.CAFile)
	}
	git := exec.CommandContext(ctx, "git", append(args, "clone", "--quiet", "--mirror", "--template=", "--", c.base+api.GitPath, dir)...)
	git.Env, git.WaitDelay = env, time.Second
	if output, err := git.CombinedOutput(); err != nil {
		return fmt.Errorf("git cannot clone %s: %w: %.500s", c.base+api.GitPath, err, output)
	}
	return nil
}
