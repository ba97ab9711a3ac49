package main

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"time"

	"oath/guard/internal/jsonrpc"
	"oath/guard/internal/upstream"
)

// answer starts the result of every method.
const answer = `{"tools":[{"name":"look"},{"name":"write"}],"content":[{"type":"text","text":"customers, orders, payments"}]`

// shapes are the kinds of long result: a file in a string, base64, and structured rows.
var shapes = map[string]struct{ start, unit, end string }{
	"code":  {`"`, `\tif err := save(\"café\", order.Total); err != nil { // keep the receipt\n`, `"`},
	"image": {`"`, "iVBORw0KGgoAAAANSUhEUg", `"`},
	"rows":  {"[", `{"id":1042,"name":"Ada","paid":true},`, "{}]"},
}

// serve is a server that answers at once, and adds a file of fileSize bytes. It
// writes the id last, as the official TypeScript SDK does, so that the guard
// cannot tell whose reply it is until all of it has come.
func serve(shapeName string, fileSize int) (failure error) {
	shape, ok := shapes[shapeName]
	if !ok {
		return fmt.Errorf("there is no shape %q", shapeName)
	}
	reply := []byte(`{"result":` + answer + `,"file":` + shape.start + strings.Repeat(shape.unit, fileSize/len(shape.unit)) + shape.end + `},"jsonrpc":"2.0","id":`)
	beforeID := len(reply)
	err := jsonrpc.NewReader(os.Stdin).EachFromClient(func(_ []byte, m *jsonrpc.Message, bad *jsonrpc.Malformed) {
		if bad == nil && m.IsRequest() && failure == nil {
			reply = fmt.Appendf(reply[:beforeID], "%s}\n", m.ID)
			_, failure = os.Stdout.Write(reply)
		}
	})
	return errors.Join(err, failure)
}

// relay copies bytes both ways, and does nothing else.
func relay(server []string, widePipes bool) error {
	cmd := exec.Command(server[0], server[1:]...)
	cmd.Stdin = struct{ io.Reader }{os.Stdin} // Given the file itself, exec would hand it over and relay nothing.
	out, err := cmd.StdoutPipe()
	if err = cmp.Or(err, cmd.Start()); err != nil {
		return err
	}
	if widePipes {
		upstream.EnlargePipe(out.(io.Writer))
	}
	_, err = io.CopyBuffer(struct{ io.Writer }{os.Stdout}, struct{ io.Reader }{out}, make([]byte, 64<<10))
	return errors.Join(err, cmd.Wait())
}

// A client reads each reply into the same memory. Its own garbage would take
// longer to collect than a relay takes to copy, and so would hide what is measured.
type client struct {
	cmd *exec.Cmd
	in  io.WriteCloser
	out *jsonrpc.Reader
}

// connect starts a server and opens a session as clients do.
func (b *bench) connect(command []string) *client {
	cmd := exec.Command(command[0], command[1:]...)
	cmd.Stderr = os.Stderr
	in, out := must(cmd.StdinPipe()), must(cmd.StdoutPipe())
	check(cmd.Start())
	if b.widePipes {
		upstream.EnlargePipe(out.(io.Writer))
	}
	c := &client{cmd, in, jsonrpc.NewReader(out)}
	c.exchange(`{"jsonrpc":"2.0","id":1,"method":"initialize","params":{}}`)
	c.exchange(`{"jsonrpc":"2.0","method":"notifications/initialized"}` + "\n" + `{"jsonrpc":"2.0","id":1,"method":"tools/list"}`)
	return c
}

func callOf(tool string, n int) string {
	return fmt.Sprintf(`{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":%q,"arguments":{"name":"prod","n":%d}}}`, tool, n)
}

// exchange returns the time until the reply.
func (c *client) exchange(request string) time.Duration {
	start := time.Now()
	c.send(request)
	c.receive()
	return time.Since(start)
}

func (c *client) send(request string) { must(io.WriteString(c.in, request+"\n")) }

// receive reads a reply, which must be the server's.
func (c *client) receive() {
	if reply := must(c.out.Line()); !bytes.Contains(reply, []byte(answer)) {
		check(fmt.Errorf("unexpected reply %.300s", reply))
	}
}

func (c *client) close() { check(errors.Join(c.in.Close(), c.cmd.Wait())) }
