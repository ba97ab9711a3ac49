package main

import (
	"fmt"
	"runtime/debug"
	"strings"

	"github.com/urfave/cli/v2"

	"oath/policy/plaintext"
)

// version is set by the release script.
var version string

func buildVersion() string {
	if version != "" {
		return version
	}
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" && info.Main.Version != "(devel)" {
		return info.Main.Version
	}
	return "development build"
}

const overviewEnd = `
Examples
   oath demo                          see the whole story against a local server
   oath prelude                       start a store with List, Str and the rest
   oath put sort.oath                 check, test and bind some definitions
   oath prove sort                    prove the properties for all inputs
   oath serve --http 127.0.0.1:7777   serve the store to a team's agents
   oath audit --store clone           verify a clone again, offline

The store is the git repository at --store or OATH_STORE, by default codebase.git.
With --remote URL, and --key FILE or OATH_TOKEN, a command runs on a server.
Flags may come before or after arguments. See oath COMMAND --help.

Exit codes
   0 done, or pending    1 rejected, or any error    2 falsified    3 blocked
`

func overview(all []group) string {
	var out strings.Builder
	out.WriteString("oath - {{.Usage}}\n\nUsage: oath COMMAND [flags] [arguments]\n")
	for _, g := range all {
		out.WriteString("\n" + g.title + "\n")
		for _, command := range g.commands {
			fmt.Fprintf(&out, "   %-14s %s\n", command.Name, command.Usage)
		}
	}
	return out.String() + overviewEnd
}

// examples makes the end of a command's description.
func examples(lines ...string) string { return "\n\nExamples:\n   " + strings.Join(lines, "\n   ") }

// misuse points to the help rather than printing it: standard output may be an MCP client.
func misuse(c *cli.Context, format string, args ...any) error {
	return fmt.Errorf("%s; see %s --help", fmt.Sprintf(format, args...), c.Command.HelpName)
}

func usageError(c *cli.Context, err error, _ bool) error {
	unknown, isUnknown := strings.CutPrefix(err.Error(), "flag provided but not defined: -")
	if !isUnknown {
		return misuse(c, "%v", err)
	}
	var known []string
	for _, flag := range c.Command.Flags {
		known = append(known, flag.Names()...)
	}
	return misuse(c, "unknown flag --%s%s", unknown, suggestion("--", unknown, known))
}

func suggestion(prefix, word string, known []string) string {
	if near := plaintext.Nearest(word, known); near != "" {
		return " (did you mean " + prefix + near + "?)"
	}
	return ""
}

// unknownCommand is the action of a command that only has subcommands.
func unknownCommand(c *cli.Context) error {
	if !c.Args().Present() {
		if c.Command.Name == c.App.Name {
			return cli.ShowAppHelp(c)
		}
		return cli.ShowSubcommandHelp(c)
	}
	known := []string{"--version"}
	for _, command := range c.Command.Subcommands {
		known = append(known, command.Name)
	}
	return misuse(c, "unknown command %.40q%s", c.Args().First(), suggestion("", c.Args().First(), known))
}

func completionCommand() *cli.Command {
	const ask = "--generate-bash-completion"
	scripts := map[string]string{
		"bash": `_oath() {
  local word=${COMP_WORDS[COMP_CWORD]} before=("${COMP_WORDS[@]:0:COMP_CWORD}") choice
  [[ " ${before[*]} " == *" -- "* ]] && return
  [[ $word == -* ]] && before+=(-)
  COMPREPLY=()
  while IFS= read -r choice; do
    [[ $choice == "$word"* ]] && COMPREPLY+=("$(printf %q "$choice")")
  done < <("${before[@]}" ` + ask + ` 2>/dev/null)
}
complete -o default -F _oath oath
`,
		"zsh": `_oath() {
  local -a before=("${(@)words[1,CURRENT-1]}") choices
  (( ${before[(Ie)--]} )) && { _files; return }
  [[ $words[CURRENT] == -* ]] && before+=(-)
  choices=(${(f)"$(SHELL= "${before[@]}" ` + ask + ` 2>/dev/null)"})
  compadd -a choices || _files
}
compdef _oath oath
`,
	}
	return &cli.Command{
		Name: "completion", Usage: "print the completion script for bash, zsh or fish", ArgsUsage: "SHELL",
		Description: "Completes commands, flags and the names in the store." +
			examples("source <(oath completion bash)", "oath completion fish | source"),
		Before: takes(1, 1), Action: func(c *cli.Context) (err error) {
			args := c.Args().Slice()
			script := scripts[args[0]]
			if args[0] == "fish" {
				script, err = c.App.ToFishCompletion()
			} else if script == "" {
				err = misuse(c, "no completion for %.20q", args[0])
			}
			if err != nil {
				return err
			}
			return show(script)
		},
	}
}
