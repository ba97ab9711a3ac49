package window

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"golang.org/x/term"

	"oath/guard/internal/card"
	"oath/guard/internal/shell"
	"oath/policy/plaintext"
)

const (
	pollInterval = 20 * time.Millisecond
	// frameRows is the room that the code and the prompt take.
	frameRows = 3
	// mostUnpaged is the most rows that are printed without the pager.
	mostUnpaged = 500
)

// ErrNoTerminal is returned for input or output that is a pipe or a file.
var ErrNoTerminal = errors.New("the approve window works only in a terminal: it takes no piped input, and writes no code to a pipe or file")

// A Terminal is a person's keyboard and screen.
type Terminal struct {
	in, out  *os.File
	coloured bool
	typed    []byte // read, and not yet taken as a line
}

// OpenTerminal returns the terminal on in and out, or ErrNoTerminal.
func OpenTerminal(in, out *os.File) (*Terminal, error) {
	if !term.IsTerminal(int(in.Fd())) || !term.IsTerminal(int(out.Fd())) {
		return nil, ErrNoTerminal
	}
	return &Terminal{in: in, out: out, coloured: os.Getenv("NO_COLOR") == "" && !slices.Contains([]string{"", "dumb"}, os.Getenv("TERM"))}, nil
}

// Passphrase asks for the passphrase of a key, without echo.
func (t *Terminal) Passphrase(ctx context.Context) ([]byte, error) {
	fd := int(t.in.Fd())
	echoing, err := term.GetState(fd)
	if err != nil {
		return nil, err
	}
	t.print("Passphrase of the key: ")
	defer t.print("\n")
	var passphrase []byte
	read := make(chan error, 1)
	go func() {
		var err error
		passphrase, err = term.ReadPassword(fd)
		read <- err
	}()
	select {
	case err := <-read:
		return passphrase, err
	case <-ctx.Done():
		return nil, errors.Join(ctx.Err(), term.Restore(fd, echoing))
	}
}

// poll waits a moment for a line. It leaves no read under way, which would
// take a keystroke from the pager.
func (t *Terminal) poll(ctx context.Context) (line string, typed bool, err error) {
	if !bytes.ContainsRune(t.typed, '\n') {
		if ready, err := hasInput(t.in, pollInterval); err != nil || !ready {
			return "", false, cmp.Or(err, ctx.Err())
		}
		buffer := make([]byte, 4096)
		n, err := t.in.Read(buffer)
		if err != nil {
			return "", false, err
		}
		t.typed = append(t.typed, buffer[:n]...)
	}
	first, rest, typed := bytes.Cut(t.typed, []byte("\n"))
	if typed {
		t.typed = rest
	}
	return strings.TrimSpace(string(first)), typed, ctx.Err()
}

func (t *Terminal) print(text string) {
	_, _ = t.out.WriteString(text) // a terminal that has gone fails the next read too
}

func (t *Terminal) say(format string, args ...any) { t.print(fmt.Sprintf(format, args...) + "\n") }

// sayLine prints one line, which may hold text from anywhere.
func (t *Terminal) sayLine(text string) {
	t.print(t.paint(card.Rows([]card.Line{{Text: plaintext.Line(text)}}, t.width())))
}

var colours = map[card.Tone]string{card.Removed: "31", card.Added: "32", card.Warning: "33"}

func (t *Terminal) paint(rows []card.Line) string {
	var text strings.Builder
	for _, row := range rows {
		if colour := colours[row.Tone]; colour != "" && t.coloured {
			row.Text = "\x1b[" + colour + "m" + row.Text + "\x1b[0m"
		}
		text.WriteString(row.Text + "\n")
	}
	return text.String()
}

// size is 0 by 0 for a terminal that does not say.
func (t *Terminal) size() (width, height int) {
	width, height, err := term.GetSize(int(t.out.Fd()))
	if err != nil || width <= 0 || height <= 0 {
		return 0, 0
	}
	return width, height
}

func (t *Terminal) width() int {
	width, _ := t.size()
	return width
}

// display shows lines whole. If they do not fit the screen they are repeated in brief, so
// that no argument can hide behind a long one. The pager costs the person keystrokes, so it
// is used only on request, or for more rows than a terminal may keep.
func (t *Terminal) display(lines []card.Line, page bool) {
	width, height := t.size()
	rows := card.Rows(lines, width)
	if height == 0 || card.Height(rows, width) <= height-frameRows {
		t.print(t.paint(rows))
		return
	}
	if page || card.Height(rows, width) > mostUnpaged {
		t.page(t.paint(rows))
	} else {
		t.print(t.paint(rows))
	}
	t.say("\n(the same call in brief; ? shows all of it again)")
	t.print(t.paint(card.Rows(card.Brief(lines, height-2*frameRows), width)))
}

func (t *Terminal) page(text string) {
	pager := shell.Command(cmp.Or(os.Getenv("PAGER"), defaultPager))
	pager.Env = append(os.Environ(), "LESS=-R "+os.Getenv("LESS")) // less shows colours only when told to
	pager.Stdin, pager.Stdout, pager.Stderr = strings.NewReader(text), t.out, t.out
	if err := pager.Run(); err != nil {
		t.say("! The pager failed with %s, so here is all of it.", plaintext.Line(err.Error()))
		t.print(text)
	}
}
