package jsonrpc

import (
	"math/rand/v2"
	"strconv"
	"sync/atomic"

	"github.com/go-json-experiment/json/jsontext"
)

// The methods that the guard does more with than pass on.
const (
	Initialize   = "initialize"
	Initialized  = "notifications/initialized"
	Discover     = "server/discover"
	Ping         = "ping"
	SetLevel     = "logging/setLevel"
	Subscribe    = "resources/subscribe"
	Unsubscribe  = "resources/unsubscribe"
	CallTool     = "tools/call"
	ListTools    = "tools/list"
	ToolsChanged = "notifications/tools/list_changed"
	Cancelled    = "notifications/cancelled"
	Listen       = "subscriptions/listen"
	GetTask      = "tasks/get"
	TaskResult   = "tasks/result"
	CancelTask   = "tasks/cancel"
	TaskStatus   = "notifications/tasks/status"
	TaskUpdate   = "notifications/tasks"
)

// StatelessRevision is the first revision of MCP with no initialize. Each
// request describes its client under the Meta keys instead.
const StatelessRevision = "2026-07-28"

// The keys of _meta that stand in for initialize.
const (
	MetaRevision     = "io.modelcontextprotocol/protocolVersion"
	MetaCapabilities = "io.modelcontextprotocol/clientCapabilities"
	MetaClient       = "io.modelcontextprotocol/clientInfo"
)

// Revision returns the revision of MCP that m names in its _meta, or "".
func (m *Message) Revision() string { return m.Params.Object("_meta").Text(MetaRevision) }

// A Code is a JSON-RPC error code.
type Code int

// The codes that the guard answers with.
const (
	ParseError     Code = -32700
	InvalidRequest Code = -32600
	MethodNotFound Code = -32601
	InternalError  Code = -32603
)

// ErrorCode returns the code of an error reply, or 0.
func (m *Message) ErrorCode() Code {
	code, err := strconv.Atoi(string(Members(m.Error).Get("code")))
	if err != nil {
		return 0
	}
	return Code(code)
}

func compose(members ...Member) []byte {
	return append(Object{{"jsonrpc", Quote("2.0")}}, members...).JSON()
}

// NewID returns an id for a request of the guard's own. Some servers take only
// integers of 32 bits. Clients count up from 0, so these start far above theirs.
func NewID() ID { return ID(strconv.Itoa(int(1<<30 + (idStart+idCount.Add(1))%(1<<30)))) }

var (
	idStart = rand.Uint32()
	idCount atomic.Uint32
)

// NewRequest returns a request, or with an empty id a notification.
func NewRequest(id ID, method string, params Object) *Message {
	members := Object{{"method", Quote(method)}, {"params", params.JSON()}}
	if id != "" {
		members = append(Object{{"id", jsontext.Value(id)}}, members...)
	}
	return &Message{Line: compose(members...), ID: id, Method: method, Params: params}
}

// NewCancellation tells a server to stop work on a request.
func NewCancellation(id ID, reason string) *Message {
	return NewRequest("", Cancelled, Object{{"requestId", jsontext.Value(id)}, {"reason", Quote(reason)}})
}

// ErrorLine returns an error reply. An empty id is written as null.
func ErrorLine(id ID, code Code, text string) []byte {
	if id == "" {
		id = "null"
	}
	problem := Object{{"code", strconv.AppendInt(nil, int64(code), 10)}, {"message", Quote(text)}}
	return compose(Member{"id", jsontext.Value(id)}, Member{"error", problem.JSON()})
}

// ToolErrorLine answers a tools/call with an error that the model will read.
// A client that asked for a task accepts only a task or a protocol error.
func ToolErrorLine(call *Message, text string) []byte {
	if call.Params.Get("task").Kind() == '{' {
		return ErrorLine(call.ID, InternalError, text)
	}
	content := Object{{"type", Quote("text")}, {"text", Quote(text)}}
	result := Object{{"content", jsontext.Value("[" + string(content.JSON()) + "]")}, {"isError", jsontext.Value("true")}}
	if call.Revision() >= StatelessRevision {
		result = append(result, Member{"resultType", Quote("complete")})
	}
	return compose(Member{"id", jsontext.Value(call.ID)}, Member{"result", result.JSON()})
}
