// Package host does the I/O of an entry point: its arguments and exit code, its capabilities, and its
// HTTP server. The interpreter calls this package, and each executable is built with a copy of it, so
// it may import only the standard library. An executable gets fetch.go and serve.go only if it needs
// them.
package host

import (
	"fmt"
	"io"
	"math/big"
	"os"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"
)

// Fail reports what kept a program from giving a result, and returns the exit code.
func Fail(err error) int {
	fmt.Fprintln(os.Stderr, "error:", err)
	return 70
}

// Outcome is what a command ends with. Code is nil if it succeeded.
type Outcome struct {
	Text string
	Code *big.Int
}

// Command runs an entry point that takes arguments, and returns the exit code.
func Command(args []string, run func([]string) (Outcome, error)) int {
	for i, arg := range args {
		if !utf8.ValidString(arg) {
			return Fail(fmt.Errorf("argument %d is not UTF-8", i+1))
		}
	}
	outcome, err := run(args)
	if err != nil {
		return Fail(err)
	}
	if outcome.Code == nil {
		if _, err := io.WriteString(os.Stdout, outcome.Text+"\n"); err != nil {
			return Fail(err)
		}
		return 0
	}
	fmt.Fprintln(os.Stderr, outcome.Text)
	switch {
	case outcome.Code.Sign() <= 0:
		return 1
	case outcome.Code.BitLen() > 8:
		return 255
	}
	return int(outcome.Code.Int64())
}

// Variable returns the name of the environment variable that holds a field's value.
func Variable(field string) string {
	name := []byte(field)
	for i, c := range name {
		if c >= utf8.RuneSelf || !unicode.In(rune(c), unicode.Letter, unicode.Digit) {
			name[i] = '_'
		}
	}
	return "OATH_VALUE_" + strings.ToUpper(string(name))
}

// Value returns what a field of type Str is given. An empty one counts as missing, as
// that is what a script passes on when its own secret is not set.
func Value(field string) (string, error) {
	value := os.Getenv(Variable(field))
	if value == "" {
		return "", fmt.Errorf("set %s to the value of the field %q", Variable(field), field)
	} else if !utf8.ValidString(value) {
		return "", fmt.Errorf("%s is not UTF-8", Variable(field))
	}
	return value, nil
}

// Capability is an effect that a program may have. A failure gives "".
type Capability = func(string) string

// Env returns the capability that reads a variable.
func Env() (Capability, error) { return os.Getenv, nil }

// maxInput bounds a file or a page, so that an endless one cannot take all memory.
const maxInput = 256 << 20

func readAll(from io.ReadCloser) string {
	var text strings.Builder
	n, err := io.Copy(&text, io.LimitReader(from, maxInput+1))
	if closeErr := from.Close(); err != nil || closeErr != nil || n > maxInput {
		return ""
	}
	return text.String()
}

// ReadFile returns the capability that reads a file.
func ReadFile() (Capability, error) {
	return func(path string) string {
		file, err := os.Open(path)
		if err != nil {
			return ""
		}
		return readAll(file)
	}, nil
}

// Emit returns the capability that appends a line. It opens the file now, so that a
// program which could record nothing does not start.
func Emit() (Capability, error) {
	file := os.Stdout
	if path := os.Getenv("OATH_EMIT_PATH"); path != "" {
		var err error
		if file, err = os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600); err != nil {
			return nil, fmt.Errorf("OATH_EMIT_PATH: %w", err)
		}
	}
	var mu sync.Mutex
	return func(line string) string {
		mu.Lock()
		defer mu.Unlock()
		if _, err := file.WriteString(line + "\n"); err != nil {
			return ""
		}
		return "ok"
	}, nil
}
