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
)

// Options say who calls. With neither Signer nor Token, nobody does.
type Options struct {
	// Signer, if not nil, is used in place of Token.
	Signer principal.Signer
	Token  string
	// CAFile, if not "", holds the certificates to trust in place of the system's.
	CAFile string
}

// Client is an ops.Remote. It serves one goroutine.
type Client struct {
	base    string
	options Options
	http    *http.Client
	storeID string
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
	if c.storeID == "" {
		var about ops.Identity
		if err := c.post(ctx, ops.About.Name, ops.NoInput{}, &about); err != nil {
			return "", err
		}
		if c.storeID = about.Store; c.storeID == "" {
			return "", fmt.Errorf("%s does not say which store it serves", c.base)
		}
	}
	return c.storeID, nil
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
	request, err := c.newRequest(ctx, tool, in)
	if err != nil {
		return err
	}
	response, err := c.http.Do(request)
	if err != nil {
		return c.transportError(err)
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

func (c *Client) newRequest(ctx context.Context, tool string, in any) (*http.Request, error) {
	arguments, err := ops.Encode(in)
	if err != nil {
		return nil, err
	}
	message := api.Request{Version: api.Version, ID: jsontext.Value("1"), Method: api.CallTool, Params: api.Params{Name: tool, Arguments: arguments}}
	if c.options.Signer != nil {
		message.Params.Meta.Stamp = api.Stamp{Store: c.storeID, Nonce: rand.Text(), Expires: time.Now().Add(validity).UTC().Truncate(time.Second)}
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
	case status == http.StatusUnauthorized && c.options.Signer == nil && c.options.Token == "":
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
