package approval

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"testing"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"pgregory.net/rapid"

	"oath/gitjournal"
	"oath/guard/internal/rules"
	"oath/guard/record"
)

// A call names all that a yes is bound to.
type call struct {
	environment  int
	tool, folder string
}

// A model plays two guards and a person on one real record, and keeps its own
// account of what the person has said.
type model struct {
	*rapid.T
	holders []*Holder
	person  Person
	asked   map[string]call // by id
	yeses   map[call]int    // that are unused
	stands  map[call]bool   // with no folder, for all
}

func (m *model) must(err error) {
	if err != nil {
		m.Fatal(err)
	}
}

func (m *model) submit(t *rapid.T) {
	c := call{rapid.IntRange(0, 1).Draw(t, "environment"), rapid.SampledFrom([]string{"edit", "move", "drop"}).Draw(t, "tool"), rapid.SampledFrom([]string{"a", "b", "ruled"}).Draw(t, "folder")}
	verdict, err := m.holders[c.environment].Submit(t.Context(), Request{Tool: c.tool, Arguments: fmt.Appendf(nil, `{"path":"/oath-test/%s/x"}`, c.folder), Input: jsontext.Value("{}")})
	m.must(err)
	covered := m.yeses[c] > 0 || m.stands[c] || m.stands[call{c.environment, c.tool, ""}] || c.tool == "edit" && c.folder == "ruled"
	if runs := verdict.Action == Run; runs != (covered && c.tool != "drop") {
		t.Fatalf("%v runs: %v", c, runs)
	} else if runs {
		m.yeses[c] = 0
		m.must(m.holders[c.environment].Record(verdict.Call, Report{Kind: record.Executed}))
	}
	m.asked[verdict.Call.ID] = c
}

func (m *model) look(t *rapid.T) Overview {
	view, err := m.person.Queues.Look(t.Context(), Position{})
	m.must(err)
	return view
}

func (m *model) answer(t *rapid.T) {
	waiting := m.look(t).Waiting
	if len(waiting) == 0 {
		return
	}
	shown := waiting[rapid.IntRange(0, len(waiting)-1).Draw(t, "question")].Call
	file, err := m.person.Queues.Card(t.Context(), Ref{"db", shown.ID})
	m.must(errors.Join(err, m.person.Show(t.Context(), shown)))
	c, request := m.asked[shown.ID], &GrantRequest{Until: time.Now().Add(time.Hour)}
	switch rapid.SampledFrom([]string{"no", "yes", "tool", "folder", "lapsed"}).Draw(t, "answer") {
	case "no":
		m.must(m.person.Refuse(t.Context(), shown, ""))
		return
	case "yes":
		request = nil
	case "tool":
		m.stands[call{c.environment, c.tool, ""}] = true
	case "folder":
		request.Scope.Folder, m.stands[c] = "/oath-test/"+c.folder, true
	case "lapsed":
		request.Until = time.Now()
	}
	_, err = m.person.Confirm(t.Context(), shown, file, request)
	m.must(err)
	m.yeses[c]++
}

func (m *model) refuseOpen(t *rapid.T) {
	for _, s := range m.look(t).Grants {
		m.must(m.person.Withdraw(t.Context(), s.Grant))
	}
	clear(m.stands)
}

func TestNoCallRunsWithoutAYesARuleOrAStandingYes(t *testing.T) {
	policy := rules.Policy{Rules: []rules.Rule{
		{Tool: "edit", When: map[string]jsontext.Value{"path": jsontext.Value(`{"under":"/oath-test/ruled"}`)}, Then: rules.Allow},
		{Tool: "dr*", Then: rules.Deny},
	}}
	if os.Getenv("OATH_SOAK") == "" { // each step waits for the disk
		if err := flag.Set("rapid.checks", "4"); err != nil {
			t.Fatal(err)
		}
	}
	rapid.Check(t, func(r *rapid.T) {
		dir := t.TempDir()
		m := &model{T: r, asked: map[string]call{}, yeses: map[call]int{}, stands: map[call]bool{}}
		q, err := New(dir, "db")
		m.must(err)
		home, err := OpenHome(dir, "")
		m.must(err)
		m.person = Person{Queues: home}
		for environment := range byte(2) {
			h, err := NewHolder(q, Config{Policy: policy, Command: []byte{environment}, Expiry: time.Hour})
			m.must(err)
			m.holders = append(m.holders, h)
		}
		for range 80 {
			rapid.SampledFrom([]func(*rapid.T){m.submit, m.submit, m.answer, m.submit, m.submit, m.answer, m.refuseOpen}).Draw(r, "step")(r)
		}
		report, err := record.Verify(r.Context(), q.journal, gitjournal.VerifyOptions{})
		m.must(errors.Join(err, m.holders[0].Close(), m.holders[1].Close(), home.Close(), q.Close()))
		if len(report.Findings) > 0 {
			r.Fatal(report.Findings)
		}
	})
}
