package syntax

import (
	"strings"
)

// These functions edit a Definition's Text, and so keep the shorthand and the aliases that its author
// chose. They do not check what the result means. The caller must elaborate it, and use the Printer if
// the hash is wrong.

// Respell returns text with NAME#HASH in place of each of p.Uses whose name means something else in p.Scope.
func (p Printer) Respell(text string) (_ string, err error) {
	defer catch(&err)
	v, moved := p.view(), map[string]string{}
	for _, b := range p.Uses {
		if now := v.lookup(b.Name); now == nil || now.id != b.ID() || isDerived(b.Name) {
			moved[b.Name] = v.spell(b.Label().Name, b.ID())
		}
	}
	var out strings.Builder
	for token := range Tokens(text) {
		if typ, ctor, ok := splitQualified(token.Text); ok && token.Kind == Name && moved[typ] != "" {
			token.Text = moved[typ] + "." + ctor
		} else if moved[token.Text] != "" {
			token.Text = moved[token.Text]
		}
		out.WriteString(token.Text)
	}
	return out.String(), nil
}

// lastDefn returns the tree of the defn in a Text.
func lastDefn(text string) (defn *node, ok bool) {
	s, err := Read("", text)
	if err != nil || len(s.rest) == 0 {
		return nil, false
	}
	last := s.rest[len(s.rest)-1]
	defn = s.parse(last)
	return defn, last.keyword == "defn" && len(defn.Kids) >= defnHeader
}

// WithoutBody returns the Text of a function as a spec.
func WithoutBody(text string) string {
	defn, ok := lastDefn(text)
	if !ok || len(defn.Kids) == defnHeader {
		return text
	}
	body := defn.Kids[bodyIndex(defn)]
	return text[:body.Pos] + text[body.End:]
}

// WithoutSpec returns the Text of a function without its contracts and properties.
func WithoutSpec(text string) string {
	defn, ok := lastDefn(text)
	if !ok || len(defn.Kids) == defnHeader {
		return text
	}
	body := defn.Kids[bodyIndex(defn)]
	return text[:defn.Kids[defnHeader-1].End] + " " + text[body.Pos:body.End] + ")"
}

// Join returns a defn that has no properties with the clauses of a spec: the contracts
// that open the spec go before the body, and the rest after it.
func Join(defn, spec string) string {
	code, isCode := lastDefn(defn)
	claims, isSpec := lastDefn(spec)
	if !isCode || !isSpec {
		return defn
	}
	opening := defnHeader
	for opening < len(claims.Kids) && isContract(claims.Kids[opening]) {
		opening++
	}
	header, from, to := code.Kids[defnHeader-1].End, claims.Kids[defnHeader-1].End, claims.Kids[opening-1].End
	return defn[:header] + spec[from:to] + defn[header:code.End-1] + spec[to:claims.End]
}

// WithoutComments returns text laid out afresh, with no comment.
func WithoutComments(text string) (string, error) {
	var out strings.Builder
	for token := range Tokens(text) {
		if token.Kind != Comment {
			out.WriteString(token.Text)
		}
	}
	return Format("", out.String())
}
