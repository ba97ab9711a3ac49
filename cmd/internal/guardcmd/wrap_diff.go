package guardcmd

import (
	"fmt"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/go-json-experiment/json"

	"oath/cmd/internal/clients"
	"oath/policy/plaintext"
)

// hidden stands for a text that may be a secret. Nobody can tell a token by its
// looks, so the difference shows only what is known not to be one. That is also
// why it is made from the entries, and not from the file's lines and comments.
const hidden = "<hidden>"

// plainFlags are those of oath guard run that say nothing of how to reach the server, and hold no secret.
var plainFlags = []string{"--server", "--reads", "--home", "--approver", "--quorum", "--human", "--wait", "--expire", "--timeout"}

// difference shows how the entries of the same servers have changed.
func difference(before, after []clients.Server) string {
	var text strings.Builder
	for i := range min(len(before), len(after)) {
		if changes := plaintext.Diff(shownEntry(before[i]), shownEntry(after[i]), len(hostedKeys)); changes != "" {
			fmt.Fprintf(&text, " %s:\n%s", plaintext.Line(strings.Join(before[i].Path, " > ")), changes)
		}
	}
	return text.String()
}

// shownEntry has a line for each key of an entry that wrap may change.
func shownEntry(s clients.Server) string {
	var text strings.Builder
	for _, key := range slices.Backward(hostedKeys) {
		if s.Values[key] != nil {
			fmt.Fprintf(&text, "  %s: %s\n", key, plaintext.Line(shownValue(s, key)))
		}
	}
	return text.String()
}

func shownValue(s clients.Server, key string) string {
	switch key {
	case "type":
		return s.Type
	case "command":
		return shownCommand(s.Command)
	case "args":
		return strings.Join(shownArgs(s), " ")
	case "url":
		return shownURL(s.URL)
	}
	var table map[string]any
	if json.Unmarshal(s.Values[key], &table) != nil {
		return hidden
	}
	var pairs []string
	for _, name := range slices.Sorted(maps.Keys(table)) {
		pairs = append(pairs, name+"="+hidden)
	}
	return strings.Join(pairs, " ")
}

// shownCommand leaves out all after a space, which may be arguments.
func shownCommand(command string) string {
	if program, _, more := strings.Cut(command, " "); more {
		return program + " " + hidden
	}
	return command
}

// shownArgs shows the guard's own flags and the server's command, but none of the server's arguments.
func shownArgs(s clients.Server) (shown []string) {
	rest := s.Args
	if isGuarded(s) {
		for shown, rest = slices.Clone(rest[:2]), rest[2:]; len(rest) >= 2; {
			flag, value := rest[0], rest[1]
			switch {
			case flag == "--":
				return append(append(shown, flag, shownCommand(value)), shownArgs(clients.Server{Entry: clients.Entry{Args: rest[2:]}})...)
			case flag == "--url":
				value = shownURL(value)
			case flag == "--header" && variableHeader().MatchString(value):
				value = strconv.Quote(value)
			case !slices.Contains(plainFlags, flag):
				flag, value = hidden, hidden
			}
			shown, rest = append(shown, flag, value), rest[2:]
		}
	}
	return append(shown, slices.Repeat([]string{hidden}, len(rest))...)
}

// variableHeader matches a header whose value is only the name of a variable.
var variableHeader = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[\w-]+: (Bearer )?\$[A-Z_][A-Z0-9_]*$`) })

// shownURL shows the host, since a token may be anywhere else in an address.
func shownURL(address string) string {
	if address == "$"+urlVariable {
		return address
	}
	u, err := url.Parse(address)
	if err != nil || !bareURL().MatchString(u.Scheme+"://"+u.Host) || u.User == nil && strings.Contains(address, "@") {
		return hidden
	}
	origin := u.Scheme + "://" + u.Host
	if slices.Contains([]string{origin, origin + "/", origin + "/mcp", origin + "/sse"}, address) {
		return address
	}
	return origin + "/" + hidden
}
