package upstream

import (
	"encoding/base64"
	"maps"
	"net/http"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"oath/guard/internal/jsonrpc"
)

const (
	sessionHeader  = "Mcp-Session-Id"
	revisionHeader = "Mcp-Protocol-Version"
)

// namedBy is the parameter that goes into Mcp-Name, by method.
var namedBy = map[string]string{
	jsonrpc.CallTool: "name", "prompts/get": "name", "resources/read": "uri",
	jsonrpc.GetTask: "taskId", jsonrpc.CancelTask: "taskId",
}

// header returns the headers that every request has.
func (e *endpoint) header() http.Header {
	header := http.Header{"Accept": {"application/json, text/event-stream"}, "User-Agent": {"oath-guard"}}
	maps.Copy(header, e.target.Header)
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.session.id != "" {
		header.Set(sessionHeader, e.session.id)
	}
	if e.session.revision != "" {
		header.Set(revisionHeader, e.session.revision)
	}
	return header
}

// headerFor returns the headers of the POST of m. From the stateless revision
// on, they repeat parts of the body for gateways to route by.
func (e *endpoint) headerFor(m *jsonrpc.Message, tool jsontext.Value) http.Header {
	header := e.header()
	if m.Method == jsonrpc.Initialize {
		header.Del(sessionHeader)
		header.Del(revisionHeader)
	}
	header.Set("Content-Type", "application/json")
	if revision := m.Revision(); revision != "" {
		header.Set(revisionHeader, revision)
	}
	if m.IsReply() || header.Get(revisionHeader) < jsonrpc.StatelessRevision {
		return header
	}
	header.Set("Mcp-Method", m.Method)
	if param, ok := namedBy[m.Method]; ok {
		header.Set("Mcp-Name", headerText(m.Params.Text(param)))
	}
	addParamHeaders(header, jsonrpc.Members(tool).Object("inputSchema"), m.Params.Object("arguments"))
	return header
}

// addParamHeaders sets a header for each argument that its schema marks x-mcp-header.
func addParamHeaders(header http.Header, schema, arguments jsonrpc.Object) {
	for _, property := range schema.Object("properties") {
		value, described := arguments.Get(property.Name), jsonrpc.Members(property.Value)
		switch name := described.Text("x-mcp-header"); {
		case value.Kind() == '{':
			addParamHeaders(header, described, jsonrpc.Members(value))
		case name == "" || value == nil || value.Kind() == 'n' || value.Kind() == '[':
		case value.Kind() == '"':
			header.Set("Mcp-Param-"+name, headerText(jsonrpc.Text(value)))
		default:
			header.Set("Mcp-Param-"+name, string(value))
		}
	}
}

// headerText wraps in base64 the text that a header cannot carry as it is.
func headerText(text string) string {
	const before, after = "=?base64?", "?="
	unsafe := strings.ContainsFunc(text, func(r rune) bool { return r < ' ' || r > '~' })
	if unsafe || strings.TrimSpace(text) != text || strings.HasPrefix(text, before) && strings.HasSuffix(text, after) {
		return before + base64.StdEncoding.EncodeToString([]byte(text)) + after
	}
	return text
}
