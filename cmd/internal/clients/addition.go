package clients

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

// An Addition is a server to add to a client's file: a command, or else a URL.
type Addition struct {
	Name, URL, Command string
	Args               []string
	Env                map[string]string
	// Inherit names the variables that the client is to pass on from its own environment.
	Inherit []string
}

// Inherits reports whether an entry of this client can have Inherit.
func (c Client) Inherits() bool { return c.Variables || c.TOML }

// Print returns the text of a file that has only this entry.
func (c Client) Print(e Addition) (string, error) {
	for _, text := range slices.Concat([]string{e.URL, e.Command}, e.Args, slices.Collect(maps.Values(e.Env))) {
		if c.Variables && variable().MatchString(text) {
			return "", fmt.Errorf("%s would take part of %q for a variable", c.Title, text)
		}
	}
	d := &Document{client: c}
	var pairs []string
	add := func(key string, value jsontext.Value) { pairs = append(pairs, d.pair(key, value)) }
	switch {
	case c.TOML:
	case e.URL != "":
		add("type", Value("http"))
	case c.Variables:
		add("type", Value("stdio"))
	}
	if e.URL != "" {
		add("url", Value(e.URL))
	} else {
		add("command", Value(e.Command))
		add("args", Value(e.Args))
	}
	env := map[string]string{}
	maps.Copy(env, e.Env)
	if c.TOML && len(e.Inherit) > 0 {
		add("env_vars", Value(e.Inherit))
	} else {
		for _, name := range e.Inherit {
			env[name] = "${" + c.envPrefix + name + "}"
		}
	}
	if len(env) > 0 {
		add("env", Value(env))
	}
	if c.TOML {
		return fmt.Sprintf("[%s.%s]\n%s\n", c.Key, e.Name, strings.Join(pairs, "\n")), nil
	}
	return fmt.Sprintf("{\n  %q: {\n    %q: {\n      %s\n    }\n  }\n}\n", c.Key, e.Name, strings.Join(pairs, ",\n      ")), nil
}
