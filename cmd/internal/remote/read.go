package remote

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os/exec"
	"strings"
	"time"

	"oath/cmd/internal/api"
	"oath/gitjournal"
	"oath/policy/principal"
)

// This file has the requests that are no tool calls, and so cannot be signed.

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

// readToken returns what stands for the caller where a request cannot be signed.
// A key holder's is a read token that soon expires.
func (c *Client) readToken(ctx context.Context, label string) (string, error) {
	id, err := c.StoreID(ctx)
	if err != nil || c.options.Signer == nil {
		return c.options.Token, err
	}
	token, _, err := principal.Mint(c.options.Signer, principal.Grant{Label: label, Store: id, Expires: time.Now().Add(validity), Names: []string{"*"}})
	return token, err
}

// Health returns what the server says is wrong with it.
func (c *Client) Health(ctx context.Context) (err error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, c.base+"/healthz", nil)
	if err != nil {
		return err
	}
	if token, _ := c.readToken(ctx, "health"); token != "" { // Without one, the answer has no details.
		request.Header.Set("Authorization", "Bearer "+token)
	}
	response, err := c.http.Do(request)
	if err != nil {
		return c.transportError(err)
	}
	defer func() { err = errors.Join(err, response.Body.Close()) }()
	if response.StatusCode == http.StatusOK {
		return nil
	}
	body, err := io.ReadAll(io.LimitReader(response.Body, 4<<10))
	return errors.Join(fmt.Errorf("/healthz answers %d: %s", response.StatusCode, strings.ReplaceAll(strings.TrimSpace(string(body)), "\n", "; ")), err)
}
