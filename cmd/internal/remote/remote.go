// Package remote calls the tools of an oath server over HTTP.
//
// Each call is one POST of a bare tools/call, with a token or a signature. A
// signed body also holds the store's id, a nonce and an expiry, so that whoever
// sees it can use it nowhere else, and not for long.
package remote

import (
	"bytes"
	"context"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"strings"
	"sync/atomic"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"oath/cmd/internal/api"
	"oath/cmd/internal/ops"
	"oath/policy/plaintext"
	"oath/policy/principal"
)

const (
	// validity allows for clocks that differ.
	validity         = 10 * time.Minute
	maxResponseBytes = 256 << 20
	// restartTime is how long a server that has answered before is given to come back.
	restartTime = 10 * time.Second
)

// Options say who calls. With neither Signer nor Token, nobody does.
type Options struct {
	// Signer, if not nil, is used in place of Token.
	Signer principal.Signer
	Token  string
	// TokenFile, if not "", is used in place of Token. It is read for each call, so that a token can be renewed.
	TokenFile string
	// CAFile, if not "", holds the certificates to trust in place of the system's.
	CAFile string
}

// Client is an ops.Remote. It is safe for concurrent use.
type Client struct {
	base    string
	options Options
	http    *http.Client
	// storeID is the first that the server gave, so no later request is signed for another store.
	storeID  atomic.Pointer[string]
	answered atomic.Bool
}

// New returns a client of the server at address, which may end in /mcp. It connects on first use.
func New(address string, options Options) (*Client, error) {
	parsed, err := url.Parse(address)
	if err != nil || parsed.Scheme != "http" && parsed.Scheme != "https" || parsed.Host == "" {
		return nil, errors.New("the server's address must be a URL such as https://oath.example or http://127.0.0.1:7777")
	}
	if parsed.User != nil || parsed.RawQuery != "" || parsed.Fragment != "" {
		return nil, errors.New("the server's URL takes no credentials or query; use --key or OATH_TOKEN")
	}
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.MaxIdleConnsPerHost = 16 // A bridge makes many calls at once.
	if options.CAFile != "" {
		pem, err := os.ReadFile(options.CAFile)
		if err != nil {
			return nil, err
		}
		transport.TLSClientConfig = &tls.Config{RootCAs: x509.NewCertPool()}
		if !transport.TLSClientConfig.RootCAs.AppendCertsFromPEM(pem) {
			return nil, fmt.Errorf("%s holds no PEM certificate", options.CAFile)
		}
	}
	options.Token = strings.TrimSpace(options.Token)
	// A redirect would take the token or the signed body to whoever it names.
	stay := func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	base := strings.TrimSuffix(strings.TrimRight(parsed.String(), "/"), api.ToolsPath)
	return &Client{base: base, options: options, http: &http.Client{Transport: transport, CheckRedirect: stay}}, nil
}

// URL returns the server's address, with no path of a service.
func (c *Client) URL() string { return c.base }

// Close drops the client's connections.
func (c *Client) Close() { c.http.CloseIdleConnections() }

// StoreID returns the id of the server's store. It asks once.
func (c *Client) StoreID(ctx context.Context) (string, error) {
	if c.storeID.Load() == nil {
		var about ops.Identity
		if err := c.post(ctx, ops.About.Name, ops.NoInput{}, &about); err != nil {
			return "", err
		}
		if about.Store == "" {
			return "", fmt.Errorf("%s does not say which store it serves", c.base)
		}
		c.storeID.CompareAndSwap(nil, &about.Store)
	}
	return *c.storeID.Load(), nil
}

// Call implements ops.Remote. Along with an error, out may get the results so far.
func (c *Client) Call(ctx context.Context, tool string, in, out any) error {
	if c.options.Signer != nil && tool != ops.About.Name {
		if _, err := c.StoreID(ctx); err != nil {
			return err
		}
	}
	return c.post(ctx, tool, in, out)
}

func (c *Client) post(ctx context.Context, tool string, in, out any) (err error) {
	response, err := c.send(ctx, tool, in)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, response.Body.Close()) }()
	body, err := io.ReadAll(io.LimitReader(response.Body, maxResponseBytes))
	if err != nil {
		return c.transportError(err)
	}
	if response.StatusCode != http.StatusOK {
		return c.statusError(response, body)
	}
	return c.decode(body, out)
}

// send waits for a server that is restarting. It tries again only if it could not
// connect, since a request that was sent may have written.
func (c *Client) send(ctx context.Context, tool string, in any) (*http.Response, error) {
	for deadline := time.Now().Add(restartTime); ; time.Sleep(100 * time.Millisecond) {
		request, err := c.newRequest(ctx, tool, in)
		if err != nil {
			return nil, err
		}
		response, err := c.http.Do(request)
		if err == nil {
			c.answered.Store(true)
			return response, nil
		}
		if failed, _ := errors.AsType[*net.OpError](err); failed == nil || failed.Op != "dial" || ctx.Err() != nil || !c.answered.Load() || time.Now().After(deadline) {
			return nil, c.transportError(err)
		}
	}
}

// ReadToken returns the token that a file holds.
func ReadToken(file string) (string, error) {
	data, err := os.ReadFile(file)
	if err != nil {
		return "", fmt.Errorf("cannot read the token: %w", err)
	}
	text, err := plaintext.Decode(data)
	if token := strings.TrimSpace(text); err == nil && token != "" && !strings.ContainsAny(token, "\r\n") {
		return token, nil
	}
	return "", fmt.Errorf("%s must hold a token alone, on one line", file)
}

func (c *Client) newRequest(ctx context.Context, tool string, in any) (*http.Request, error) {
	arguments, err := ops.Encode(in)
	if err != nil {
		return nil, err
	}
	message := api.Request{Version: api.Version, ID: jsontext.Value("1"), Method: api.CallTool, Params: api.Params{Name: tool, Arguments: arguments}}
	message.Params.Meta.Form = api.JSONOnly // The caller makes its own text.
	if c.options.Signer != nil {
		message.Params.Meta.Stamp = api.Stamp{Nonce: rand.Text(), Expires: time.Now().Add(validity).UTC().Truncate(time.Second)}
		if id := c.storeID.Load(); id != nil {
			message.Params.Meta.Stamp.Store = *id
		}
	}
	body, err := ops.Encode(message)
	if err != nil {
		return nil, err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, c.base+api.ToolsPath, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Content-Type", "application/json")
	if c.options.Signer != nil {
		signature, err := principal.SignRequest(c.options.Signer, body)
		if err != nil {
			return nil, err
		}
		request.Header.Set(api.KeyHeader, c.options.Signer.Key().String())
		request.Header.Set(api.SignatureHeader, hex.EncodeToString(signature))
	} else if c.options.TokenFile != "" {
		token, err := ReadToken(c.options.TokenFile)
		if err != nil {
			return nil, err
		}
		request.Header.Set("Authorization", "Bearer "+token)
	} else if c.options.Token != "" {
		request.Header.Set("Authorization", "Bearer "+c.options.Token)
	}
	return request, nil
}

func (c *Client) decode(body []byte, out any) error {
	var response api.Response
	if err := json.Unmarshal(body, &response); err != nil || response.Result == nil && response.Error == nil {
		return fmt.Errorf("%s does not answer as an MCP server does", c.base)
	}
	if response.Error != nil {
		return fmt.Errorf("%s refused the call: %w", c.base, response.Error)
	}
	result := response.Result
	structured := result.Structured.Kind() == '{'
	if structured {
		if err := json.Unmarshal(result.Structured, out); err != nil {
			return fmt.Errorf("the answer of %s cannot be read: %w", c.base, err)
		}
	}
	if result.IsError && len(result.Content) > 0 {
		return errors.New(strings.TrimPrefix(result.Content[0].Text, api.ErrorPrefix))
	}
	if result.IsError || !structured {
		return fmt.Errorf("%s gave no structured result; is it an oath server?", c.base)
	}
	return nil
}

func (c *Client) transportError(err error) error {
	if wrapper, wrapped := errors.AsType[*url.Error](err); wrapped {
		err = wrapper.Err
	}
	failed, _ := errors.AsType[*net.OpError](err)
	switch {
	case errors.As(err, new(x509.UnknownAuthorityError)):
		return fmt.Errorf("cannot trust %s: %w; give its certificate with --tls-ca", c.base, err)
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF), failed != nil && failed.Op == "read":
		return fmt.Errorf("%s hung up before it answered; if this was a write, oath log shows whether it landed", c.base)
	}
	return fmt.Errorf("cannot reach %s: %w", c.base, err)
}

func (c *Client) statusError(response *http.Response, body []byte) error {
	status := response.StatusCode
	message := fmt.Sprintf("%s answered %d %s", c.base, status, http.StatusText(status))
	if reason, ours := strings.CutPrefix(strings.TrimSpace(string(body)), api.ErrorPrefix); ours {
		message += fmt.Sprintf(": %.500s", reason)
	}
	switch retry := response.Header.Get("Retry-After"); {
	case status == http.StatusUnauthorized && c.options.Signer == nil && c.options.Token == "" && c.options.TokenFile == "":
		message += "; give --key or set OATH_TOKEN"
	case status == http.StatusRequestEntityTooLarge:
		message += "; split the source into smaller files"
	case status/100 == 3:
		message += fmt.Sprintf("; credentials never follow a redirect, so if you trust %.200s, give that as --remote", response.Header.Get("Location"))
	case retry != "":
		message += fmt.Sprintf("; try again in %.20s s", retry)
	}
	return errors.New(plaintext.Line(message))
}
