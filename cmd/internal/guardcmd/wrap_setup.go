package guardcmd

import (
	"bytes"
	"cmp"
	"crypto/ed25519"
	"crypto/sha256"
	"encoding/pem"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"

	"github.com/go-json-experiment/json"
	"golang.org/x/crypto/ssh"
	"golang.org/x/term"

	"oath/cmd/internal/clients"
	"oath/guard"
)

// A guardedServer is a client's server under its name in the guard.
type guardedServer struct {
	clients.Server
	client clients.Client
	name   string
	launch string // a digest of how it is started
}

func (w *wrapping) readsFile(name string) string { return filepath.Join(w.home, name, "reads.json") }

func (w *wrapping) launchFile(name string) string { return filepath.Join(w.home, name, "launch") }

var notInAName = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`[^A-Za-z0-9_.-]+`) })

// name chooses the guard's name for a server. Two servers with one name in the clients share
// reads and rules only if they are started in the same way, since staging and production may
// differ only in a variable, a header or their project.
func (w *wrapping) name(r *rewrite, s clients.Server) guardedServer {
	project := s.Project
	if own, _ := filepath.EvalSymlinks(r.client.ProjectFile(w.folder)); own == r.file {
		project = w.folder
	}
	launch := fmt.Appendf(nil, "%q", []any{s.Command, s.Args, s.Env, s.Folder, project, s.URL, s.Headers, s.LiteralHeaders, s.HeaderVariables, s.TokenVariable})
	g := guardedServer{Server: s, client: r.client, launch: fmt.Sprintf("%x\n", sha256.Sum256(launch))}
	stem := cmp.Or(strings.Trim(fmt.Sprintf("%.56s", notInAName().ReplaceAllString(s.Name, "-")), "._-"), "server")
	for n := 1; ; n++ {
		if g.name = stem; n > 1 {
			g.name = fmt.Sprintf("%s-%d", stem, n)
		}
		saved, _ := os.ReadFile(w.launchFile(g.name)) // with no file, the name is free
		if cmp.Or(w.launches[strings.ToLower(g.name)], string(saved), g.launch) == g.launch {
			w.launches[strings.ToLower(g.name)] = g.launch
			if _, err := os.Stat(w.readsFile(stem)); err == nil && n > 1 && saved == nil {
				w.say("%s becomes %s, since it is started differently from the %s that was wrapped before.\n  The reads, rules and secrets in %s do NOT apply to it.",
					s.Name, g.name, stem, w.readsFile(stem))
			}
			return g
		}
	}
}

// reserve gives a server an empty list of reads, and reports whether it had none. An
// existing list is kept, since a person may have edited it.
func (w *wrapping) reserve(s guardedServer) (fresh bool, _ error) {
	if err := replaceFile(w.launchFile(s.name), []byte(s.launch), 0o600); err != nil {
		return false, err
	}
	if _, err := guard.LoadReads(w.readsFile(s.name), s.name); !errors.Is(err, fs.ErrNotExist) {
		return false, err
	}
	return true, writeReads(w.readsFile(s.name), guard.Reads{Server: s.name, Reads: []string{}})
}

func writeReads(file string, reads guard.Reads) error {
	list, err := indented(reads)
	if err != nil {
		return err
	}
	return replaceFile(file, list, 0o600)
}

// draft asks a server which of its tools only read, and says what came of it.
func (w *wrapping) draft(s guardedServer) {
	var reads guard.Reads
	var others []string
	target, err := w.targetOf(s)
	if err == nil {
		reads, others, err = guard.DraftReads(w.Context.Context, s.name, target, durationOf(w.Context, "timeout"), w.App.ErrWriter)
	}
	if err == nil {
		err = writeReads(w.readsFile(s.name), reads)
	}
	if err != nil {
		w.say("%s: every call waits, since its reads could not be drafted: %v\n  List them in %s", s.name, err, w.readsFile(s.name))
		return
	}
	w.say("%s: passes %s; holds %s.\n  That rests on the server's own word. Check it in %s",
		s.name, cmp.Or(strings.Join(reads.Reads, ", "), "nothing"), cmp.Or(strings.Join(others, ", "), "the rest"), w.readsFile(s.name))
}

// targetOf returns the server as its client would reach it.
func (w *wrapping) targetOf(s guardedServer) (t guard.Target, err error) {
	if s.Disabled || s.Enabled != nil && !*s.Enabled {
		return t, errors.New("it is switched off")
	}
	expand := func(text string) string {
		text, failure := s.client.Expand(text, cmp.Or(s.Project, w.folder))
		err = cmp.Or(err, failure)
		return text
	}
	if s.URL == "" {
		t.Folder = cmp.Or(expand(s.Folder), s.Project)
		for _, word := range append([]string{s.Command}, s.Args...) {
			t.Command = append(t.Command, expand(word))
		}
		for name, value := range s.Env {
			text := string(value) // a number stays as it is written
			if value.Kind() == '0' || json.Unmarshal(value, &text) == nil {
				t.Env = append(t.Env, name+"="+expand(text))
			}
		}
		return t, err
	}
	t = guard.Target{URL: expand(s.URL), Header: http.Header{}, OAuth: oauthOf(w.Context)}
	for _, headers := range []map[string]string{s.Headers, s.LiteralHeaders} {
		for name, value := range headers {
			t.Header.Set(name, expand(value))
		}
	}
	for name, variable := range s.HeaderVariables {
		t.Header.Set(name, os.Getenv(variable))
	}
	if s.TokenVariable != "" {
		t.Header.Set("Authorization", "Bearer "+os.Getenv(s.TokenVariable))
	}
	return t, err
}

// approverKey returns the file of the key that wrap makes, and that a window takes if it is given no other.
func approverKey(home string) string { return filepath.Join(home, "_wrap", "approver") }

func (w *wrapping) chooseApprovers() error {
	keys, err := approversOf(w.Context)
	if w.approvers = strings.Fields(keys.String()); len(keys) == 0 && !w.Bool("unsigned") {
		w.approvers = []string{approverKey(w.home) + ".pub"}
	}
	return err
}

// makeApproverKey writes an SSH key, which unlike oath's own can have a passphrase.
func (w *wrapping) makeApproverKey() error {
	file := approverKey(w.home)
	if _, err := os.Stat(file); !errors.Is(err, fs.ErrNotExist) || w.IsSet("approver") || w.Bool("unsigned") {
		return nil
	}
	passphrase, err := w.newPassphrase()
	if err != nil {
		return err
	}
	_, private, err := ed25519.GenerateKey(nil)
	if err != nil {
		return err
	}
	block, err := ssh.MarshalPrivateKey(private, "oath guard")
	if len(passphrase) > 0 {
		block, err = ssh.MarshalPrivateKeyWithPassphrase(private, "oath guard", passphrase)
	}
	public, publicErr := ssh.NewPublicKey(private.Public())
	if err := cmp.Or(err, publicErr); err != nil {
		return err
	}
	if err := replaceFile(file+".pub", ssh.MarshalAuthorizedKey(public), 0o600); err != nil {
		return err
	}
	if err := replaceFile(file, pem.EncodeToMemory(block), 0o600); err != nil {
		return err
	}
	if w.say("Made %s, the key that signs your yes.", file); len(passphrase) == 0 {
		w.say("  It has no passphrase, so a program that can read it can say yes. To add one: ssh-keygen -p -f %s", shellWord(file))
	}
	return nil
}

func (w *wrapping) newPassphrase() ([]byte, error) {
	if w.Bool("yes") || !onTerminal() {
		return nil, nil
	}
	for {
		w.say("Choose a passphrase for the key that signs your yes. The window asks for it once, when it opens:")
		first, err := term.ReadPassword(int(os.Stdin.Fd()))
		if err != nil || len(first) == 0 {
			return nil, err
		}
		w.say("Once more:")
		if second, err := term.ReadPassword(int(os.Stdin.Fd())); err != nil || bytes.Equal(first, second) {
			return first, err
		}
		w.say("The two differ.")
	}
}
