// Package guardcmd is the command line of the guard: flags in, text or JSON out.
package guardcmd

import (
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/urfave/cli/v2"
	"golang.org/x/net/http/httpguts"

	"oath/gitjournal"
	"oath/guard"
	"oath/policy/plaintext"
)

// Command returns `oath guard` with its subcommands.
func Command() *cli.Command {
	return &cli.Command{
		Name:  "guard",
		Usage: "hold an agent's MCP tool calls until a person says yes",
		Description: `The guard stands between an MCP client and a real server. The reads that you list pass.
Every other call waits until a person has seen it in a second terminal and typed its code.
It then runs once, and a signed git journal records what was shown, heard and run.

Start with:
   oath guard demo
   oath guard wrap`,
		Subcommands: []*cli.Command{wrapCommand(), runCommand(), approveCommand(), logCommand(), readsCommand(), rulesCommand(), shareCommand(), demoCommand(), demoDBCommand()},
	}
}

func serverFlag() cli.Flag {
	return &cli.StringFlag{Name: "server", Usage: "the `NAME` of the guarded server"}
}

func homeFlag() cli.Flag {
	return &cli.StringFlag{Name: "home", Usage: "the `FOLDER` that holds each server's record", DefaultText: "$OATH_HOME/guard, or ~/.oath/guard"}
}

func homeOf(c *cli.Context) (string, error) {
	if folder := c.String("home"); folder != "" {
		return filepath.Abs(folder)
	}
	own, err := gitjournal.Home()
	return filepath.Join(own, "guard"), err
}

func misuse(c *cli.Context, err error) error {
	return fmt.Errorf("%w; see oath guard %s --help", err, c.Command.Name)
}

// require stands in for a flag's Required, which would print the help on
// standard output, where an MCP client would take it for messages.
func require(c *cli.Context, flags ...string) error {
	for _, flag := range flags {
		if c.String(flag) == "" {
			return misuse(c, fmt.Errorf("--%s is missing", flag))
		}
	}
	return nil
}

func noArguments(c *cli.Context) error {
	if c.Args().Present() {
		return misuse(c, fmt.Errorf("unexpected argument %q", c.Args().First()))
	}
	return nil
}

// A duration is a flag's time, such as 90s or 2m. A bare number is seconds.
type duration time.Duration

func durationFlag(name string, preset time.Duration, usage string) cli.Flag {
	value := duration(preset)
	return &cli.GenericFlag{Name: name, Value: &value, Usage: usage}
}

func durationOf(c *cli.Context, name string) time.Duration {
	return time.Duration(*c.Generic(name).(*duration))
}

func (d *duration) String() string { return time.Duration(*d).String() }

func (d *duration) Set(text string) error {
	if _, err := strconv.ParseFloat(text, 64); err == nil {
		text += "s"
	}
	parsed, err := time.ParseDuration(text)
	*d = duration(parsed)
	return err
}

// repeated is a flag that may be given many times. Unlike a StringSliceFlag,
// it leaves commas alone.
type repeated []string

func repeatedFlag(name, usage string) cli.Flag {
	return &cli.GenericFlag{Name: name, Value: new(repeated), Usage: usage}
}

func repeatedOf(c *cli.Context, name string) []string { return *c.Generic(name).(*repeated) }

func (r *repeated) String() string { return strings.Join(*r, " ") }

func (r *repeated) Set(text string) error {
	*r = append(*r, text)
	return nil
}

func targetFlags() []cli.Flag {
	return []cli.Flag{
		&cli.StringFlag{Name: "url", Usage: "the `URL` of a server on HTTP, or a $VARIABLE that holds it, in place of a command"},
		repeatedFlag("header", "send `'Name: value'` to the --url, with each $VARIABLE filled in; may be repeated"),
		&cli.StringFlag{Name: "client-id", Usage: "sign in to the --url as the OAuth client with this `ID`, and any secret in $OATH_CLIENT_SECRET", DefaultText: "register one"},
		&cli.IntFlag{Name: "callback-port", Usage: "the `PORT` to which the browser returns from signing in", DefaultText: "any"},
	}
}

func target(c *cli.Context) (guard.Target, error) {
	t := guard.Target{Command: c.Args().Slice(), URL: c.String("url"), Header: http.Header{}}
	if variable, ok := strings.CutPrefix(t.URL, "$"); ok {
		if t.URL = os.Getenv(variable); t.URL == "" {
			return t, fmt.Errorf("--url names the variable %.40q, which is empty or not set", variable)
		}
	}
	headers := repeatedOf(c, "header")
	switch {
	case (len(t.Command) == 0) == (t.URL == ""):
		return t, errors.New("give either the server's command after --, or its --url")
	case len(headers) > 0 && t.URL == "":
		return t, errors.New("--header needs a --url")
	}
	for i, header := range headers {
		if err := addHeader(t.Header, header); err != nil {
			return t, fmt.Errorf("--header number %d %w", i+1, err) // it may hold a secret
		}
	}
	t.OAuth = oauthOf(c)
	return t, nil
}

func oauthOf(c *cli.Context) guard.OAuth {
	folder, err := homeOf(c)
	if err != nil {
		return guard.OAuth{} // with no home there is nowhere to keep a token
	}
	return guard.OAuth{
		Folder: filepath.Join(folder, "_oauth"), ClientID: c.String("client-id"), ClientSecret: os.Getenv("OATH_CLIENT_SECRET"), Port: c.Int("callback-port"),
	}
}

func addHeader(to http.Header, header string) (err error) {
	name, value, _ := strings.Cut(header, ":")
	value = strings.TrimSpace(os.Expand(value, func(variable string) string {
		if os.Getenv(variable) == "" {
			err = errors.New("has a $VARIABLE that is empty or not set; an MCP client passes on only the variables that its configuration names")
		}
		return os.Getenv(variable)
	}))
	if err == nil && (!httpguts.ValidHeaderFieldName(name) || value == "" || !httpguts.ValidHeaderFieldValue(value)) {
		err = errors.New("is not of the form 'Name: value'")
	}
	to.Add(name, value)
	return err
}

// indented returns JSON that is safe to show on a terminal.
func indented(value any) ([]byte, error) {
	text, err := json.Marshal(value, json.Deterministic(true), jsontext.WithIndent("  "))
	return []byte(plaintext.JSON(string(text)) + "\n"), err
}

func printJSON(c *cli.Context, value any) error {
	text, err := indented(value)
	if err == nil {
		_, err = c.App.Writer.Write(text)
	}
	return err
}
