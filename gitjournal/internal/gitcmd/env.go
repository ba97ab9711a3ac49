package gitcmd

// git runs without the user's configuration, which could change what it writes,
// where it pushes, and which hooks it runs. Only the settings that say how to
// reach a remote are passed on.

import (
	"context"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"slices"
	"strings"
)

// A gitSetting is one line of git's configuration.
type gitSetting struct{ key, value string }

// accessKeys matches the settings that say how to reach a remote.
const accessKeys = `^(credential|http|ssh)\.|^core\.(sshcommand|askpass|gitproxy)$|^url\..*\.insteadof$|^safe\.directory$`

// accessVariables start the names of the variables that do so.
var accessVariables = []string{"GIT_SSH", "GIT_SSL_", "GIT_ASKPASS", "GIT_PROXY_", "GIT_HTTP_", "GIT_EXEC_PATH"}

// Env returns an environment in which git knows how this user reaches
// remotes, and nothing else of their configuration.
func Env(ctx context.Context) []string { return gitEnv(accessSettings(ctx, os.DevNull)) }

func gitEnv(settings []gitSetting) []string {
	env := slices.DeleteFunc(os.Environ(), func(variable string) bool {
		return strings.HasPrefix(variable, "GIT_") &&
			!slices.ContainsFunc(accessVariables, func(start string) bool { return strings.HasPrefix(variable, start) })
	})
	env = append(env, "GIT_TERMINAL_PROMPT=0", "LC_ALL=C", "GIT_CONFIG_NOSYSTEM=1", "GIT_CONFIG_GLOBAL="+os.DevNull,
		fmt.Sprint("GIT_CONFIG_COUNT=", len(settings)))
	for i, setting := range settings {
		env = append(env, fmt.Sprintf("GIT_CONFIG_KEY_%d=%s", i, setting.key), fmt.Sprintf("GIT_CONFIG_VALUE_%d=%s", i, setting.value))
	}
	return env
}

func accessSettings(ctx context.Context, gitDir string) (settings []gitSetting) {
	// It fails if nothing matches. If the user's files are broken, git goes without them.
	out, _ := exec.CommandContext(ctx, "git", "--git-dir="+gitDir, "config", "--null", "--show-scope", "--get-regexp", accessKeys).Output()
	for fields := strings.Split(string(out), "\x00"); len(fields) > 2; fields = fields[2:] {
		key, value, hasValue := strings.Cut(fields[1], "\n")
		if !hasValue {
			value = "true"
		}
		if fields[0] != "local" { // git reads those itself.
			settings = append(settings, gitSetting{key, value})
		}
	}
	return settings
}

// RefusesConfig reports whether git ran, and could not parse the configuration in a file.
func RefusesConfig(ctx context.Context, path string) bool {
	cmd := exec.CommandContext(ctx, "git", "--git-dir="+os.DevNull, "config", "--file", path, "--list")
	cmd.Env = gitEnv(nil)
	out, err := cmd.CombinedOutput()
	return err != nil && strings.Contains(string(out), "bad config line")
}

// credentialHelper answers git from the environment, which other users cannot read.
const credentialHelper = `!f() { test "$1" != get || printf 'password=%s\n' "$OATH_GIT_PASSWORD"; }; f`

// addressAndEnv returns the remote's address without its credentials, since any user can
// read a process's arguments, and an environment that gives them to that host alone.
func (r Remote) addressAndEnv(settings []gitSetting) (address string, env []string, err error) {
	if scheme, _, _ := strings.Cut(strings.ToLower(string(r)), "://"); scheme != "http" && scheme != "https" || !r.isURL() {
		return string(r), gitEnv(settings), nil
	}
	parsed, err := url.Parse(string(r))
	if err != nil || parsed.RawQuery != "" || parsed.Fragment != "" || parsed.User == nil && strings.Contains(parsed.Path, "@") && strings.HasSuffix(parsed.Host, ":") {
		return "", nil, fmt.Errorf("%s is not the URL of a git remote: leave out any query, and percent-encode the user and password", r)
	}
	user := parsed.User
	if user == nil {
		return string(r), gitEnv(settings), nil
	}
	parsed.User = nil
	section := "credential." + parsed.Scheme + "://" + parsed.Host
	own := []gitSetting{{section + ".username", user.Username()}}
	password, given := user.Password()
	if given { // Otherwise the user's helpers come first, and the name may itself be the token.
		own = append(own, gitSetting{section + ".helper", ""})
	}
	own = append(own, gitSetting{section + ".helper", credentialHelper})
	return parsed.String(), append(gitEnv(slices.Concat(settings, own)), "OATH_GIT_PASSWORD="+password), nil
}

func (r Remote) isURL() bool { return strings.Contains(string(r), "://") }

// otherEnd returns the option that gives a remote on this machine the user's list of
// safe folders. git hands no settings to the program that it starts there.
func (r Remote) otherEnd(command string, settings []gitSetting) []string {
	var safe string
	for _, setting := range settings {
		if setting.key == "safe.directory" {
			safe += " -c 'safe.directory=" + strings.ReplaceAll(setting.value, "'", `'\''`) + "'"
		}
	}
	if _, err := os.Stat(strings.TrimPrefix(string(r), "file://")); err != nil || safe == "" {
		return nil
	}
	program := "upload-pack"
	if command == "push" {
		program = "receive-pack"
	}
	return []string{"--" + program + "=git" + safe + " " + program}
}
