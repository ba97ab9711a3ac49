// Package clients knows where MCP clients keep their lists of servers, and edits
// those files in place. An edit changes only the text that it must, so the
// user's layout and comments stay.
package clients

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
)

// A Client is a program that starts MCP servers.
type Client struct {
	Name  string // on oath's command line
	Title string
	Key   string // under which a file lists its servers
	TOML  bool   // its files are TOML, not JSON with comments
	// Variables says that it fills in ${...} in a server's entry.
	Variables bool

	// envPrefix stands before the name of an environment variable in ${...}.
	envPrefix   string
	userFile    func(home, settings string) string
	projectFile string
}

// All lists the clients.
var All = []Client{
	{
		Name: "claude-code", Title: "Claude Code", Key: "mcpServers", Variables: true, projectFile: ".mcp.json",
		userFile: func(home, _ string) string {
			return filepath.Join(cmp.Or(os.Getenv("CLAUDE_CONFIG_DIR"), home), ".claude.json")
		},
	},
	{
		Name: "claude-desktop", Title: "Claude Desktop", Key: "mcpServers",
		userFile: func(_, settings string) string {
			return filepath.Join(settings, "Claude", "claude_desktop_config.json")
		},
	},
	{
		Name: "cursor", Title: "Cursor", Key: "mcpServers", Variables: true, envPrefix: "env:", projectFile: ".cursor/mcp.json",
		userFile: func(home, _ string) string { return filepath.Join(home, ".cursor", "mcp.json") },
	},
	{
		Name: "vscode", Title: "VS Code", Key: "servers", Variables: true, envPrefix: "env:", projectFile: ".vscode/mcp.json",
		userFile: func(_, settings string) string { return filepath.Join(settings, "Code", "User", "mcp.json") },
	},
	{
		Name: "codex", Title: "Codex", Key: "mcp_servers", TOML: true, projectFile: ".codex/config.toml",
		userFile: func(home, _ string) string {
			return filepath.Join(cmp.Or(os.Getenv("CODEX_HOME"), filepath.Join(home, ".codex")), "config.toml")
		},
	},
}

// Names lists the clients' names, for a message.
func Names() string {
	var names []string
	for _, c := range All {
		names = append(names, c.Name)
	}
	return strings.Join(names, ", ")
}

// Named returns the client of that name.
func Named(name string) (Client, error) {
	for _, c := range All {
		if strings.EqualFold(c.Name, name) {
			return c, nil
		}
	}
	return Client{}, fmt.Errorf("%q is not one of the clients %s", name, Names())
}

// UserFile returns the file that holds the servers for all of the user's projects.
func (c Client) UserFile() (string, error) {
	home, homeErr := os.UserHomeDir()
	settings, err := os.UserConfigDir()
	return c.userFile(home, settings), cmp.Or(homeErr, err)
}

// ProjectFile returns the file for the project in folder, or "" if the client has none.
func (c Client) ProjectFile(folder string) string {
	if c.projectFile == "" {
		return ""
	}
	return filepath.Join(folder, filepath.FromSlash(c.projectFile))
}

// ProgramPath returns the path of this program. The one on PATH is preferred:
// a package manager keeps that link when it moves the file to a new version.
func ProgramPath() (string, error) {
	self, err := os.Executable()
	if found, lookErr := exec.LookPath("oath"); err == nil && lookErr == nil {
		if target, _ := filepath.EvalSymlinks(found); target == self {
			return filepath.Abs(found)
		}
	}
	return self, err
}

var variable = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\$\{[^}]*\}`) })

// Expand fills in the variables of text as the client would for the project in folder.
func (c Client) Expand(text, folder string) (expanded string, err error) {
	if !c.Variables {
		return text, nil
	}
	home, _ := os.UserHomeDir() // without one, the variable has no value
	known := map[string]string{
		"workspaceFolder": folder, "workspaceFolderBasename": filepath.Base(folder), "userHome": home,
		"pathSeparator": string(filepath.Separator), "/": string(filepath.Separator),
	}
	expanded = variable().ReplaceAllStringFunc(text, func(match string) string {
		name, preset, hasPreset := strings.Cut(match[2:len(match)-1], ":-")
		value := cmp.Or(known[name], os.Getenv(strings.TrimPrefix(name, "env:")), preset)
		if value == "" && !hasPreset {
			err = errors.New("only the client knows the value of " + match)
		}
		return value
	})
	return expanded, err
}
