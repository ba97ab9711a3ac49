//go:build unix

package guardcmd

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"path/filepath"
	"strings"
	"testing"

	"github.com/creack/pty"

	"oath/testdata/journaltest"
)

func object(s *site, pairs map[string]any) string {
	text, err := json.Marshal(pairs)
	s.must(err)
	return string(text)
}

func TestTheWindowWorksOnlyInATerminal(t *testing.T) {
	s := newSite(t)
	s.fails("only in a terminal", "approve", "--server", "db")

	keyboard, terminal, err := pty.Open()
	s.must(err)
	redirected := s.command("approve", "--server", "db")
	redirected.Stdin = terminal
	out, err := redirected.CombinedOutput()
	if err == nil {
		t.Error("the window wrote to a pipe")
	}
	s.contains(string(out), "only in a terminal")
	s.must(terminal.Close())
	s.must(keyboard.Close())
}

func TestHiddenCharactersAreEscapedInALongValue(t *testing.T) {
	s := newSite(t)
	filler := strings.Repeat("filler ", 3000)
	s.guard().begin("write", object(s, map[string]any{"text": filler + "a\rb\x1b[2Jc\u202ed\ncode: AAAA\n" + filler}))
	screen := s.window().refuses()
	s.contains(screen, `a\rb\x1b[2Jc\u202ed"`, "\n  | code: AAAA\n")
	log := s.oath("log", "--server", "db", "--json")
	s.contains(log, `c\u202ed`)
	s.lacks(screen+log, "\r", "\x1b", "\u202e")
}

func TestAnyKeyCanBeApproved(t *testing.T) {
	s := newSite(t)
	a := s.guard()
	id := a.begin("write", `{"code":"AAAA","dry-run":true,"_id":"true","x\ncode":"BBBB"}`)
	s.contains(s.window().approves(), "\n_id: \"true\"\n\"code\": AAAA\ndry-run: true\n\"x\\ncode\": BBBB\ncode: ")
	s.wantDone(a.reply(id))
}

func TestALargeWriteIsShownWholeThroughThePager(t *testing.T) {
	for _, size := range []int{200_000, 1_100_000} {
		t.Run(fmt.Sprint(size), func(t *testing.T) {
			s := newSite(t)
			var lines []string
			for n := range size / 50 {
				lines = append(lines, fmt.Sprintf("line-%044d", n))
			}
			arguments := object(s, map[string]any{"content": strings.Join(lines, "\n"), "path": "/srv/notes"})
			a := s.guard()
			id := a.begin("write", arguments)
			window := s.command("approve", "--server", "db")
			window.Env = append(window.Env, "PAGER=cat >paged")
			s.contains(s.sitAt(window).approves(), "path: /srv/notes\ncontent: <", "more lines)\ncode: ")
			s.contains(s.read("paged"), "no final line end>\n  | "+strings.Join(lines, "\n  | ")+"\n")
			s.contains(a.reply(id), arguments)
		})
	}
}

func TestASecretAppearsNowhereInTheRecord(t *testing.T) {
	s := newSite(t)
	a, p := s.guard(), s.window()
	secrets := []string{"eleven-herbs", "hunter2-hunter2", "sk-nested-key", "only-in-a-url"}
	id := a.begin("write", `{"recipe":"eleven-herbs","password":"hunter2-hunter2","url":"db://u:hunter2-hunter2@h","env":[{"API_KEY":"sk-nested-key"}],"from":"db://u:only-in-a-url@h","table":"orders"}`)
	screen, code := p.question()
	s.contains(screen, "recipe: <secret>", "password: hunter2-hunter2")
	s.lacks(screen, secrets[0])
	s.contains(s.files(), secrets...)
	s.must(filepath.WalkDir(s.path("guard"), func(path string, entry fs.DirEntry, _ error) error {
		if info, err := entry.Info(); err == nil && info.Mode().Perm()&0o077 != 0 {
			t.Errorf("%s has mode %v", path, info.Mode())
		}
		return nil
	}))
	p.types("r")
	s.contains(p.approves(), "recipe: eleven-herbs")
	s.contains(a.reply(id), secrets...) // the result repeats them

	history := journaltest.Git(t, s.path("guard/db/journal.git"), "cat-file", "--batch-all-objects", "--batch")
	log := s.oath("log", "--server", "db", "--json")
	s.contains(log, `"table": "orders"`)
	s.lacks(log, secrets[0])
	s.lacks(history, "orders", s.read("guard/db/arguments.key"), s.read("guard/db/digest.key"), "code: "+code, `"`+code+`"`)
	s.lacks(history+s.files()+a.stderr.String(), secrets...)
	s.wantChains(asked + " SHOWN REVEALED HEARD CONFIRMED_BY_HUMAN EXECUTING EXECUTED")
}

func TestAlteredWordsAreNotShown(t *testing.T) {
	s := newSite(t)
	s.wantNotRun(s.guard("--wait", "0").call("write", `{"name":"prod"}`))
	const card = "guard/db/pending/c-00000001.json"
	s.write(card, strings.Replace(s.read(card), "prod", "test", 1))
	p := s.window()
	s.lacks(p.sees("is not the call that the record names"), "name: test")
	s.wantChains(asked)
	s.guard().begin("write", `{"name":"prod"}`)
	s.contains(p.refuses(), "name: prod")
}

func TestNotifyIsGivenNoCodeAndNoArguments(t *testing.T) {
	s := newSite(t)
	p := s.window("--notify", `{ echo "arguments: $#"; env; cat; echo end; } >notified`)
	s.guard().begin("write", `{"name":"very-private"}`)
	_, code := p.question()
	s.eventually("the command has run", func() bool { return strings.HasSuffix(s.read("notified"), "end\n") })
	s.contains(s.read("notified"), "arguments: 0\n", "OATH_GUARD_SERVER=db\n")
	s.lacks(s.read("notified"), "very-private", "="+code+"\n")
}

func TestSeveralPeopleShareTheCalls(t *testing.T) {
	s := newSite(t)
	a := s.guard("--wait", "0")
	s.wantNotRun(a.call("write", `{"n":1}`))
	s.wantNotRun(a.call("write", `{"n":2}`))
	lead, ops := s.window("--human", "lead"), s.window("--human", "ops")
	lead.question()
	lead.types("s")
	s.contains(lead.approves(), "n: 2")
	lead.question()
	s.contains(ops.refuses(), "n: 1")
	lead.sees("c-00000001 was refused in another window")
	s.wantDone(a.call("write", `{"n":2}`))
	s.contains(s.oath("log", "--server", "db", "--verify"), "yes from lead", "no from ops", "1 ran, 0 failed, 1 not run")
	ops.types("\x03")
	s.must(ops.wait())
}
