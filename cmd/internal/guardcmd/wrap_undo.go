package guardcmd

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"oath/cmd/internal/clients"
)

// restoreEntry has the client reach a server by itself again.
func (w *wrapping) restoreEntry(r *rewrite, s clients.Server) error {
	if !isGuarded(s) {
		return nil
	}
	dashes, former := slices.Index(s.Args, "--"), r.note.Entries[placeOf(s)]
	if dashes >= 0 && dashes+1 < len(s.Args) {
		err := r.DropArgs(s, dashes+2)
		if err == nil && dashes+2 == len(s.Args) && former["args"] == nil {
			err = r.Remove(s, "args")
		}
		if err != nil {
			return err
		}
		return r.Set(s, "command", clients.Value(s.Args[dashes+1]))
	}
	if former["url"] == nil {
		w.say("%s stays guarded (%s): %s has no note of its former entry.", s.Name, r.file, w.home)
		return nil
	}
	entry, err := directEntry(r.client, s, former)
	if err != nil {
		w.say("%s stays guarded (%s): %v.", s.Name, r.file, err)
		return nil
	}
	return setHosted(r, s, entry)
}

// directEntry returns a hosted server's former entry with the address and the
// headers that its guard has now, since a token may have been replaced meanwhile.
func directEntry(client clients.Client, s clients.Server, former map[string]jsontext.Value) (map[string]jsontext.Value, error) {
	entry, unused := maps.Clone(former), maps.Clone(s.Env)
	take := func(text string) (string, bool) {
		variable, named := strings.CutPrefix(text, "$")
		if !named || s.Env[variable] == nil {
			return text, !strings.Contains(text, "$")
		}
		delete(unused, variable)
		err := json.Unmarshal(s.Env[variable], &text)
		return text, err == nil
	}
	headersKey := "headers"
	if client.TOML {
		headersKey = "http_headers"
	}
	headers, variables := map[string]string{}, map[string]string{}
	delete(entry, "bearer_token_env_var")
	for pair := range slices.Chunk(s.Args[2:], 2) {
		flag, value := pair[0], pair[len(pair)-1]
		name, text, _ := strings.Cut(value, ":")
		text = strings.TrimSpace(text)
		switch {
		case slices.Contains(plainFlags, flag), flag == "--notify":
		case flag == "--url":
			url, _ := take(value)
			entry["url"] = clients.Value(url)
		case flag == "--header":
			if literal, ok := take(text); ok {
				headers[name] = literal
			} else if variable, ok := strings.CutPrefix(text, "Bearer $"); ok && client.TOML && name == "Authorization" {
				entry["bearer_token_env_var"] = clients.Value(variable)
			} else if variable, ok := strings.CutPrefix(text, "$"); ok && client.TOML {
				variables[name] = variable
			} else {
				return nil, fmt.Errorf("the header %.40q has a variable that only the guard fills in", name)
			}
		default:
			flag, _, _ = strings.Cut(flag, "=")
			return nil, fmt.Errorf("its %.40q would be lost; take that out, or write the entry by hand", flag)
		}
	}
	if len(unused) > 0 {
		return nil, fmt.Errorf("its variable %.40q would be lost; take that out, or write the entry by hand", slices.Min(slices.Collect(maps.Keys(unused))))
	}
	return entry, errors.Join(setTable(entry, headersKey, headers), setTable(entry, "env_http_headers", variables))
}

// setTable gives a key of entry a table of texts, unless it holds those already. Empty texts stay.
func setTable(entry map[string]jsontext.Value, key string, table map[string]string) error {
	var former map[string]string
	if entry[key] != nil {
		if err := json.Unmarshal(entry[key], &former); err != nil {
			return err
		}
	}
	for name, text := range former {
		if _, set := table[name]; !set && text == "" {
			table[name] = ""
		}
	}
	if !maps.Equal(former, table) {
		entry[key] = clients.Value(table)
	}
	return nil
}
