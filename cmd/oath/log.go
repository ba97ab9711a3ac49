package main

import (
	"cmp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/urfave/cli/v2"

	"oath/cmd/internal/ops"
	"oath/policy/plaintext"
	"oath/store"
)

func printLog(c *cli.Context) error {
	in := ops.LogInput{Name: c.Args().First(), Status: c.String("status"), Author: c.String("author"), Limit: cmp.Or(c.Int("limit"), unlimited)}
	return withBackend(c, refuse, func(b ops.Backend) error {
		if in.Name == "" && in.Limit == unlimited {
			return streamLog(c, b, in)
		}
		var pages [][]store.Event
		for more := true; more; more = in.Cursor != "" && in.Limit > 0 {
			page, err := ops.Log.Call(c.Context, b, in)
			if err != nil {
				return err
			}
			pages, in.Cursor, in.Limit = append(pages, page.Items), page.Next, in.Limit-len(page.Items)
		}
		slices.Reverse(pages)
		return conclude(c, ops.Log, ops.History{Items: slices.Concat(pages...)}, nil)
	})
}

// streamLog prints the whole journal, each page as it arrives. The JSON of the pages
// makes one array, which a failure leaves unclosed so that it cannot pass for the whole.
func streamLog(c *cli.Context, b ops.Backend, in ops.LogInput) error {
	printed := false
	for in.Cursor = ops.FromStart; in.Cursor != ""; {
		page, err := ops.Log.Call(c.Context, b, in)
		if err = cmp.Or(err, c.Err()); err != nil {
			return err
		}
		if in.Cursor = page.Next; len(page.Items) == 0 {
			continue
		}
		if c.Bool("json") {
			err = showElements(page.Items, printed)
		} else {
			err = show(colour(ops.Log.Text(ops.History{Items: page.Items})))
		}
		if printed = true; err != nil {
			return err
		}
	}
	switch {
	case !printed:
		return conclude(c, ops.Log, ops.History{}, nil)
	case c.Bool("json"):
		return show("\n]\n")
	}
	return nil
}

// showElements starts a JSON array, or goes on with one, and does not close it.
func showElements(events []store.Event, started bool) error {
	encoded, err := ops.Encode(events, jsontext.WithIndent("  "))
	if err != nil {
		return err
	}
	if started {
		encoded[0] = ','
	}
	return show(strings.TrimSuffix(plaintext.JSON(string(encoded)), "\n]"))
}
