package card

import (
	"bytes"
	"iter"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"oath/guard/internal/jsonrpc"
)

// masked stands for a secret.
const masked = "<secret>"

func (c Card) declared(key string) bool {
	return slices.ContainsFunc(c.Secrets, func(secret string) bool { return strings.EqualFold(secret, key) })
}

// Revealed returns the card with nothing masked.
func (c Card) Revealed() Card {
	c.Secrets = nil
	return c
}

// Masks reports whether the card's lines leave out a secret.
func (c Card) Masks() bool {
	return !bytes.Equal(mask(c.Arguments, c.declared, masked), c.Arguments) || !bytes.Equal(mask(c.Input, c.declared, masked), c.Input)
}

// Recorded returns the arguments as the record encrypts them, without the declared secrets.
func (c Card) Recorded() jsontext.Value {
	if len(c.Secrets) == 0 {
		return c.Arguments
	}
	return mask(c.Arguments, c.declared, string(jsonrpc.Quote(masked)))
}

// HasMask reports whether a secret has been taken out of a value from Recorded.
func HasMask(recorded jsontext.Value) bool { return bytes.Contains(recorded, jsonrpc.Quote(masked)) }

// mask replaces the value of each secret key in v, at any depth.
func mask(v jsontext.Value, secret func(key string) bool, standIn string) (rest jsontext.Value) {
	var copied int64
	for d, token := range tokens(v) {
		if token.Kind() != '"' || !atKey(d) || !secret(token.String()) {
			continue
		}
		rest = append(append(append(rest, v[copied:d.InputOffset()]...), ':'), standIn...)
		if d.SkipValue() != nil {
			return rest
		}
		copied = d.InputOffset()
	}
	return append(rest, v[copied:]...)
}

// Depth returns how deeply v nests.
func Depth(v jsontext.Value) int {
	depth := 0
	for d := range tokens(v) {
		depth = max(depth, d.StackDepth())
	}
	return depth
}

// tokens walks a value that has been parsed before.
func tokens(v jsontext.Value) iter.Seq2[*jsontext.Decoder, jsontext.Token] {
	return func(yield func(*jsontext.Decoder, jsontext.Token) bool) {
		d := jsontext.NewDecoder(bytes.NewBuffer(v))
		for {
			if token, err := d.ReadToken(); err != nil || !yield(d, token) {
				return
			}
		}
	}
}

// atKey reports whether the string just read was an object's key.
func atKey(d *jsontext.Decoder) bool {
	kind, read := d.StackIndex(d.StackDepth())
	return kind == '{' && read%2 == 1
}
