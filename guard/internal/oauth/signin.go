package oauth

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/auth"
	"github.com/modelcontextprotocol/go-sdk/oauthex"
	"golang.org/x/oauth2"
)

// signInTimeout is how long a person has to sign in.
const signInTimeout = 5 * time.Minute

// signIn has a person grant access in a browser, and puts the result in creds.
func (a *Account) signIn(ctx context.Context, challenge *http.Response, creds *credentials) error {
	ctx, cancel := context.WithTimeoutCause(ctx, signInTimeout, fmt.Errorf("nobody signed in within %s", signInTimeout))
	defer cancel()
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", fmt.Sprintf("127.0.0.1:%d", a.settings.Port))
	if err != nil {
		return err
	}
	defer func() { _ = listener.Close() }() // its server may have closed it already
	var resource string
	config := &auth.AuthorizationCodeHandlerConfig{
		RedirectURL: "http://" + listener.Addr().String() + "/callback", RequestRefreshToken: true, AcceptUnadvertisedIss: true,
		Client: &http.Client{Timeout: providerTimeout},
		// A request for more scopes must not lose those that were granted.
		ScopeFilter: func(wanted []string) []string {
			return slices.Compact(slices.Sorted(slices.Values(slices.Concat(wanted, creds.Scopes))))
		},
		AuthorizationCodeFetcher: func(ctx context.Context, args *auth.AuthorizationArgs) (*auth.AuthorizationResult, error) {
			page, err := url.Parse(args.URL)
			if err != nil || page.Scheme != "https" && page.Scheme != "http" {
				return nil, errors.New("the provider's page for signing in is not a web address")
			}
			resource = page.Query().Get("resource")
			return a.openBrowser(ctx, page, listener)
		},
		NewTokenSource: func(_ context.Context, c *oauth2.Config, token *oauth2.Token) (oauth2.TokenSource, error) {
			*creds = credentials{TokenURL: c.Endpoint.TokenURL, AuthStyle: c.Endpoint.AuthStyle, ClientID: c.ClientID, ClientSecret: c.ClientSecret, Resource: resource, Scopes: c.Scopes}
			creds.SignIn = rand.Text()
			creds.take(token)
			return oauth2.StaticTokenSource(token), nil
		},
	}
	a.identify(config)
	handler, err := auth.NewAuthorizationCodeHandler(config)
	if err != nil {
		return err
	}
	// The SDK takes the request's URL for the name of the resource, which has no query.
	request := challenge.Request.Clone(ctx)
	if request.URL, err = url.Parse(a.url); err != nil {
		return err
	}
	request.URL.RawQuery = ""
	err = handler.Authorize(ctx, request, &http.Response{StatusCode: challenge.StatusCode, Header: challenge.Header, Body: http.NoBody})
	if err != nil && a.settings.ClientID == "" && strings.Contains(err.Error(), "regist") {
		return fmt.Errorf("%w; give a token with --header, or a client that you have registered with --client-id", err)
	}
	return err
}

// identify says who the guard is to the provider.
func (a *Account) identify(config *auth.AuthorizationCodeHandlerConfig) {
	if a.settings.ClientID == "" {
		config.DynamicClientRegistrationConfig = &auth.DynamicClientRegistrationConfig{Metadata: &oauthex.ClientRegistrationMetadata{
			ClientName: "oath guard", RedirectURIs: []string{config.RedirectURL}, TokenEndpointAuthMethod: "none",
			GrantTypes: []string{"authorization_code", "refresh_token"}, ResponseTypes: []string{"code"},
		}}
		return
	}
	config.PreregisteredClient = &oauthex.ClientCredentials{ClientID: a.settings.ClientID}
	if a.settings.ClientSecret != "" {
		config.PreregisteredClient.ClientSecretAuth = &oauthex.ClientSecretAuth{ClientSecret: a.settings.ClientSecret}
	}
}

// openBrowser sends a person to the provider's page, and waits for their browser to come back.
func (a *Account) openBrowser(ctx context.Context, page *url.URL, listener net.Listener) (*auth.AuthorizationResult, error) {
	query := page.Query()
	if slices.Contains(strings.Fields(query.Get("scope")), "offline_access") {
		query.Set("prompt", "consent") // without it, OpenID Connect gives no refresh token
		page.RawQuery = query.Encode()
	}
	answers := make(chan url.Values, 1)
	server := &http.Server{ReadHeaderTimeout: providerTimeout, Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Query().Get("state") != query.Get("state") {
			http.NotFound(w, r)
			return
		}
		_, _ = io.WriteString(w, "oath guard has the provider's answer. You can close this page.\n") // the browser may have left
		select {
		case answers <- r.URL.Query():
		default:
		}
	})}
	go func() { _ = server.Serve(listener) }() // it always ends with an error
	defer func() {
		// Shutdown lets the page reach the browser. The timeout is for the spare connections that browsers keep open.
		ctx, cancel := context.WithTimeout(ctx, 100*time.Millisecond)
		defer cancel()
		if server.Shutdown(ctx) != nil {
			_ = server.Close()
		}
	}()
	a.log("to sign in, open " + page.String())
	if browser := browserFor(page.String()); browser.Start() == nil {
		go func() { _ = browser.Wait() }() // the person has the address either way
	}
	select {
	case answer := <-answers:
		if answer.Get("code") == "" {
			return nil, fmt.Errorf("the provider answered %.200q", strings.TrimSpace(answer.Get("error")+" "+answer.Get("error_description")))
		}
		return &auth.AuthorizationResult{Code: answer.Get("code"), State: answer.Get("state"), Iss: answer.Get("iss")}, nil
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}

func browserFor(page string) *exec.Cmd {
	switch chosen := os.Getenv("BROWSER"); {
	case chosen != "":
		return exec.Command(chosen, page)
	case runtime.GOOS == "darwin":
		return exec.Command("open", page)
	case runtime.GOOS == "windows":
		return exec.Command("rundll32", "url.dll,FileProtocolHandler", page)
	}
	return exec.Command("xdg-open", page)
}
