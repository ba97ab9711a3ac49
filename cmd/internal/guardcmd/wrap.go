package guardcmd

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/moby/sys/atomicwriter"
	"github.com/urfave/cli/v2"
	"golang.org/x/term"

	"oath/cmd/internal/clients"
	"oath/policy/plaintext"
)

func wrapCommand() *cli.Command {
	return &cli.Command{
		Name:      "wrap",
		Usage:     "put the guard before each server in an MCP client's configuration",
		ArgsUsage: "[CLIENT]",
		Description: `CLIENT is one of ` + clients.Names() + `; without it, all that have a file.
It takes your own file and that of the project in this folder, shows the difference, and asks.
It then starts each server once to draft its reads, and makes a key for signed approvals.

Examples:
   oath guard wrap cursor
   oath guard wrap --server files --approver ~/.ssh/id_ed25519.pub claude-code
   oath guard wrap --undo cursor`,
		Flags: []cli.Flag{
			repeatedFlag("server", "take only the server with this `NAME` in the client; may be repeated"),
			&cli.StringFlag{Name: "config", Usage: "take this `FILE` of the client's, in place of the usual ones"},
			homeFlag(),
			repeatedFlag("approver", "count the yes of this `KEY`, in place of a new one; may be repeated"),
			&cli.BoolFlag{Name: "unsigned", Usage: "count the yes of anyone at a window"},
			&cli.BoolFlag{Name: "undo", Usage: "take the guard out again"},
			&cli.BoolFlag{Name: "dry-run", Usage: "show the difference, and change nothing"},
			&cli.BoolFlag{Name: "yes", Usage: "do not ask"},
			durationFlag("timeout", 2*time.Minute, "how much `TIME` each server has to list its tools"),
		},
		Action: wrap,
	}
}

// A wrapping is one run of oath guard wrap.
type wrapping struct {
	*cli.Context
	home, folder, self string
	approvers          []string
	matched            map[string]bool   // the names of the servers that were found
	launches           map[string]string // for each name given out in this run, the digest of how its server is started
}

// A rewrite is the change to one file.
type rewrite struct {
	client clients.Client
	file   string
	before string
	*clients.Document
	note    undoNote
	guarded []guardedServer
	// difference shows the change, with no text that may be a secret.
	difference string
}

func (w *wrapping) say(format string, args ...any) {
	_, _ = fmt.Fprintln(w.App.Writer, plaintext.Block(fmt.Sprintf(format, args...))) // a failure to print must not stop the files from being written
}

func wrap(c *cli.Context) (err error) {
	w := &wrapping{Context: c, matched: map[string]bool{}, launches: map[string]string{}}
	if err := w.prepare(); err != nil {
		return err
	}
	rewrites, err := w.plan()
	if err != nil {
		return err
	}
	if len(rewrites) == 0 {
		w.say("Nothing to change.")
		return nil
	}
	for _, r := range rewrites {
		w.say("--- %s (%s)\n%s", r.file, r.client.Title, r.difference)
	}
	if agreed, err := w.confirm(); !agreed {
		w.say("Nothing was changed.")
		return err
	}
	if w.Bool("undo") {
		return w.finishUndo(rewrites)
	}
	return w.finishWrap(rewrites)
}

func (w *wrapping) prepare() (err error) {
	switch {
	case w.NArg() > 1:
		return misuse(w.Context, errors.New("give at most one client, after the flags"))
	case w.IsSet("config") && w.NArg() == 0:
		return misuse(w.Context, errors.New("--config needs the client whose file it is"))
	case w.Bool("unsigned") && w.IsSet("approver"):
		return misuse(w.Context, errors.New("give either --approver or --unsigned"))
	}
	var homeErr, folderErr, selfErr error
	w.home, homeErr = homeOf(w.Context)
	w.folder, folderErr = os.Getwd()
	w.self, selfErr = clients.ProgramPath()
	if err := cmp.Or(homeErr, folderErr, selfErr); err != nil {
		return err
	}
	return w.chooseApprovers()
}

// plan returns the files that would change.
func (w *wrapping) plan() (rewrites []*rewrite, _ error) {
	chosen := clients.All
	if w.NArg() == 1 {
		client, err := clients.Named(w.Args().First())
		if err != nil {
			return nil, err
		}
		chosen = []clients.Client{client}
	}
	var tried, found []string
	for _, client := range chosen {
		files, err := w.filesOf(client)
		if err != nil {
			return nil, err
		}
		for _, file := range files {
			tried = append(tried, file)
			file, err := filepath.EvalSymlinks(file)
			if errors.Is(err, fs.ErrNotExist) || slices.Contains(found, file) {
				continue
			} else if err != nil {
				return nil, err
			}
			found = append(found, file)
			r, err := w.planFile(client, file)
			if err != nil {
				return nil, fmt.Errorf("%s: %w", file, err)
			}
			if r.Text() != r.before {
				rewrites = append(rewrites, r)
			}
		}
	}
	if len(found) == 0 {
		return nil, fmt.Errorf("found no configuration; looked for %s", strings.Join(tried, ", "))
	}
	for _, name := range repeatedOf(w.Context, "server") {
		if !w.matched[name] {
			return nil, fmt.Errorf("there is no server %q in %s", name, strings.Join(found, ", "))
		}
	}
	return rewrites, nil
}

func (w *wrapping) filesOf(client clients.Client) ([]string, error) {
	if w.IsSet("config") {
		file, err := filepath.Abs(w.String("config"))
		return []string{file}, err
	}
	file, err := client.UserFile()
	return slices.DeleteFunc([]string{file, client.ProjectFile(w.folder)}, func(f string) bool { return f == "" }), err
}

func (w *wrapping) planFile(client clients.Client, file string) (*rewrite, error) {
	content, err := os.ReadFile(file)
	if err != nil {
		return nil, err
	}
	r := &rewrite{client: client, file: file, before: string(content)}
	if r.Document, err = client.Parse(r.before); err != nil {
		return nil, err
	}
	if r.note, err = w.readNote(file); err != nil {
		return nil, err
	}
	servers, err := r.Servers()
	if err != nil {
		return nil, err
	}
	only, edit := repeatedOf(w.Context, "server"), w.guardEntry
	if w.Bool("undo") {
		edit = w.restoreEntry
	}
	for _, s := range servers {
		if len(only) > 0 && !slices.Contains(only, s.Name) {
			continue
		}
		w.matched[s.Name] = true
		if err := edit(r, s); err != nil {
			return nil, fmt.Errorf("the server %q: %w", s.Name, err)
		}
	}
	// If nobody has edited the file since it was wrapped, it gets its exact bytes back.
	if original, err := client.Parse(r.note.Before); w.Bool("undo") && err == nil && r.before == r.note.After && original.Means(r.Document) {
		r.Document = original
	}
	after, err := r.Servers()
	r.difference = difference(servers, after)
	return r, err
}

func onTerminal() bool { return term.IsTerminal(int(os.Stdin.Fd())) }

func (w *wrapping) confirm() (bool, error) {
	switch {
	case w.Bool("dry-run"):
		return false, nil
	case w.Bool("yes"):
		return true, nil
	}
	w.say("Make these changes? [y/N]")
	answer, err := bufio.NewReader(w.App.Reader).ReadString('\n')
	if answer == "" && err != nil {
		return false, errors.New("nobody answered; give --yes to make the changes unasked")
	}
	return slices.Contains([]string{"y", "yes"}, strings.ToLower(strings.TrimSpace(answer))), nil
}

func (w *wrapping) finishWrap(rewrites []*rewrite) error {
	if err := w.makeApproverKey(); err != nil {
		return err
	}
	// Until a server has its draft, its list is empty and every call waits.
	var undrafted []guardedServer
	for _, r := range rewrites {
		for _, s := range r.guarded {
			fresh, err := w.reserve(s)
			if err != nil {
				return err
			}
			if fresh {
				undrafted = append(undrafted, s)
			}
		}
		if r.note.After != r.before {
			r.note.Before = r.before
		}
		r.note.After = r.Text()
		if err := w.writeNote(r.file, r.note); err != nil {
			return err
		}
		if err := r.write(); err != nil {
			return err
		}
		if w.say("Wrote %s.", r.file); r.file == r.client.ProjectFile(w.folder) {
			w.say("  It now holds this machine's paths. Do not commit it for others to use.")
		}
	}
	for _, s := range undrafted {
		w.draft(s)
	}
	flags := ""
	if w.IsSet("home") {
		flags = " --home " + shellWord(w.home)
	}
	key := ""
	if w.IsSet("approver") {
		key = " --key YOUR_KEY"
	}
	w.say("\nRestart the client, and leave this open in a second terminal:\n   oath guard approve%s%s\nTo go back:\n   oath guard wrap --undo%[1]s", flags, key)
	return w.Err()
}

func (w *wrapping) finishUndo(rewrites []*rewrite) error {
	for _, r := range rewrites {
		if err := r.write(); err != nil {
			return err
		}
		// The note may hold the user's tokens, so it is deleted once no server in the file is guarded.
		if servers, err := r.Servers(); err == nil && !slices.ContainsFunc(servers, isGuarded) {
			if err := os.Remove(w.noteFile(r.file)); err != nil && !errors.Is(err, fs.ErrNotExist) {
				return err
			}
		}
		w.say("Wrote %s.", r.file)
	}
	w.say("Restart the client. The records and the lists of reads are still in %s.", w.home)
	return nil
}

// write replaces the file, unless its client has written it meanwhile.
func (r *rewrite) write() error {
	now, readErr := os.ReadFile(r.file)
	info, statErr := os.Stat(r.file)
	if err := cmp.Or(readErr, statErr); err != nil {
		return err
	}
	if string(now) != r.before {
		return fmt.Errorf("%s has changed since the difference was shown, so it was left alone; run this again", r.file)
	}
	return replaceFile(r.file, []byte(r.Text()), info.Mode().Perm())
}

// replaceFile writes a file atomically, and makes its folder.
func replaceFile(file string, content []byte, mode fs.FileMode) error {
	if err := os.MkdirAll(filepath.Dir(file), 0o700); err != nil {
		return err
	}
	return atomicwriter.WriteFile(file, content, mode)
}
