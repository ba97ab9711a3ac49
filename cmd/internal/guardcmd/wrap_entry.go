package guardcmd

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"os/user"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"oath/cmd/internal/clients"
)

// hostedKeys are those that change when a hosted server becomes a command.
var hostedKeys = []string{"type", "url", "headers", "http_headers", "env_http_headers", "bearer_token_env_var", "env", "env_vars", "args", "command"}

// bareURL matches a URL with no room for a token: it has no user, query, variable or long path segment.
var bareURL = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^https?://[\w.:\[\]-]+(/[\w.-]{0,12})*$`) })

const urlVariable = "OATH_SERVER_URL"

// ownSignIn are the keys by which a client signs in to a server in a way that the guard cannot take over.
var ownSignIn = []string{"headersHelper", "oauth", "auth", "scopes", "oauth_resource"}

// An undoNote holds what is needed to undo the changes to one file.
type undoNote struct {
	Before string `json:"before"`
	After  string `json:"after"`
	// Entries has the former entry of each server, by its place in the file.
	Entries map[string]map[string]jsontext.Value `json:"entries"`
}

func (w *wrapping) noteFile(file string) string {
	return filepath.Join(w.home, "_wrap", fmt.Sprintf("%.8x.json", sha256.Sum256([]byte(file))))
}

func (w *wrapping) readNote(file string) (undoNote, error) {
	note := undoNote{Entries: map[string]map[string]jsontext.Value{}}
	data, err := os.ReadFile(w.noteFile(file))
	if err == nil {
		err = json.Unmarshal(data, &note)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return note, fmt.Errorf("cannot read %s: %w", w.noteFile(file), err)
	}
	return note, nil
}

func (w *wrapping) writeNote(file string, note undoNote) error {
	data, err := json.Marshal(note)
	if err != nil {
		return err
	}
	return replaceFile(w.noteFile(file), data, 0o600)
}

func placeOf(s clients.Server) string { return string(clients.Value(s.Path)) }

func isGuarded(s clients.Server) bool {
	return len(s.Args) > 2 && s.Args[0] == "guard" && s.Args[1] == "run"
}

// obstacle says why a server cannot be guarded, or is "".
func (w *wrapping) obstacle(s clients.Server) string {
	relative, err := filepath.Rel(cmp.Or(s.Project, w.folder), w.folder)
	own := slices.IndexFunc(ownSignIn, func(key string) bool { return s.Values[key] != nil })
	switch {
	case err != nil || !filepath.IsLocal(relative):
		return "it belongs to " + s.Project + "; run this there"
	case s.Fault != nil:
		return s.Fault.Error()
	case (s.Command == "") == (s.URL == ""):
		return "it needs either a command or a url"
	case !slices.Contains([]string{"", "stdio", "http", "sse", "streamable-http", "streamableHttp"}, s.Type):
		return fmt.Sprintf("the guard does not speak %q", s.Type)
	case s.URL != "" && !strings.HasPrefix(s.URL, "http") && !strings.HasPrefix(s.URL, "${"):
		return "its url is not one of HTTP"
	case s.URL != "" && own >= 0:
		return fmt.Sprintf("the client signs in to it by %q; write its entry by hand, with --client-id or --header", ownSignIn[own])
	case strings.Contains(s.Command, " ") && !strings.ContainsAny(strings.Fields(s.Command + " .")[0], `/\$`):
		return `its command holds arguments; move them to "args"`
	}
	return ""
}

// guardEntry has the client start the guard in place of a server.
func (w *wrapping) guardEntry(r *rewrite, s clients.Server) error {
	if isGuarded(s) {
		w.say("%s is guarded already (%s).", s.Name, r.file)
		return nil
	}
	if obstacle := w.obstacle(s); obstacle != "" {
		w.say("%s is NOT guarded (%s): %s.", s.Name, r.file, obstacle)
		return nil
	}
	g := w.name(r, s)
	r.guarded = append(r.guarded, g)
	// A client starts the guard with little of the user's environment, so the home is spelled out.
	args := []string{"guard", "run", "--server", g.name, "--reads", w.readsFile(g.name), "--home", w.home}
	for _, approver := range w.approvers {
		args = append(args, "--approver", approver)
	}
	if len(w.approvers) == 0 {
		args = append(args, "--quorum", "0")
	}
	// Someone else may hold a key that was given, and the record must not call them by this user's name.
	if me, err := user.Current(); err == nil && !w.IsSet("approver") {
		args = append(args, "--human", me.Username)
	}
	r.note.Entries[placeOf(s)] = s.Values
	if s.URL == "" {
		if err := r.PrependArgs(s, append(args, "--", s.Command)); err != nil {
			return err
		}
		return r.Set(s, "command", clients.Value(w.self))
	}
	return setHosted(r, s, w.hostedEntry(s, args))
}

// hostedEntry returns the entry that guards a hosted server. Whatever may be a
// secret goes through the environment, since every user of a machine can read a command line.
func (w *wrapping) hostedEntry(s clients.Server, args []string) map[string]jsontext.Value {
	env, count := map[string]string{}, 0
	if args = append(args, "--url", s.URL); !bareURL().MatchString(s.URL) {
		env[urlVariable], args[len(args)-1] = s.URL, "$"+urlVariable
	}
	for _, headers := range []map[string]string{s.Headers, s.LiteralHeaders} {
		for _, name := range slices.Sorted(maps.Keys(headers)) {
			if headers[name] != "" {
				count++
				variable := fmt.Sprint("OATH_HEADER_", count)
				env[variable], args = headers[name], append(args, "--header", name+": $"+variable)
			}
		}
	}
	var passed []string
	for _, name := range slices.Sorted(maps.Keys(s.HeaderVariables)) {
		passed, args = append(passed, s.HeaderVariables[name]), append(args, "--header", name+": $"+s.HeaderVariables[name])
	}
	if s.TokenVariable != "" {
		passed, args = append(passed, s.TokenVariable), append(args, "--header", "Authorization: Bearer $"+s.TokenVariable)
	}
	entry := map[string]jsontext.Value{"command": clients.Value(w.self), "args": clients.Value(args)}
	if s.Type != "" {
		entry["type"] = clients.Value("stdio")
	}
	if len(env) > 0 {
		entry["env"] = clients.Value(env)
	}
	if len(passed) > 0 {
		entry["env_vars"] = clients.Value(passed)
	}
	return entry
}

// setHosted gives each of the hostedKeys its value in entry, or removes it.
func setHosted(r *rewrite, s clients.Server, entry map[string]jsontext.Value) error {
	for _, key := range slices.Backward(hostedKeys) {
		if entry[key] != nil {
			if err := r.Set(s, key, entry[key]); err != nil {
				return err
			}
		}
	}
	for _, key := range hostedKeys {
		if entry[key] == nil {
			if err := r.Remove(s, key); err != nil {
				return err
			}
		}
	}
	return nil
}
