package principal

import (
	"cmp"
	"encoding/hex"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"unicode/utf8"
)

// A Version is the first line of an envelope, and says which lines follow.
type Version string

// The versions.
const (
	PublishV1 Version = "oath-publish/1" // has no license line
	PublishV2 Version = "oath-publish/2"
	ProposeV1 Version = "oath-propose/1"
)

// An Op is what an envelope asks for.
type Op string

// The operations.
const (
	OpPut     Op = "put"
	OpPropose Op = "propose"
)

// None is the Parent of a first binding, and the License of an envelope that states none.
const None = "-"

const maxEnvelope = 16 << 10

// An Envelope states that Author wants Name to move from Parent to Artifact. ParentRev stops it from
// being replayed: a name can return to an earlier hash, but never to an earlier revision.
type Envelope struct {
	Version   Version
	Op        Op
	Name      string
	Artifact  string // a hash in hex
	Parent    string // a hash in hex, or None
	ParentRev uint64 // how often the binding has changed
	Author    Key
	License   string // an SPDX expression, or None

	// The format puts no bound on the revision. One past 64 bits is kept here,
	// and ParentRev is then the largest uint64, which no name reaches.
	hugeRev string
}

// withDefaults fills in the fields that a caller of Sign or Check may leave empty.
func (e Envelope) withDefaults() Envelope {
	version := PublishV2
	if e.Op == OpPropose {
		version = ProposeV1
	}
	e.Version, e.Op = cmp.Or(e.Version, version), cmp.Or(e.Op, OpPut)
	e.Parent, e.License = cmp.Or(e.Parent, None), cmp.Or(e.License, None)
	return e
}

type envelopeLine struct{ key, value string }

func (e Envelope) lines() []envelopeLine {
	lines := []envelopeLine{
		{"op", string(e.Op)}, {"name", e.Name}, {"artifact", e.Artifact}, {"parent", e.Parent},
		{"parent_rev", e.revision()}, {"author", e.Author.String()}, {"license", e.License},
	}
	if e.Version == PublishV1 {
		return lines[:len(lines)-1]
	}
	return lines
}

func (e Envelope) revision() string {
	if e.ParentRev == math.MaxUint64 && e.hugeRev != "" {
		return e.hugeRev
	}
	return strconv.FormatUint(e.ParentRev, 10)
}

// Encode returns the bytes that are signed. Each envelope has exactly one encoding.
func (e Envelope) Encode() ([]byte, error) {
	if err := e.validate(); err != nil {
		return nil, fmt.Errorf("envelope: %w", err)
	}
	octets := []byte(e.Version + "\n")
	for _, line := range e.lines() {
		if line.value == "" || !utf8.ValidString(line.value) || strings.ContainsFunc(line.value, isControlByte) {
			return nil, fmt.Errorf("envelope: %s must be UTF-8 text, not empty and without control characters", line.key)
		}
		octets = append(octets, line.key+"="+line.value+"\n"...)
	}
	if len(octets) > maxEnvelope {
		return nil, errEnvelopeSize
	}
	return octets, nil
}

var errEnvelopeSize = errors.New("envelope: larger than 16 KiB")

func (e Envelope) validate() error {
	op, err := opOf(e.Version)
	switch {
	case err != nil:
		return err
	case e.Op != op:
		return fmt.Errorf("op must be %s under %s", op, e.Version)
	case !isLowerHex(e.Artifact, 64):
		return errors.New("artifact must be 64 lower-case hex digits")
	case e.Parent != None && !isLowerHex(e.Parent, 64):
		return errors.New("parent must be - or 64 lower-case hex digits")
	case (e.Parent == None) != (e.ParentRev == 0):
		return errors.New("parent_rev must be 0 exactly when parent is -")
	case e.Version == PublishV1 && cmp.Or(e.License, None) != None:
		return fmt.Errorf("%s cannot state a license", PublishV1)
	}
	return nil
}

func opOf(version Version) (Op, error) {
	switch version {
	case PublishV1, PublishV2:
		return OpPut, nil
	case ProposeV1:
		return OpPropose, nil
	}
	return "", fmt.Errorf("unknown version %.40q", version)
}

// ParseEnvelope reads exactly what Encode writes. It does not check that the
// author is a usable key: Signed.Open does.
func ParseEnvelope(octets []byte) (Envelope, error) {
	if len(octets) > maxEnvelope {
		return Envelope{}, errEnvelopeSize
	}
	e, err := splitEnvelope(string(octets))
	if err != nil {
		return Envelope{}, fmt.Errorf("envelope: %w", err)
	}
	if _, err := e.Encode(); err != nil {
		return Envelope{}, err
	}
	return e, nil
}

func splitEnvelope(text string) (Envelope, error) {
	first, rest, _ := strings.Cut(text, "\n")
	version := Version(first)
	if _, err := opOf(version); err != nil {
		return Envelope{}, err
	}
	values := map[string]string{"license": None}
	for i, want := range (Envelope{Version: version}).lines() {
		line, after, ended := strings.Cut(rest, "\n")
		value, found := strings.CutPrefix(line, want.key+"=")
		if !found || !ended {
			return Envelope{}, fmt.Errorf("line %d must start with %s= and end with a line feed", i+2, want.key)
		}
		values[want.key], rest = value, after
	}
	if rest != "" {
		return Envelope{}, errors.New("text follows the last line")
	}
	e := Envelope{
		Version: version, Op: Op(values["op"]), Name: values["name"],
		Artifact: values["artifact"], Parent: values["parent"], License: values["license"],
	}
	author := values["author"]
	if !isLowerHex(author, 2*len(e.Author)) {
		return Envelope{}, errors.New("author must be 64 lower-case hex digits")
	}
	if _, err := hex.Decode(e.Author[:], []byte(author)); err != nil {
		return Envelope{}, err
	}
	err := e.setRevision(values["parent_rev"])
	return e, err
}

func (e *Envelope) setRevision(digits string) (err error) {
	if digits == "" || strings.Trim(digits, "0123456789") != "" || digits[0] == '0' && digits != "0" {
		return errors.New("parent_rev must be a decimal number with no sign or leading zero")
	}
	if e.ParentRev, err = strconv.ParseUint(digits, 10, 64); err != nil {
		e.ParentRev, e.hugeRev = math.MaxUint64, digits
	}
	return nil
}

func isLowerHex(text string, digits int) bool {
	return len(text) == digits && strings.Trim(text, "0123456789abcdef") == ""
}

func isControlByte(r rune) bool { return r < ' ' || r == 0x7F }
