package main

import (
	"slices"
	"strings"

	"github.com/urfave/cli/v2"
)

// flagsFirst lets flags stand anywhere. The parser wants them after the command
// and before the arguments, so this sorts the words into that order.
func flagsFirst(app *cli.App, args []string) []string {
	if last := args[len(args)-1]; last == "--generate-bash-completion" {
		return args
	}
	path, flags, plain := args[:1:1], []string{}, []string{}
	help := false
	command := &cli.Command{Subcommands: app.Commands, Flags: connectionFlags()}
	for rest := args[1:]; len(rest) > 0; rest = rest[1:] {
		word := rest[0]
		switch sub := command.Command(word); {
		case word == "--":
			plain, rest = append(plain, rest[1:]...), rest[:1]
		case word == "--help" || word == "-h":
			help = true
		case isFlag(word):
			flags = append(flags, word)
			if takesValue(command, word) {
				if len(rest) == 1 {
					return slices.Concat(path, flags) // for the parser to say what is missing
				}
				flags, rest = append(flags, rest[1]), rest[1:]
			}
		case sub != nil && len(plain) == 0:
			path, command = append(path, word), sub
		default:
			plain = append(plain, word)
		}
	}
	if help && len(command.Subcommands) == 0 {
		return append(path, "--help") // the parser would take an argument for a topic of help
	} else if help {
		flags = append(flags, "--help")
	}
	if len(plain) > 0 && len(command.Subcommands) == 0 {
		flags = append(flags, "--")
	}
	return slices.Concat(path, flags, plain)
}

// isFlag leaves out "-", which is standard input, and negative numbers.
func isFlag(word string) bool {
	name := strings.TrimPrefix(strings.TrimPrefix(word, "-"), "-")
	return name != word && name != "" && (name[0] < '0' || name[0] > '9') && name[0] != '.'
}

func takesValue(command *cli.Command, word string) bool {
	flags := command.Flags
	if len(command.Subcommands) > 0 {
		flags = slices.Concat(flags, connectionFlags())
	}
	for _, flag := range flags {
		if slices.Contains(flag.Names(), strings.TrimLeft(word, "-")) {
			if generic, ok := flag.(*cli.GenericFlag); ok {
				_, optional := generic.Value.(*optionalValue) // its value, if any, follows "="
				return !optional
			}
			valued, ok := flag.(cli.DocGenerationFlag)
			return ok && valued.TakesValue()
		}
	}
	return false
}

// arguments returns a command's arguments, of which there must be between least and most.
func arguments(c *cli.Context, least, most int) ([]string, error) {
	switch args := c.Args().Slice(); {
	case len(args) < least:
		return nil, misuse(c, "%s needs %s", c.Command.Name, c.Command.ArgsUsage)
	case len(args) > most:
		return nil, misuse(c, "unexpected argument %.80q", args[most])
	default:
		return args, nil
	}
}

// takes is the Before of a command that has between least and most arguments.
func takes(least, most int) cli.BeforeFunc {
	return func(c *cli.Context) error {
		_, err := arguments(c, least, most)
		return err
	}
}

// unlimited is the most arguments of a command that takes any number.
const unlimited = 1 << 30
