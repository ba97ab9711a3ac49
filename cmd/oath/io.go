package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"reflect"
	"strings"
	"sync"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/urfave/cli/v2"
	"golang.org/x/term"

	"oath/cmd/internal/ops"
	"oath/policy/plaintext"
	"oath/store"
)

// conclude prints an operation's result, or as much as it had before it failed.
func conclude[In, Out any](c *cli.Context, op *ops.Op[In, Out], out Out, err error) error {
	if err != nil && reflect.ValueOf(&out).Elem().IsZero() {
		progress.clear()
		return err
	}
	return cmp.Or(showResult(c, out, func() string { return op.Text(out) }), err, exitWith(op.Exit(out)))
}

// showResult prints a result as JSON if that was asked for, and otherwise its text.
func showResult(c *cli.Context, result any, text func() string) error {
	if !c.Bool("json") {
		return show(colour(text()))
	}
	if list, isList := result.(interface{ Bare() any }); isList {
		fmt.Fprint(os.Stderr, ops.UnrecordedLine(result))
		result = list.Bare()
	}
	encoded, err := ops.Encode(result, jsontext.WithIndent("  "))
	if err != nil {
		return err
	}
	return show(plaintext.JSON(string(encoded)) + "\n")
}

func show(text string) error {
	progress.clear()
	_, err := io.WriteString(os.Stdout, text)
	return err
}

func isTerminal(file *os.File) bool {
	return term.IsTerminal(int(file.Fd())) && os.Getenv("TERM") != "dumb"
}

// colour paints the marks of verdicts and the lines of diffs, on a terminal.
func colour(text string) string {
	if os.Getenv("NO_COLOR") != "" || !isTerminal(os.Stdout) {
		return text
	}
	const red, green, yellow, reset = "\x1b[31m", "\x1b[32m", "\x1b[33m", "\x1b[0m"
	starts := map[string]string{ops.Good: green, ops.Bad: red, ops.Unsure: yellow, ops.Waiting: yellow}
	var out strings.Builder
	for line := range strings.Lines(text) {
		body := strings.TrimLeft(line, " ")
		first, _, _ := strings.Cut(body, " ")
		switch {
		case starts[first] != "":
			line = strings.Replace(line, first, starts[first]+first+reset, 1)
		case strings.HasPrefix(body, "+ "), strings.HasPrefix(body, "+("):
			line = green + strings.TrimSuffix(line, "\n") + reset + "\n"
		case strings.HasPrefix(body, "-  "), strings.HasPrefix(body, "-("):
			line = red + strings.TrimSuffix(line, "\n") + reset + "\n"
		}
		out.WriteString(line)
	}
	return out.String()
}

// progress tells standard error how long work is going: on a terminal in one line
// that is rewritten, and elsewhere in a line now and then.
var progress = progressLine{last: time.Now()}

type progressLine struct {
	mu    sync.Mutex
	last  time.Time
	steps int
	drawn bool
}

// step shows a line after the count of the steps so far.
func (m *progressLine) step(line string) {
	m.update(func() string { return fmt.Sprintf("[%d] %s", m.steps, line) })
}

func (m *progressLine) update(line func() string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.steps++
	since := time.Since(m.last)
	switch {
	case since < 100*time.Millisecond:
		return
	case isTerminal(os.Stderr):
		width, _, err := term.GetSize(int(os.Stderr.Fd()))
		if err != nil || width < 2 {
			width = 80
		}
		fmt.Fprintf(os.Stderr, "\r\x1b[K%.*s", width-1, plaintext.Line(line()))
		m.drawn = true
	case since < 2*time.Second:
		return
	default:
		fmt.Fprintln(os.Stderr, plaintext.Line(line()))
	}
	m.last = time.Now()
}

func (m *progressLine) clear() {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.drawn {
		fmt.Fprint(os.Stderr, "\r\x1b[K")
		m.drawn = false
	}
}

// readInput reads a file, or standard input for "-", of at most limit bytes.
func readInput(path string, limit int64) (data []byte, err error) {
	file := os.Stdin
	if path != "-" {
		if file, err = os.Open(path); err != nil {
			return nil, err
		}
		defer func() { err = errors.Join(err, file.Close()) }()
	}
	if data, err = io.ReadAll(io.LimitReader(file, limit+1)); int64(len(data)) > limit {
		return nil, fmt.Errorf("%s is larger than the limit of %d MiB", path, limit>>20)
	}
	return data, err
}

// readText is readInput for a file that a person may have saved in any usual encoding.
func readText(path string) (string, error) {
	data, err := readInput(path, store.MaxSourceBytes)
	if err != nil {
		return "", err
	}
	text, err := plaintext.Decode(data)
	if err != nil {
		return "", fmt.Errorf("%s: %w", path, err)
	}
	return text, nil
}
