// Package api holds what an oath server and its client agree on beyond MCP: the
// paths, the signature headers, and the stamp in a signed body.
package api

import (
	"errors"
	"fmt"
	"net/netip"
	"net/url"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"
)

// The paths of a server.
const (
	ToolsPath = "/mcp"
	GitPath   = "/store.git"
)

// The headers of a signed request. Both are hex, and the signature is plain
// Ed25519 over the raw body.
const (
	KeyHeader       = "X-Oath-Pubkey"
	SignatureHeader = "X-Oath-Signature"
)

// The JSON-RPC version, and the one method that our client uses.
const (
	Version  = "2.0"
	CallTool = "tools/call"
)

// Request is a JSON-RPC message, with the parameters of a tool call.
type Request struct {
	Version string         `json:"jsonrpc"`
	ID      jsontext.Value `json:"id,omitzero"`
	Method  string         `json:"method"`
	Params  Params         `json:"params,omitzero"`
}

// Params are those of a tool call or of the handshake.
type Params struct {
	Name      string         `json:"name"`
	Arguments jsontext.Value `json:"arguments,omitzero"`
	Client    ClientInfo     `json:"clientInfo,omitzero"`
	Meta      Meta           `json:"_meta,omitzero"`
	// StrayDryRun is read only to refuse it, as the call would otherwise write.
	StrayDryRun jsontext.Value `json:"dry_run,omitzero"`
}

// Meta is the part of a request's _meta that we read.
type Meta struct {
	Stamp Stamp `json:"oath/request,omitzero"`
	Form  Form  `json:"oath/result,omitempty"`
	// Protocol and Client take the place of the handshake from MCP 2026-07-28 on.
	Protocol string     `json:"io.modelcontextprotocol/protocolVersion,omitempty"`
	Client   ClientInfo `json:"io.modelcontextprotocol/clientInfo,omitzero"`
}

// Form is the form in which a tool's result is sent.
type Form string

// The forms. Any other value asks for both the text and the JSON, each of which is complete.
const (
	TextOnly Form = "text"
	JSONOnly Form = "json"
)

// ClientInfo is what a client says of itself.
type ClientInfo struct {
	Name string `json:"name"`
}

// Stamp confines a signed request to one store and a few minutes. Its nonce lets
// an author mean the same thing twice, as the same bytes write only once.
type Stamp struct {
	Store   string    `json:"store,omitempty"`
	Nonce   string    `json:"nonce,omitempty"`
	Expires time.Time `json:"expires,omitzero"`
}

// Check enforces the parts of s that are present.
func (s Stamp) Check(store string, now time.Time) error {
	if s.Store != "" && s.Store != store {
		return errors.New("the request was signed for another store")
	}
	if !s.Expires.IsZero() && now.After(s.Expires) {
		return fmt.Errorf("the request expired at %s, and the server's clock says %s",
			s.Expires.UTC().Format(time.RFC3339), now.UTC().Format(time.RFC3339))
	}
	return nil
}

// Response answers a tool call. One of Result and Error is set.
type Response struct {
	Version string         `json:"jsonrpc"`
	ID      jsontext.Value `json:"id"`
	Result  *Result        `json:"result,omitzero"`
	Error   *Error         `json:"error,omitzero"`
}

// Result is what a tool returned.
type Result struct {
	Content    []Text         `json:"content"`
	Structured jsontext.Value `json:"structuredContent,omitzero"`
	IsError    bool           `json:"isError"`
}

// Text is a content block of type "text".
type Text struct {
	Type string `json:"type"`
	Text string `json:"text"`
}

// ErrorPrefix starts the text of a refusal or a failure.
const ErrorPrefix = "error: "

// Error is a fault in the protocol, as opposed to a tool's.
type Error struct {
	Code    int64  `json:"code"`
	Message string `json:"message"`
}

func (e *Error) Error() string { return e.Message }

// HostName returns a host without its port, in the one spelling that names are compared in.
func HostName(hostPort string) string {
	return strings.TrimSuffix(strings.ToLower((&url.URL{Host: hostPort}).Hostname()), ".")
}

// IsLoopback reports whether a host, with or without a port, is this machine. It asks no resolver.
func IsLoopback(hostPort string) bool {
	name := HostName(hostPort)
	ip, err := netip.ParseAddr(name)
	return err == nil && ip.IsLoopback() || name == "localhost"
}
