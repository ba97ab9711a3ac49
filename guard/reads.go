package guard

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"oath/guard/internal/demodb"
	"oath/guard/internal/jsonrpc"
	"oath/guard/internal/rules"
	"oath/guard/internal/upstream"
	"oath/policy/plaintext"
)

// Reads is the content of a reads.json.
type Reads struct {
	Server  string   `json:"server"`
	Reads   []string `json:"reads"`             // the tools that pass without a yes
	Secrets []string `json:"secrets,omitempty"` // the names of the arguments to mask
	Rules   []Rule   `json:"rules,omitempty"`

	file string // the file that it was loaded from
}

// A Rule allows or denies the calls that match it, or puts them to a person.
type Rule = rules.Rule

func (r Reads) policy() rules.Policy { return rules.Policy{Reads: r.Reads, Rules: r.Rules} }

// decide says what the rules alone make of a call.
func (r Reads) decide(tool string, arguments jsonrpc.Object) rules.Decision {
	return rules.Decide(r.policy(), rules.Call{Tool: tool, Arguments: arguments}, rules.OnDisk)
}

// pins reports whether a tool can run without a yes, in which case its definition is pinned.
func (r Reads) pins(tool string) bool { return r.policy().MayRunUnasked(tool) }

// LoadReads reads the list for the named server from a file. With no name, any server's will do.
func LoadReads(file, server string) (Reads, error) {
	data, err := os.ReadFile(file)
	if err != nil {
		return Reads{}, fmt.Errorf("cannot read the list of reads: %w", err)
	}
	var reads Reads
	if reads.file, err = filepath.Abs(file); err != nil {
		return Reads{}, err
	}
	document := plaintext.JSONFile{Name: file, Data: data}
	if err := document.Decode(&reads); err != nil {
		return Reads{}, err
	}
	switch {
	case reads.Server == "":
		err = document.ErrorAt(fmt.Errorf(`it must name its server: "server": %q`, cmp.Or(server, "NAME")))
	case reads.Server != server && server != "":
		err = document.ErrorAt(fmt.Errorf("it is for the server %q, not %q", reads.Server, server), "server")
	case reads.Reads == nil:
		err = document.ErrorAt(errors.New(`it must list the tools that pass: "reads": [] holds every call`))
	}
	for i, rule := range reads.Rules {
		if keys, fault := rule.Check(); fault != nil && err == nil {
			err = document.ErrorAt(fault, append([]string{"rules", strconv.Itoa(i)}, keys...)...)
		}
	}
	return reads, err
}

// DraftReads asks a server for its tools, and calls none. The draft lists those that the
// server marks as read-only, and others has the rest. If name is empty, the draft uses the
// name that the server gives itself.
func DraftReads(ctx context.Context, name string, target upstream.Target, timeout time.Duration, stderr io.Writer) (draft Reads, others []string, err error) {
	ctx, cancel := context.WithTimeoutCause(ctx, timeout, fmt.Errorf("the server did not list its tools within %s", timeout))
	defer cancel()
	server := newConn(timeout, func(*jsonrpc.Message) {})
	if err := server.connect(target, stderr); err != nil {
		return Reads{}, nil, err
	}
	ownName, listed, err := server.openAndList(ctx)
	if err = errors.Join(err, server.close(ctx)); err != nil {
		return Reads{}, nil, err
	}
	ownName = strings.Trim(regexp.MustCompile(`[^A-Za-z0-9]+`).ReplaceAllString(fmt.Sprintf("%.64s", ownName), "-"), "-")
	draft = Reads{Server: cmp.Or(name, ownName, "server"), Reads: []string{}}
	for _, tool := range slices.Sorted(maps.Keys(listed)) {
		if jsonrpc.Members(listed[tool]).Object("annotations").Get("readOnlyHint").Kind() == 't' {
			draft.Reads = append(draft.Reads, tool)
		} else {
			others = append(others, tool)
		}
	}
	return draft, others, nil
}

// openAndList opens a session as a client, and returns the server's name and tools.
func (server *conn) openAndList(ctx context.Context) (string, tools, error) {
	client, none := jsontext.Value(`{"name":"oath-guard","version":"1"}`), jsontext.Value("{}")
	reply, err := server.ask(ctx, jsonrpc.Initialize, jsonrpc.Object{
		{Name: "protocolVersion", Value: jsonrpc.Quote("2025-11-25")}, {Name: "capabilities", Value: none}, {Name: "clientInfo", Value: client},
	})
	if err != nil {
		return "", nil, err
	}
	var meta jsonrpc.Object
	if reply.Error == nil {
		server.post(jsonrpc.NewRequest("", jsonrpc.Initialized, nil))
	} else { // it may serve only the revisions that have no initialize
		meta = jsonrpc.Object{
			{Name: jsonrpc.MetaRevision, Value: jsonrpc.Quote(jsonrpc.StatelessRevision)}, {Name: jsonrpc.MetaCapabilities, Value: none}, {Name: jsonrpc.MetaClient, Value: client},
		}
	}
	listed, err := server.listTools(ctx, meta)
	return jsonrpc.Members(reply.Result).Object("serverInfo").Text("name"), listed, err
}

// DemoReads returns the name and the reads of the toy database.
func DemoReads() Reads { return Reads{Server: demodb.Name, Reads: demodb.Reads()} }

// DemoServer returns a toy database with no protection, which keeps its state in a file.
func DemoServer(state string) (*mcp.Server, error) {
	return demodb.NewServer(state), demodb.Prepare(state)
}
