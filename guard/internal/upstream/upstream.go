// Package upstream connects to the real MCP server: a command that speaks on
// its standard streams, or an endpoint of streamable HTTP or HTTP+SSE. It moves
// messages and decides nothing. It never sends a tools/call twice.
package upstream

import (
	"context"
	"io"
	"net/http"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"oath/guard/internal/jsonrpc"
	"oath/guard/internal/oauth"
)

// A Target says where the server is. It has either a Command or a URL.
type Target struct {
	Command []string
	Folder  string   // where the command runs, if not here
	Env     []string // added to the command's environment
	URL     string
	Header  http.Header // sent with every HTTP request
	OAuth   oauth.Settings
}

// A Failure says why a request will get no reply.
type Failure struct {
	// Reason may be recorded, so it holds nothing that the server or the user wrote.
	Reason string
	// Detail is for the client alone. It may quote the server.
	Detail string
	// Unsent says that the request was never sent, or that the server rejected it without running it.
	Unsent bool
	// Temporary says that another try may succeed.
	Temporary bool
}

// BadReply is the reason for a failure whose reply cannot be passed on.
const BadReply = "the server's reply was malformed or too long"

// A Receiver takes what comes from a server. Its methods may be called from
// several goroutines, and must copy whatever they keep.
type Receiver interface {
	// Receive takes a message that is well-formed, as far as it has been checked.
	Receive(m *jsonrpc.Message)
	// Fail says that no reply will come.
	Fail(id jsonrpc.ID, failure Failure)
}

// A Server is a connection to the real server.
type Server interface {
	// Send passes on m, which it does not keep. For a tools/call, tool is the
	// tool's definition, if known: over HTTP it says which arguments are
	// repeated in headers.
	Send(m *jsonrpc.Message, tool jsontext.Value) error
	// NotifiesSince reports whether the connection has been able to receive notifications ever
	// since then. If not, an announcement that tools changed may have been missed.
	NotifiesSince(then time.Time) bool
	// SignIn names the OAuth sign-in under which messages are sent, or is "".
	SignIn() string
	// EndInput tells the server that nothing more will be sent.
	EndInput()
	// Done is closed once nothing more will be received.
	Done() <-chan struct{}
	// Close ends the connection and whatever it started. Once ctx is done, it no longer waits
	// for the server to exit by itself. It returns the server's failure, if it had one.
	Close(ctx context.Context) error
}

// Connect starts or addresses the server. Whatever else the server prints goes
// to stderr.
func Connect(target Target, to Receiver, stderr io.Writer) (Server, error) {
	in := output{to, stderr}
	if target.URL != "" {
		return dial(target, in)
	}
	return start(target, in)
}

// An output takes all that a server writes. Messages go to the Receiver, and anything else to stderr.
type output struct {
	Receiver
	stderr io.Writer
}

// take is a jsonrpc.Handler.
func (in output) take(line []byte, m *jsonrpc.Message, bad *jsonrpc.Malformed) {
	switch {
	case bad == nil:
		in.Receive(m)
	case bad.IsReply && bad.ID != "":
		in.note([]byte("oath guard: the server's reply is refused: " + bad.Reason))
		in.Fail(bad.ID, Failure{Reason: BadReply})
	case line == nil:
		in.note([]byte("oath guard: a line from the server is dropped: " + bad.Reason))
	default:
		in.note(line)
	}
}

func (in output) note(line []byte) {
	_, _ = in.stderr.Write(append(line[:len(line):len(line)], '\n')) // there is nowhere else to report
}
