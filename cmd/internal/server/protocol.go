package server

// The SDK speaks MCP: versions, the handshake, listings, cancellation and progress.

import (
	"bytes"
	"context"
	"slices"
	"sync"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"oath/cmd/internal/api"
	"oath/cmd/internal/ops"
	"oath/store/lang/prelude"
)

const instructions = "This is a team's store of functions in the Oath language. Each function carries properties, which the store tests " +
	"and can prove, and every submission is journaled. Call the guide tool first: it teaches the language in a page. " +
	"Then look for what exists (ls, find_spec, context), write source, try it with put and dry_run, and put it. " +
	"A name may also be NAME@REVISION or a hash. Only a local store believes the argument author."

const guideURI = "oath://guide"

// A link ties the SDK's calls to the transport that they came by.
type link interface {
	// serve runs a call by handing work its context and its caller, and keeps the result for withResult.
	serve(ctx context.Context, request *mcp.CallToolRequest, work func(context.Context, caller) *api.Result) error
}

type linkKey struct{}

func withLink(ctx context.Context, l link) context.Context {
	return context.WithValue(ctx, linkKey{}, l)
}

// firstStatelessVersion is the version of MCP from which each call carries its own handshake.
const firstStatelessVersion = "2026-07-28"

// hasHandshake reports whether version is one of MCP's that we serve, and starts with initialize.
func hasHandshake(version string) bool {
	return version < firstStatelessVersion && slices.Contains(mcp.SupportedProtocolVersions(), version)
}

func (s *Server) newProtocol() *mcp.Server {
	// There are no prompts, log messages or completions. But clients ask for them whatever a
	// server declares, and some take a refusal for a failure.
	greeting := mcp.InitializeResult{Instructions: instructions, ServerInfo: &mcp.Implementation{Name: "oath", Title: "Oath team store", Version: s.config.Version},
		Capabilities: &mcp.ServerCapabilities{Tools: &mcp.ToolCapabilities{}, Resources: &mcp.ResourceCapabilities{},
			Prompts: &mcp.PromptCapabilities{}, Logging: &mcp.LoggingCapabilities{}, Completions: &mcp.CompletionCapabilities{}}} //nolint:staticcheck // Clients before 2026-07-28 still set a log level.
	protocol := mcp.NewServer(greeting.ServerInfo, &mcp.ServerOptions{Instructions: instructions, Capabilities: greeting.Capabilities,
		CompletionHandler: func(context.Context, *mcp.CompleteRequest) (*mcp.CompleteResult, error) {
			return &mcp.CompleteResult{Completion: mcp.CompletionResultDetails{Values: []string{}}}, nil
		}})
	protocol.AddResource(&mcp.Resource{URI: guideURI, Name: "guide", Description: ops.Guide.Description, MIMEType: "text/markdown"},
		func(context.Context, *mcp.ReadResourceRequest) (*mcp.ReadResourceResult, error) {
			return &mcp.ReadResourceResult{Contents: []*mcp.ResourceContents{{URI: guideURI, MIMEType: "text/markdown", Text: prelude.Guide}}}, nil
		})
	// The SDK is told of no tool, so unlisted ones can be called, and the listing can wait until someone asks for it.
	listing := sync.OnceValues(func() ([]byte, error) { return ops.Encode(listingOf(ops.Tools())) })
	protocol.AddReceivingMiddleware(func(next mcp.MethodHandler) mcp.MethodHandler {
		return func(ctx context.Context, method string, request mcp.Request) (mcp.Result, error) {
			switch request := request.(type) {
			case *mcp.CallToolRequest:
				return s.callFromSDK(ctx, request)
			case *mcp.ServerRequest[*mcp.InitializeParams]:
				// The SDK would refuse a handshake that follows a probe, a call or another handshake.
				answer := greeting
				if answer.ProtocolVersion = request.Params.ProtocolVersion; !hasHandshake(answer.ProtocolVersion) {
					answer.ProtocolVersion = slices.Max(slices.DeleteFunc(slices.Clone(mcp.SupportedProtocolVersions()), func(v string) bool { return !hasHandshake(v) }))
				}
				return &answer, nil
			}
			result, err := next(ctx, method, request)
			if empty, isList := result.(*mcp.ListToolsResult); isList && err == nil {
				tools, err := listing()
				return toolList{empty, tools}, err
			}
			return result, err
		}
	})
	return protocol
}

func (s *Server) callFromSDK(ctx context.Context, request *mcp.CallToolRequest) (mcp.Result, error) {
	tool, err := s.tools.find(request.Params.Name)
	if err != nil {
		return nil, err
	}
	err = ctx.Value(linkKey{}).(link).serve(ctx, request, func(ctx context.Context, by caller) *api.Result {
		out, err := s.call(ctx, by, tool, request.Params.Arguments)
		if isLimit(err) && out.Text == "" && out.JSON == nil && by.overLimit != nil {
			by.overLimit(err)
		}
		return out.Answer(err)
	})
	if err != nil {
		return nil, err
	}
	return &mcp.CallToolResult{Content: []mcp.Content{}}, nil
}

// withResult puts a tool's result, if not nil, into the SDK's empty answer. The SDK would scan the result
// four times, which takes longer than most tools do, and leave out an isError that is false.
func withResult(answer []byte, result *api.Result) ([]byte, error) {
	before, after, isEmpty := bytes.Cut(answer, []byte(`"content":[]`))
	if result == nil || !isEmpty {
		return answer, nil
	}
	object, err := ops.Encode(result, jsontext.AllowDuplicateNames(true), jsontext.EscapeForJS(true))
	if err != nil {
		return nil, err
	}
	return slices.Concat(before, object[1:len(object)-1], after), nil
}
