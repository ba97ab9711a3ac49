package main

// The script commands for text encodings and terminals.

import (
	"encoding/binary"
	"errors"
	"io"
	"os"
	"os/exec"
	"strings"
	"unicode/utf16"

	"github.com/creack/pty"
	"github.com/rogpeppe/go-internal/testscript"
)

func init() {
	scriptCommands["saveas"] = saveAs
	scriptCommands["onterminal"] = onTerminal
}

// saveAs copies a file as a Windows editor would save it, with a byte-order mark
// and CRLF: saveas utf8|utf16le|utf16be FROM TO
func saveAs(ts *testscript.TestScript, neg bool, args []string) {
	if neg || len(args) != 3 {
		ts.Fatalf("usage: saveas utf8|utf16le|utf16be FROM TO")
	}
	text := "\ufeff" + strings.ReplaceAll(ts.ReadFile(args[1]), "\n", "\r\n")
	data := []byte(text)
	if args[0] != "utf8" {
		var err error
		orders := map[string]binary.ByteOrder{"utf16le": binary.LittleEndian, "utf16be": binary.BigEndian}
		data, err = binary.Append(nil, orders[args[0]], utf16.Encode([]rune(text)))
		ts.Check(err)
	}
	ts.Check(os.WriteFile(ts.MkAbs(args[2]), data, 0o600))
}

// onTerminal runs oath on a pseudo-terminal, and makes what that shows the
// standard output: onterminal ARGS...
func onTerminal(ts *testscript.TestScript, neg bool, args []string) {
	cmd := exec.Command("oath", args...)
	cmd.Dir = ts.MkAbs(".")
	for _, name := range []string{"PATH", "TERM", "NO_COLOR", "OATH_HOME", "GORACE"} {
		cmd.Env = append(cmd.Env, name+"="+ts.Getenv(name))
	}
	terminal, err := pty.Start(cmd)
	ts.Check(err)
	if _, err = io.Copy(ts.Stdout(), terminal); !errors.As(err, new(*os.PathError)) { // Linux ends the stream with EIO
		ts.Check(err)
	}
	ts.Check(terminal.Close())
	if err := cmd.Wait(); (err != nil) != neg {
		ts.Fatalf("unexpected outcome: %v", err)
	}
}
