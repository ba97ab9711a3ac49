package main

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/urfave/cli/v2"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"oath/cmd/internal/ops"
	"oath/policy/plaintext"
	"oath/store"
	"oath/store/ledger"
)

func callCommand() *cli.Command {
	return &cli.Command{
		Name: "call", Usage: "apply a function to JSON values, and print the result as JSON", ArgsUsage: "NAME JSON...",
		Description: `A Rat is "1/3", a record is an object, a function is its name, and a datatype is "None" or {"Some": [1]}.` +
			examples("oath call reverse '[1, 2, 3]'", `oath call str-append '"a"' '"b"'`, "oath call billing/late-fee --lines < days.jsonl"),
		Flags:        connectionFlags(switchFlag("lines", "read an array of arguments from each line of standard input, and print a result for each")),
		BashComplete: completeNames,
		Before:       takes(1, unlimited), Action: func(c *cli.Context) error {
			args := c.Args().Slice()
			if c.Bool("lines") {
				if len(args) > 1 {
					return misuse(c, "with --lines the arguments come from standard input")
				}
				return withBackend(c, refuse, func(b ops.Backend) error { return callLines(c, b, args[0]) })
			}
			in := ops.CallInput{Name: args[0]}
			for i, arg := range args[1:] {
				var value jsontext.Value
				if err := json.Unmarshal([]byte(arg), &value); err != nil {
					hint := `; a string needs its own quotes, as in '"text"'`
					if strings.IndexAny(strings.TrimSpace(arg), `{["`) == 0 {
						hint = ""
					}
					return fmt.Errorf("argument %d, %.40q, %w%s", i+1, arg, notJSON(err), hint)
				}
				in.Args = append(in.Args, value)
			}
			return call(c, refuse, ops.Call, in)
		},
	}
}

func notJSON(err error) error {
	if syntax, malformed := errors.AsType[*jsontext.SyntacticError](err); malformed {
		return fmt.Errorf("is not JSON at byte %d: %w", syntax.ByteOffset+1, syntax.Err)
	}
	return errors.New("must be an array with a value for each parameter")
}

// callLines stops at the first line that fails, so that results always match their lines.
func callLines(c *cli.Context, b ops.Backend, name string) (err error) {
	apply, err := ops.Repeated(c.Context, b, name)
	if err != nil {
		return err
	}
	queue := &lineQueue{apply: apply, asJSON: c.Bool("json"), out: bufio.NewWriter(os.Stdout)}
	defer func() { err = cmp.Or(queue.answer(), err) }()
	lines := bufio.NewScanner(transform.NewReader(promptedInput{c.Context, queue}, unicode.BOMOverride(transform.Nop)))
	lines.Buffer(make([]byte, 1<<16), store.MaxCallBytes)
	searched := 0 // ScanLines alone would search a long line from its start after each read.
	lines.Split(func(data []byte, atEOF bool) (int, []byte, error) {
		if !atEOF && bytes.IndexByte(data[searched:], '\n') < 0 {
			searched = len(data)
			return 0, nil, nil
		}
		searched = 0
		return bufio.ScanLines(data, atEOF)
	})
	number := 1
	for ; lines.Scan(); number++ {
		if len(bytes.TrimSpace(lines.Bytes())) == 0 {
			continue
		}
		var args []jsontext.Value
		if err := json.Unmarshal(lines.Bytes(), &args); err != nil || args == nil {
			return cmp.Or(lines.Err(), fmt.Errorf("line %d %w", number, notJSON(err)))
		}
		queue.calls, queue.numbers = append(queue.calls, args), append(queue.numbers, number)
	}
	if errors.Is(lines.Err(), bufio.ErrTooLong) {
		return fmt.Errorf("line %d is longer than the limit of 1 GiB", number)
	}
	return lines.Err()
}

// lineQueue holds the lines of one read of standard input, so that a server gets them in one request.
type lineQueue struct {
	apply   ops.Repeater
	asJSON  bool
	out     *bufio.Writer
	calls   [][]jsontext.Value
	numbers []int
	failed  error
}

// answer prints the results of the lines so far. After a failure it makes no more calls.
func (q *lineQueue) answer() error {
	for q.failed == nil && len(q.calls) > 0 {
		q.failed = q.answerSome()
	}
	return cmp.Or(q.failed, q.out.Flush())
}

func (q *lineQueue) answerSome() error {
	called, err := q.apply(q.calls)
	if err != nil {
		return fmt.Errorf("line %d: %w", q.numbers[0], err)
	} else if len(called.More) >= len(q.calls) {
		return errors.New("the server gave more results than there were calls")
	}
	for _, result := range called.Values() {
		if q.asJSON {
			if result, err = ops.Encode(ops.Called{Version: called.Version, Value: result}); err != nil {
				return err
			}
		}
		if _, err := q.out.WriteString(plaintext.JSON(string(result)) + "\n"); err != nil {
			return err
		}
		q.calls, q.numbers = q.calls[1:], q.numbers[1:]
	}
	return nil
}

// promptedInput is standard input. It sends the results so far before it waits, so
// that another program can write a line and read its answer.
type promptedInput struct {
	ctx   context.Context
	queue *lineQueue
}

func (in promptedInput) Read(p []byte) (n int, err error) {
	if err := in.queue.answer(); err != nil {
		return 0, err
	}
	done := make(chan struct{})
	var read int
	var readErr error
	go func() {
		defer close(done)
		read, readErr = io.ReadAtLeast(os.Stdin, p, 1)
	}()
	select {
	case <-done:
		return read, readErr
	case <-in.ctx.Done():
		return 0, in.ctx.Err()
	}
}

func requireFlag() cli.Flag {
	return &cli.StringFlag{Name: "require", Usage: "refuse a named function whose guarantee is below `LEVEL`: tested or proven"}
}

func runCommand() *cli.Command {
	return &cli.Command{
		Name: "run", Usage: "interpret an entry point", ArgsUsage: "NAME [-- ARGS]",
		Description: "An entry point takes arguments or serves HTTP, and gets the capabilities that its type names.\n" +
			"Exits 70 on a runtime error, a missing value or input that is not UTF-8." + examples("oath run greet -- world", "OATH_HTTP_ADDR=127.0.0.1:8080 oath run hook"),
		Flags: []cli.Flag{storeFlag(), requireFlag()}, BashComplete: completeNames,
		Before: takes(1, unlimited), Action: func(c *cli.Context) error {
			args := c.Args().Slice()
			return withView(c, func(view *store.View) error {
				program, err := view.EntryPoint(args[0], ledger.Level(c.String("require")))
				if err != nil {
					return err
				}
				return exitWith(ops.Exit(program.Run(c.Context, args[1:])))
			})
		},
	}
}

// withView opens the local store, and closes it after use.
func withView(c *cli.Context, use func(*store.View) error) error {
	relaxCollector()
	st, err := openStore(c, refuse)
	if err != nil {
		return err
	}
	view, err := st.View()
	if err == nil {
		err = use(view)
	}
	return cmp.Or(st.Close(), err)
}
