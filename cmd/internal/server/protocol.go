package server

// The SDK speaks MCP: versions, the handshake, listings, cancellation and progress.

import (
	"context"
	"encoding/json"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"oath/cmd/internal/api"
	"oath/cmd/internal/ops"
	"oath/store/lang/prelude"
)

const instructions = "This is a team's store of functions in the Oath language. Each function carries properties, which the store tests " +
	"and can prove, and every submission is journaled. Call the guide tool first: it teaches the language in a page. " +
	"Then look for what exists (ls, find_spec, context), write source, try it with put and dry_run, and put it."

const guideURI = "oath://guide"

// A link ties the SDK's calls to the transport that they came by.
type link interface {
	// serve runs a call by handing work its context and its caller.
	serve(ctx context.Context, request *mcp.CallToolRequest, work func(context.Context, caller)) error
}

type linkKey struct{}

func withLink(ctx context.Context, l link) context.Context {
	return context.WithValue(ctx, linkKey{}, l)
}

func (s *Server) newProtocol() *mcp.Server {
	protocol := mcp.NewServer(&mcp.Implementation{Name: "oath", Title: "Oath team store", Version: s.config.Version}, &mcp.ServerOptions{
		Instructions: instructions,
		Capabilities: &mcp.ServerCapabilities{Tools: &mcp.ToolCapabilities{}, Resources: &mcp.ResourceCapabilities{}},
	})
	protocol.AddResource(&mcp.Resource{URI: guideURI, Name: "guide", Description: ops.Guide.Description, MIMEType: "text/markdown"},
		func(context.Context, *mcp.ReadResourceRequest) (*mcp.ReadResourceResult, error) {
			return &mcp.ReadResourceResult{Contents: []*mcp.ResourceContents{{URI: guideURI, MIMEType: "text/markdown", Text: prelude.Guide}}}, nil
		})
	// Calls do not depend on the listing, so unlisted tools can be called, and the
	// listing can wait until someone asks for it.
	list := sync.OnceValue(func() error { return s.listTools(protocol) })
	protocol.AddReceivingMiddleware(func(next mcp.MethodHandler) mcp.MethodHandler {
		return func(ctx context.Context, method string, request mcp.Request) (mcp.Result, error) {
			switch request := request.(type) {
			case *mcp.CallToolRequest:
				result, err := s.callFromSDK(ctx, request)
				if err != nil {
					return nil, err
				}
				return explicitResult{result}, nil
			case *mcp.ListToolsRequest:
				if err := list(); err != nil {
					return nil, err
				}
			}
			return next(ctx, method, request)
		}
	})
	return protocol
}

func (s *Server) listTools(protocol *mcp.Server) error {
	for _, t := range s.tools {
		info := t.About()
		if info.Unlisted {
			continue
		}
		schema, err := t.schema()
		if err != nil {
			return err
		}
		// The journal only grows, but a write can move a name that others build on.
		hints := &mcp.ToolAnnotations{ReadOnlyHint: info.Effect == ops.Reads, IdempotentHint: info.Effect == ops.Reads,
			DestructiveHint: new(info.Effect == ops.Writes), OpenWorldHint: new(false)}
		protocol.AddTool(&mcp.Tool{Name: info.Name, Description: info.Description, InputSchema: schema, Annotations: hints}, s.callFromSDK)
	}
	return nil
}

func (s *Server) callFromSDK(ctx context.Context, request *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
	var result *api.Result
	err := ctx.Value(linkKey{}).(link).serve(ctx, request, func(ctx context.Context, by caller) {
		var err error // The result holds it too.
		result, err = s.call(ctx, by, request.Params.Name, request.Params.Arguments)
		if isLimit(err) && result.Structured == nil && by.overLimit != nil {
			by.overLimit(err)
		}
	})
	if err != nil {
		return nil, err
	}
	answer := &mcp.CallToolResult{IsError: result.IsError}
	for _, block := range result.Content {
		answer.Content = append(answer.Content, &mcp.TextContent{Text: block.Text})
	}
	if result.Structured != nil {
		answer.StructuredContent = json.RawMessage(result.Structured)
	}
	return answer, nil
}

// explicitResult states isError when it is false too, as scripts look it up. The SDK would leave it out.
type explicitResult struct{ *mcp.CallToolResult }

func (r explicitResult) MarshalJSON() ([]byte, error) {
	object, err := r.CallToolResult.MarshalJSON()
	if err != nil || r.IsError {
		return object, err
	}
	return append(object[:len(object)-1], `,"isError":false}`...), nil
}
