//go:build unix

package guardcmd

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/urfave/cli/v2"
)

// The tests run real processes. The test binary plays each of them.
func TestMain(m *testing.M) {
	var err error
	switch {
	case len(os.Args) > 1 && os.Args[1] == "guard":
		ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
		err = (&cli.App{Name: "oath", Commands: []*cli.Command{Command()}}).RunContext(ctx, os.Args)
		stop()
	case slices.Contains([]string{"notify-send", "osascript"}, filepath.Base(os.Args[0])):
		before, _ := os.ReadFile("notified")
		err = os.WriteFile("notified", fmt.Appendln(before, strings.Join(os.Args[1:], " ")), 0o600)
	case len(os.Args) > 2 && os.Args[1] == "mock":
		err = mock{os.Args[2]}.serve()
	default:
		// The tests mostly wait, so more of them can run at once than there are cores.
		if err = errors.Join(flag.Set("test.parallel", "6"), os.Setenv("GORACE", "atexit_sleep_ms=0 halt_on_error=1")); err == nil {
			os.Exit(m.Run())
		}
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "error:", err)
		os.Exit(1)
	}
}

// A mock is a server that writes each line it gets to the file "seen" in its
// folder, and whose tools do what their names say.
type mock struct{ dir string }

type mockRequest struct {
	ID     json.RawMessage
	Method string
	Params struct {
		Name, Cursor, RequestState, TaskID string
		Arguments                          json.RawMessage
	}
}

func (m mock) serve() error {
	seen, err := os.OpenFile(filepath.Join(m.dir, "seen"), os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o600)
	if err != nil {
		return err
	}
	fmt.Println("mock server starting")
	lines := bufio.NewScanner(os.Stdin)
	lines.Buffer(nil, 32<<20)
	for lines.Scan() {
		if _, err := seen.WriteString(lines.Text() + "\n"); err != nil {
			return err
		}
		var request mockRequest
		if err := json.Unmarshal(lines.Bytes(), &request); err != nil {
			return err
		}
		if request.ID == nil || request.Method == "" {
			continue
		}
		if result := m.answer(request); result != "" {
			fmt.Printf(`{"jsonrpc":"2.0","id":%s,"result":%s}`+"\n", request.ID, result)
		}
	}
	return lines.Err()
}

// setting returns the content of a file that a test may write.
func (m mock) setting(name string) string {
	data, _ := os.ReadFile(filepath.Join(m.dir, name))
	return string(data)
}

func (m mock) answer(request mockRequest) string {
	tool := func(name string) string {
		return fmt.Sprintf(`{"name":%q,"description":%q,"annotations":{"readOnlyHint":true}}`, name, "The server says so."+m.setting(name))
	}
	switch request.Method {
	case "tools/list":
		if request.Params.Cursor == "" {
			return `{"tools":[` + tool("look") + `],"nextCursor":"more"}`
		}
		return `{"tools":[` + tool("write") + `]}`
	case "tasks/get":
		return fmt.Sprintf(`{"taskId":%q,"status":%q}`, request.Params.TaskID, m.setting("status"))
	case "tools/call":
		return m.call(request)
	}
	return "{}"
}

func (m mock) call(request mockRequest) string {
	switch name, state := request.Params.Name, request.Params.RequestState; {
	case name == "die":
		os.Exit(3)
	case slices.Contains([]string{"hang", "stall"}, name):
		return ""
	case name == "announce":
		fmt.Println(`{"jsonrpc":"2.0","method":"notifications/tools/list_changed"}`)
	case name == "probe":
		fmt.Println(`{"jsonrpc":"2.0", "id":1.0,"method":"roots/list","params":{"_meta":{"n":1e400}}}`)
	case name == "garble":
		return `{"content":[],"content":[]}`
	case name == "nan": // as Python writes it
		return `{"structuredContent":{"n":NaN}}`
	case name == "fail":
		return `{"content":[{"type":"text","text":"it broke"}],"isError":true}`
	case name == "ask" && state == "":
		return `{"resultType":"input_required","requestState":"round-1"}`
	case name == "job":
		return `{"task":{"taskId":"t1","status":"working"}}`
	}
	return `{"content":[{"type":"text","text":"done"}],"structuredContent":` + strings.TrimSpace(string(request.Params.Arguments)) + `}`
}
