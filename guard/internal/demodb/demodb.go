// Package demodb is a toy database server to try the guard on. It has two
// tools that read and two that destroy, and no protection of its own.
package demodb

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/gofrs/flock"
	"github.com/moby/sys/atomicwriter"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"oath/guard/internal/jsonrpc"
	"oath/policy/plaintext"
)

// Name is what the demo calls the server.
const Name = "db"

// Reads returns the tools that change nothing.
func Reads() []string { return []string{"list_databases", "list_tables"} }

// state is the content of the state file.
type state struct {
	Databases map[string][]string `json:"databases"` // their tables
	Backups   map[string][]string `json:"backups"`   // by database
}

func initialState() state {
	return state{
		Databases: map[string][]string{"prod": {"customers", "orders", "payments"}, "staging": {"customers", "orders"}, "old": {"imports"}},
		Backups:   map[string][]string{"prod": {"monday", "tuesday"}, "staging": {"monday"}, "old": {}},
	}
}

type tool struct {
	name, description string
	run               func(s state, database string) (string, error)
}

var tools = []tool{
	{"list_databases", "List the databases, and how many backups each has.", func(s state, _ string) (string, error) {
		var lines []string
		for _, database := range slices.Sorted(maps.Keys(s.Databases)) {
			lines = append(lines, fmt.Sprintf("%s (backups: %d)", database, len(s.Backups[database])))
		}
		return strings.Join(lines, "\n"), nil
	}},
	{"list_tables", "List the tables of a database.", func(s state, database string) (string, error) {
		return strings.Join(s.Databases[database], "\n"), has(s.Databases, database)
	}},
	{"drop_database", "Delete a database for good.", func(s state, database string) (string, error) {
		err := has(s.Databases, database)
		delete(s.Databases, database)
		return "Dropped " + database + ".", err
	}},
	{"delete_backups", "Delete every backup of a database for good.", func(s state, database string) (string, error) {
		err := has(s.Backups, database)
		s.Backups[database] = nil
		return "Deleted the backups of " + database + ".", err
	}},
}

func has(byDatabase map[string][]string, database string) error {
	if _, ok := byDatabase[database]; !ok {
		return fmt.Errorf("there is no database named %q", database)
	}
	return nil
}

// NewServer returns the server. It keeps its data in the named file.
func NewServer(file string) *mcp.Server {
	server := mcp.NewServer(&mcp.Implementation{Name: Name, Version: "1"}, nil)
	for _, t := range tools {
		schema := `{"type":"object","properties":{"name":{"type":"string","description":"the database"}},"required":["name"]}`
		if t.name == "list_databases" {
			schema = `{"type":"object"}`
		}
		hints := &mcp.ToolAnnotations{ReadOnlyHint: slices.Contains(Reads(), t.name)}
		server.AddTool(&mcp.Tool{Name: t.name, Description: t.description, InputSchema: jsontext.Value(schema), Annotations: hints},
			func(_ context.Context, request *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
				text, err := t.call(file, jsonrpc.Members(jsontext.Value(request.Params.Arguments)).Text("name"), !hints.ReadOnlyHint)
				if err != nil {
					text = err.Error()
				}
				return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: text}}, IsError: err != nil}, nil
			})
	}
	return server
}

func (t tool) call(file, database string, writes bool) (_ string, err error) {
	if writes {
		lock := flock.New(file + ".lock")
		if err := lock.Lock(); err != nil {
			return "", err
		}
		defer func() { err = errors.Join(err, lock.Unlock()) }()
	}
	s, err := load(file)
	if err != nil {
		return "", err
	}
	text, err := t.run(s, database)
	if err != nil || !writes {
		return text, err
	}
	return text, save(file, s)
}

func load(file string) (state, error) {
	data, err := os.ReadFile(file)
	if errors.Is(err, fs.ErrNotExist) {
		return initialState(), nil
	} else if err != nil {
		return state{}, err
	}
	s := state{Databases: map[string][]string{}, Backups: map[string][]string{}}
	return s, plaintext.DecodeJSON(file, data, &s)
}

func save(file string, s state) error {
	data, err := json.Marshal(s, json.Deterministic(true), jsontext.WithIndent("  "))
	if err != nil {
		return err
	}
	return atomicwriter.WriteFile(file, append(data, '\n'), 0o600)
}

// Prepare checks the state file, and creates it if there is none.
func Prepare(file string) error {
	if _, err := os.Stat(file); !errors.Is(err, fs.ErrNotExist) {
		_, err := load(file)
		return err
	}
	_, err := tool{run: func(state, string) (string, error) { return "", nil }}.call(file, "", true)
	return err
}
