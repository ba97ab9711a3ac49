package approval

import (
	"fmt"
	"os"

	"github.com/go-json-experiment/json"

	"oath/guard/internal/card"
	"oath/guard/record"
)

// A pendingCard is the file by which a call reaches a window.
type pendingCard struct {
	card.Card
	State string `json:"state,omitzero"` // the requestState of a retry, which means nothing to a person
}

// digests are the parts of a call's record that follow from its card.
type digests struct{ arguments, input, card record.Digest }

// card returns a card's digests before they are salted. The third covers everything that the
// card's lines are made from.
func (key digester) card(c pendingCard) digests {
	d := digests{arguments: key.of("arguments", []byte(c.Tool), c.Arguments), input: key.of("input", []byte(c.State), c.Input)}
	d.card = key.of("words", d.arguments[:], d.input[:], fmt.Appendf(nil, "%q %q %q %q %q %q", c.Server, c.Client, c.Folder, c.Secrets, c.Changed, c.Links))
	return d
}

// forCall salts a card's digests for one call. rule is the number of the rule that asks about it, or 0.
func (key digester) forCall(d digests, salt string, rule int) digests {
	return digests{key.toggleSalt(salt, d.arguments), key.salted(salt, d.input), key.salted(fmt.Sprint(salt, " ", rule), d.card)}
}

func digestsOf(c *record.Call) digests { return digests{c.Arguments, c.Input, c.Words} }

func cardName(id string) string { return id + ".json" }

func (q *Queue) writeCard(id string, pending pendingCard) error {
	data, err := json.Marshal(pending)
	if err != nil {
		return err
	}
	return q.writeFile(pendingDir, cardName(id), data, os.Rename)
}

// A CardFile is a pending card as it was read, with the key that ties it to the
// record. A window checks it for itself, and so need not trust another machine.
type CardFile struct {
	Path      string
	Data, Key []byte
}

func (q *Queue) cardFile(id string) (CardFile, error) {
	keys, err := q.keys()
	if err != nil {
		return CardFile{}, err
	}
	path := q.path(pendingDir, cardName(id))
	data, err := os.ReadFile(path)
	return CardFile{path, data, keys.digester}, err
}

// Check returns the card if it is the one that a yes to c is bound to.
func (f CardFile) Check(c *record.Call) (card.Card, error) {
	var pending pendingCard
	key := digester(f.Key)
	if json.Unmarshal(f.Data, &pending) != nil || pending.Server != c.Server || pending.Tool != c.Tool ||
		key.forCall(key.card(pending), c.Salt, pending.Rule) != digestsOf(c) {
		return card.Card{}, fmt.Errorf("%s is not the call that the record names", f.Path)
	}
	return pending.Card, nil
}

func (q *Queue) card(c *record.Call) (card.Card, error) {
	file, err := q.cardFile(c.ID)
	if err != nil {
		return card.Card{}, err
	}
	return file.Check(c)
}
