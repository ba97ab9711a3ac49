// Package journaltest inspects and damages journals through stock git, as an
// attacker without the store's key would. For a forgery that is correctly
// signed, open the journal and Append to it.
package journaltest

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

const branch = "refs/heads/journal"

// Command returns a git command in dir that ignores the user's configuration.
func Command(dir string, args ...string) *exec.Cmd {
	cmd := exec.Command("git", args...)
	cmd.Dir = dir
	cmd.Env = append(os.Environ(), "GIT_CONFIG_GLOBAL="+os.DevNull, "GIT_CONFIG_NOSYSTEM=1", "LC_ALL=C",
		"GIT_AUTHOR_NAME=tester", "GIT_AUTHOR_EMAIL=tester@example.invalid",
		"GIT_COMMITTER_NAME=tester", "GIT_COMMITTER_EMAIL=tester@example.invalid")
	return cmd
}

func output(t testing.TB, cmd *exec.Cmd, input string) string {
	t.Helper()
	var stderr bytes.Buffer
	cmd.Stdin, cmd.Stderr = strings.NewReader(input), &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s%s", cmd, err, out, &stderr)
	}
	return string(out)
}

// Git runs git in dir and returns its trimmed output. A failure ends the test.
func Git(t testing.TB, dir string, args ...string) string {
	t.Helper()
	return strings.TrimSpace(output(t, Command(dir, args...), ""))
}

// Fsck ends the test unless git finds the repository sound.
func Fsck(t testing.TB, dir string) {
	t.Helper()
	Git(t, dir, "fsck", "--strict", "--full")
}

// Clone clones the repository into a temporary folder, and returns that.
func Clone(t testing.TB, dir string, options ...string) string {
	t.Helper()
	clone := filepath.Join(t.TempDir(), "clone")
	Git(t, "", append(append([]string{"clone", "--quiet", "--no-local"}, options...), dir, clone)...)
	return clone
}

// Commits returns the id of each entry's commit, by number.
func Commits(t testing.TB, dir string) []string {
	t.Helper()
	return strings.Fields(Git(t, dir, "rev-list", "--reverse", branch))
}

// Store writes an object of any content, and returns its id.
func Store(t testing.TB, dir, kind, content string) string {
	t.Helper()
	return strings.TrimSpace(output(t, Command(dir, "hash-object", "-w", "--literally", "-t", kind, "--stdin"), content))
}

// Content returns the bytes of an object.
func Content(t testing.TB, dir, kind, id string) string {
	t.Helper()
	return output(t, Command(dir, "cat-file", kind, id), "")
}

// Rollback cuts off the entries after seq, and the name refs that would give that away.
func Rollback(t testing.TB, dir string, seq int) {
	t.Helper()
	moveBranch(t, dir, Commits(t, dir)[seq])
}

func moveBranch(t testing.TB, dir, id string) {
	t.Helper()
	deletions := output(t, Command(dir, "for-each-ref", "--format=delete %(refname)", "refs/oath"), "")
	output(t, Command(dir, "update-ref", "--stdin"), fmt.Sprintf("%supdate %s %s\n", deletions, branch, id))
}

// EditCommit changes the text of entry seq's commit, and hangs the later
// entries from the result. If edit returns "", the entry is left out.
func EditCommit(t testing.TB, dir string, seq int, edit func(commit string) string) {
	t.Helper()
	commits := Commits(t, dir)
	var tip string
	if text := edit(Content(t, dir, "commit", commits[seq])); text != "" {
		tip = Store(t, dir, "commit", text)
	} else {
		tip = commits[seq-1]
	}
	for i := seq + 1; i < len(commits); i++ {
		text := strings.Replace(Content(t, dir, "commit", commits[i]), "parent "+commits[i-1], "parent "+tip, 1)
		tip = Store(t, dir, "commit", text)
	}
	moveBranch(t, dir, tip)
}

// EditFile gives a file other content in entry seq's tree alone; nil deletes it.
func EditFile(t testing.TB, dir string, seq int, path string, data []byte) {
	t.Helper()
	commit, index := Commits(t, dir)[seq], filepath.Join(t.TempDir(), "index")
	withIndex := func(input string, args ...string) string {
		cmd := Command(dir, args...)
		cmd.Env = append(cmd.Env, "GIT_INDEX_FILE="+index)
		return strings.TrimSpace(output(t, cmd, input))
	}
	entry := "0 " + strings.Repeat("0", len(commit))
	if data != nil {
		entry = "100644 " + Store(t, dir, "blob", string(data))
	}
	withIndex("", "read-tree", commit)
	withIndex(entry+"\t"+path+"\n", "update-index", "--index-info")
	tree := withIndex("", "write-tree")
	EditCommit(t, dir, seq, func(text string) string {
		_, rest, _ := strings.Cut(text, "\n")
		return "tree " + tree + "\n" + rest
	})
}

// EachGit runs a test with the git on PATH, and with the newer one in the folder
// OATH_NEW_GIT. The test cannot be parallel.
func EachGit(t *testing.T, test func(*testing.T)) {
	t.Run("git", test)
	t.Run("newer git", func(t *testing.T) {
		dir := os.Getenv("OATH_NEW_GIT")
		if dir == "" {
			t.Skip("OATH_NEW_GIT does not name the folder of a newer git")
		}
		t.Setenv("PATH", dir+string(filepath.ListSeparator)+os.Getenv("PATH"))
		test(t)
	})
}

// NeedGit skips a test unless git is of version 2.minor or later.
func NeedGit(t testing.TB, minor int) {
	t.Helper()
	var has [2]int
	if _, err := fmt.Sscanf(Git(t, "", "version"), "git version %d.%d", &has[0], &has[1]); err != nil || has[0] == 2 && has[1] < minor {
		t.Skipf("this needs git 2.%d", minor)
	}
}
