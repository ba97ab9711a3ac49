package server

// The server as an OAuth resource server, as MCP specifies one: it says where to sign
// in (RFC 9728), and takes the provider's access tokens (RFC 6750).

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/auth"
	"github.com/modelcontextprotocol/go-sdk/oauthex"

	"oath/cmd/internal/api"
	"oath/cmd/internal/oidc"
	"oath/policy/principal"
	"oath/store"
)

// The scopes. Writing includes reading.
const (
	readScope  = "oath:read"
	writeScope = "oath:write"
)

const metadataPath = "/.well-known/oauth-protected-resource"

// ResourceOf returns the URL by which clients know the tools at an endpoint, which is the usual
// audience of their tokens. It is never taken from a request, whose sender chooses the Host.
func ResourceOf(at Endpoint, given string) (string, error) {
	if given == "" {
		if h := hostsOf(at); !h.loopback || len(h.added) > 0 {
			return "", errors.New("a server that other machines reach needs --oidc-resource, the URL that clients use, such as https://oath.example/mcp")
		}
		_, port, _ := net.SplitHostPort(at.Listener.Addr().String()) // It is a TCP address.
		given = "http://" + net.JoinHostPort(cmp.Or(api.HostName(at.Address), "127.0.0.1"), port)
		if at.TLS != nil {
			given = "https" + strings.TrimPrefix(given, "http")
		}
	}
	parsed, err := url.Parse(given)
	if err != nil || parsed.User != nil || strings.ContainsAny(given, `?#"\`) {
		return "", errors.New("--oidc-resource is a URL with no user, query or fragment, such as https://oath.example/mcp")
	}
	if err := oidc.CheckSecure(given); err != nil {
		return "", fmt.Errorf("--oidc-resource: %w", err)
	}
	// Clients send it in the form that URL parsers give it.
	parsed.Host = strings.TrimSuffix(strings.ToLower(parsed.Host), map[string]string{"http": ":80", "https": ":443"}[parsed.Scheme])
	return strings.TrimSuffix(strings.TrimRight(parsed.String(), "/"), api.ToolsPath) + api.ToolsPath, nil
}

// serveMetadata needs no credentials, as it says how to get them.
func (s *Server) serveMetadata(w http.ResponseWriter, r *http.Request) error {
	provider := s.config.Access.provider
	if provider == nil {
		return &refusal{status: http.StatusNotFound, reason: "this server has no OAuth sign-in; it takes a token or a signature"}
	}
	auth.ProtectedResourceMetadataHandler(&oauthex.ProtectedResourceMetadata{Resource: s.hosts.resource, ResourceName: "Oath team store",
		AuthorizationServers: []string{provider.Issuer()}, ScopesSupported: s.scopesToRequest(),
		BearerMethodsSupported: []string{"header"}}).ServeHTTP(w, r)
	return nil
}

// audience returns what a token must be meant for.
func (s *Server) audience() string { return cmp.Or(s.config.Access.options.Audience, s.hosts.resource) }

var guid = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$`) })

// scopesToRequest returns the scopes as a client must ask for them. Microsoft Entra, whose audience
// is a GUID, wants the API's URL before each, though its tokens have them bare.
func (s *Server) scopesToRequest() []string {
	if guid().MatchString(s.audience()) {
		return []string{s.hosts.resource + "/" + readScope, s.hosts.resource + "/" + writeScope}
	}
	return []string{readScope, writeScope}
}

func (s *Server) bySignIn(r *http.Request, raw string) (sender, error) {
	token, err := s.config.Access.provider.Verify(r.Context(), raw, s.audience())
	if errors.Is(err, oidc.ErrUnavailable) { // A 401 would make the client throw a good token away.
		return sender{}, &refusal{status: http.StatusServiceUnavailable, reason: err.Error() + ", so the token cannot be checked", retrySeconds: 5}
	} else if err != nil {
		return sender{}, unauthorized("%v", err)
	}
	caller := store.Caller{Principal: token.Principal, Vouched: true}
	if !slices.Contains(token.Scopes, writeScope) {
		if !slices.Contains(token.Scopes, readScope) {
			return sender{}, lacksScope("reading", readScope)
		}
		caller.ReadOnly = lacksScope("writing", writeScope)
	}
	return sender{caller, account{principal.ByOIDC, token.Principal.Name}}, nil
}

func lacksScope(action, scope string) error {
	return &refusal{status: http.StatusForbidden, reason: action + " needs a token with the scope " + scope, lacksScope: true}
}

// challenge returns the WWW-Authenticate of a refusal, or "".
func (s *Server) challenge(r *http.Request, refused *refusal, forTools bool) string {
	switch {
	case refused.status != http.StatusUnauthorized && !refused.lacksScope:
		return ""
	case !forTools && !refused.lacksScope:
		return `Basic realm="oath"`
	case s.config.Access.provider == nil:
		return `Bearer realm="oath"`
	}
	fault := ""
	if refused.lacksScope {
		fault = `error="insufficient_scope", `
	} else if tokenOf(r) != "" {
		fault = `error="invalid_token", `
	}
	// A client asks for these scopes, and the provider grants those that the person may have.
	return fmt.Sprintf(`Bearer realm="oath", %sscope="%s", resource_metadata="%s"`, fault, strings.Join(s.scopesToRequest(), " "),
		strings.TrimSuffix(s.hosts.resource, api.ToolsPath)+metadataPath+api.ToolsPath)
}
