package window

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"oath/guard/internal/approval"
	"oath/guard/internal/card"
	"oath/guard/internal/jsonrpc"
	"oath/guard/internal/rules"
	"oath/guard/record"
)

// Help lists what can be typed.
const Help = `   CODE             lets the call run, once
   CODE 15          also allows this tool for 15 minutes, with any arguments
   CODE 15 here     the same, but only under the folder of this call's paths
   CODE 15 FOLDER   the same, but only under that folder
   n [REASON]       refuses the call; the agent reads the reason
   s                skips to the next call
   r                reveals its masked secrets
   ?                shows it again, through the pager if it is long
   l                lists each yes that stands
   w [ID]           withdraws that one, or all`

// offer returns the hint on how to give a grant with this yes, or "" if none can be given.
func (q *question) offer() string {
	if !approval.MayGrant(q.call, q.card) {
		return ""
	}
	if scope, err := q.scope(rules.Here); err == nil {
		return fmt.Sprintf(`(add "15 here" to the code to allow this tool for 15 minutes %s)`, where(scope))
	}
	return `(add "15" to the code to allow this tool for 15 minutes, with any arguments)`
}

// scope returns the scope of a grant under folder. It is shown and recorded, so it must hold no declared secret.
func (q *question) scope(folder string) (rules.Scope, error) {
	scope, err := rules.ScopeOf(jsonrpc.Members(q.card.Arguments), folder, q.card.Links)
	if err != nil {
		return scope, err
	}
	if open, err := rules.ScopeOf(jsonrpc.Members(q.card.Recorded()), folder, q.card.Links); err != nil || !reflect.DeepEqual(open, scope) {
		return rules.Scope{}, errors.New("a yes under a folder would have to record this call's secret")
	}
	return scope, nil
}

// parseGrant reads the minutes and the folder that follow a code. It returns nil if nothing does.
func (q *question) parseGrant(typed string) (*approval.GrantRequest, error) {
	if typed == "" {
		return nil, nil
	}
	number, folder := cutWord(typed)
	minutes, err := strconv.Atoi(strings.TrimSuffix(number, "M"))
	if most := int(approval.MaxGrantTime.Minutes()); err != nil || minutes < 1 || minutes > most {
		return nil, fmt.Errorf("only a number of minutes, from 1 to %d, and then a folder may follow the code", most)
	}
	if !approval.MayGrant(q.call, q.card) {
		return nil, errors.New("a call like this needs a yes of its own, so type the code alone")
	}
	grant := &approval.GrantRequest{Until: time.Now().Add(time.Duration(minutes) * time.Minute)}
	if folder == "~" || strings.HasPrefix(folder, "~/") {
		home, err := os.UserHomeDir()
		if err != nil {
			return nil, err
		}
		folder = home + folder[1:]
	}
	if folder != "" {
		grant.Scope, err = q.scope(folder)
	}
	return grant, err
}

func describe(subject record.Subject, scope rules.Scope, until time.Time) string {
	return fmt.Sprintf("%s %s until %s", card.Title(subject.Server, subject.Tool), where(scope), until.Local().Format(time.TimeOnly))
}

func where(scope rules.Scope) string {
	if scope.Folder == "" {
		return "with any arguments"
	}
	text, joint := "under "+card.Text(scope.Folder), " with the same "
	for _, key := range slices.Sorted(maps.Keys(scope.Same)) {
		text, joint = text+joint+card.Text(key), " and "
	}
	return text
}

// idOf names a grant among those of all servers.
func idOf(g record.Grant) string { return g.Server + "/" + g.ID() }

// runCommand acts on h, l or w, which concern no single call, and reports whether the line was one of them.
func (w *window) runCommand(ctx context.Context, line string) bool {
	word, id := cutWord(line)
	switch word {
	case "H", "HELP":
		w.say("%s", Help)
	case "L":
		w.printError(w.refresh(ctx))
		if len(w.view.Grants) == 0 {
			w.say("No yes stands.")
		}
		w.listGrants()
	case "W":
		w.printError(w.refresh(ctx))
		w.withdraw(ctx, id)
	default:
		return false
	}
	return true
}

func (w *window) listGrants() {
	for _, s := range w.view.Grants {
		w.sayLine(fmt.Sprintf("(%s) %s, from %s.", idOf(s.Grant), describe(s.Grant.Subject, s.Scope, s.Grant.Expires), s.Grant.Person))
	}
}

func (w *window) withdraw(ctx context.Context, id string) {
	all := id == "" || id == "all"
	named := slices.DeleteFunc(slices.Clone(w.view.Grants), func(s approval.ScopedGrant) bool {
		return !all && id != idOf(s.Grant) && id != s.Grant.ID()
	})
	if !all && len(named) > 1 {
		w.sayLine(fmt.Sprintf("! Nothing is withdrawn, because %d servers have an %s. Name one, as in: w %s", len(named), id, idOf(named[0].Grant)))
		return
	}
	for _, s := range named {
		if err := w.person.Withdraw(ctx, s.Grant); err != nil {
			w.sayLine(fmt.Sprintf("! %s still stands: %v", idOf(s.Grant), err))
		} else {
			w.sayLine(fmt.Sprintf("Withdrawn and recorded (%s).", idOf(s.Grant)))
		}
	}
	if len(named) == 0 {
		w.say("No such yes stands. l lists those that do.")
	}
}
