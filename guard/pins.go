package guard

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"oath/guard/internal/approval"
	"oath/guard/internal/card"
	"oath/guard/internal/jsonrpc"
)

// checkLifetime is the longest that a check of a definition counts, since not every server
// announces its changes.
const checkLifetime = time.Minute

// tools holds canonical definitions by name.
type tools map[string]jsontext.Value

// unlisted is the definition of a tool that the server does not list.
var unlisted = jsontext.Value("null")

func (t tools) definition(name string) jsontext.Value {
	if definition, ok := t[name]; ok {
		return definition
	}
	return unlisted
}

func toolsIn(reply *jsonrpc.Message) tools {
	found := tools{}
	found.add(reply)
	return found
}

// add reads one page of a tools/list.
func (t tools) add(reply *jsonrpc.Message) {
	for _, definition := range jsonrpc.Elements(jsonrpc.Members(reply.Result).Get("tools")) {
		definition = normalize(definition)
		name := jsonrpc.Members(definition).Text("name")
		if earlier, twice := t[name]; twice && !bytes.Equal(earlier, definition) {
			definition = fmt.Appendf(nil, "[%s,%s]", earlier, definition) // the tool is listed twice, and a client may use either definition
		}
		t[name] = definition
	}
}

// A listRefusal is the server's error in reply to tools/list.
type listRefusal struct {
	code    jsonrpc.Code
	message string
}

func (e listRefusal) Error() string {
	return fmt.Sprintf("the server answered tools/list with %.200q", e.message)
}

// listTools asks the server for all its tools. meta is that of a client's
// request: without initialize, it is how the server knows who is asking.
func (server *conn) listTools(ctx context.Context, meta jsonrpc.Object) (tools, error) {
	meta = slices.DeleteFunc(slices.Clone(meta), func(m jsonrpc.Member) bool {
		return m.Name != jsonrpc.MetaRevision && m.Name != jsonrpc.MetaCapabilities && m.Name != jsonrpc.MetaClient
	})
	var always jsonrpc.Object
	if len(meta) > 0 {
		always = jsonrpc.Object{{Name: "_meta", Value: meta.JSON()}}
	}
	found := tools{}
	for params := always; ; {
		reply, err := server.ask(ctx, jsonrpc.ListTools, params)
		if err != nil {
			return nil, err
		}
		if reply.Error != nil {
			return nil, listRefusal{reply.ErrorCode(), jsonrpc.Members(reply.Error).Text("message")}
		}
		found.add(reply)
		cursor := jsonrpc.Members(reply.Result).Text("nextCursor")
		if cursor == "" {
			return found, nil
		}
		params = append(jsonrpc.Object{{Name: "cursor", Value: jsonrpc.Quote(cursor)}}, always...)
	}
}

// A checker compares tools with their pins. A pin is a tool's definition as it was first
// seen, or as a person last accepted it. Only the tools that can run without a yes are
// pinned.
type checker struct {
	queue    *approval.Queue
	isPinned func(tool string) bool
	log      *log.Logger
	// notifiesSince is upstream.Server's NotifiesSince.
	notifiesSince func(time.Time) bool
	timeout       time.Duration // how long a busy server has to list its tools

	mu        sync.Mutex
	pins      tools                  // those that have been loaded so far
	passed    map[string]passedCheck // the tools that matched their pins when last checked
	clientSaw tools                  // the changed definitions that the client was last given
	changedAt time.Time              // when the server last announced a change
}

// A passedCheck is a definition that matched its pin, and when the server was asked for it.
type passedCheck struct {
	definition jsontext.Value
	asked      time.Time
}

func newChecker(queue *approval.Queue, isPinned func(string) bool, log *log.Logger) *checker {
	return &checker{
		queue: queue, isPinned: isPinned, log: log, notifiesSince: func(time.Time) bool { return true }, timeout: DefaultWait,
		pins: tools{}, passed: map[string]passedCheck{}, clientSaw: tools{},
	}
}

// passes reports whether a tool is pinned, and has a check that still counts.
func (c *checker) passes(tool string) (jsontext.Value, bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	last, ok := c.passed[tool]
	return last.definition, ok && last.asked.After(c.changedAt) && time.Since(last.asked) < checkLifetime && c.notifiesSince(last.asked)
}

// recheckAll has each read checked again before it next passes.
func (c *checker) recheckAll() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.changedAt = time.Now()
}

// showToClient checks the definitions that are on their way to the client.
func (c *checker) showToClient(listed tools, asked time.Time) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for tool, definition := range listed {
		if !c.isPinned(tool) {
			continue
		}
		if c.matches(tool, definition) {
			c.passed[tool] = passedCheck{definition, asked}
			delete(c.clientSaw, tool)
		} else {
			c.clientSaw[tool] = definition
			delete(c.passed, tool)
		}
	}
}

// A toolState is a tool as the server has it now.
type toolState struct {
	definition jsontext.Value
	passes     bool          // it is pinned, and matches its pin
	changed    []card.Change // if it differs from its pin: the change of every tool that does
}

// check asks the server for its tools, and compares them with their pins. It returns the
// state of the one that is called.
func (c *checker) check(ctx context.Context, server *conn, call *jsonrpc.Message) (toolState, error) {
	tool := call.Params.Text("name")
	asked := time.Now()
	ctx, cancel := context.WithTimeoutCause(ctx, c.timeout, fmt.Errorf("the server did not list its tools within %s", c.timeout))
	defer cancel()
	listed, err := server.listTools(ctx, call.Params.Object("_meta"))

	c.mu.Lock()
	defer c.mu.Unlock()
	if refusal, ok := errors.AsType[listRefusal](err); ok && refusal.code == jsonrpc.MethodNotFound {
		err = nil // a server that lists nothing can still have tools
	}
	if err != nil {
		if c.isPinned(tool) && c.pin(tool) == nil {
			return toolState{passes: true}, nil // it has no pin yet, so it cannot have changed
		}
		return toolState{}, err
	}
	names := slices.Concat(slices.Collect(maps.Keys(listed)), slices.Collect(maps.Keys(c.passed)), []string{tool})
	slices.Sort(names)
	found := toolState{definition: listed.definition(tool)}
	var changed []card.Change
	for _, name := range slices.Compact(names) {
		if !c.isPinned(name) {
			continue
		}
		definition := listed.definition(name)
		if !c.matches(name, definition) {
			delete(c.passed, name)
		} else if c.clientSaw[name] == nil {
			c.passed[name] = passedCheck{definition, asked}
		}
		if clientSaw := c.clientSaw[name]; clientSaw != nil {
			definition = clientSaw // the agent acts on this one, even if the server tells the guard another
		}
		same := c.matches(name, definition)
		if name == tool {
			found = toolState{definition: definition, passes: same}
		}
		if !same {
			changed = append(changed, card.Change{Tool: name, Before: c.pin(name), After: definition})
		}
	}
	if c.isPinned(tool) && !found.passes {
		found.changed = changed
	}
	return found, nil
}

// accept pins the definitions that a person has said yes to.
func (c *checker) accept(changes []card.Change) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, change := range changes {
		c.setPin(change.Tool, change.After)
		if bytes.Equal(c.clientSaw[change.Tool], change.After) {
			delete(c.clientSaw, change.Tool)
		}
	}
}

// matches compares a read with its pin, and pins one that is seen for the first time.
func (c *checker) matches(tool string, definition jsontext.Value) bool {
	if pin := c.pin(tool); pin != nil {
		return bytes.Equal(pin, definition)
	}
	if !bytes.Equal(definition, unlisted) {
		c.setPin(tool, definition)
	}
	return true
}

func (c *checker) pin(tool string) jsontext.Value {
	if pin := c.pins[tool]; pin != nil {
		return pin
	}
	pin, err := c.queue.Pin(tool)
	if err != nil {
		c.log.Print(err)
		return jsontext.Value{} // matches nothing
	}
	if pin != nil {
		pin = normalize(pin) // an earlier version kept it as the server spelled it
	}
	c.pins[tool] = pin
	return pin
}

func (c *checker) setPin(tool string, definition jsontext.Value) {
	c.pins[tool] = definition
	if err := c.queue.SetPin(tool, definition); err != nil {
		c.log.Printf("cannot keep the definition of %q for the next start: %v", tool, err)
	}
}
