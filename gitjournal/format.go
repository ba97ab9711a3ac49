package gitjournal

import (
	"bytes"
	"crypto/ed25519"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"math/bits"
	"slices"
	"strconv"
	"strings"
	"time"

	"oath/gitjournal/internal/gitdb"
)

// LatestFormat is the highest Entry.Format that this program reads.
const LatestFormat = 2

const (
	trailerPrefix = "Oath-"
	defaultAuthor = "oath"
	emailDomain   = "@oath.invalid"
	storeIDSize   = 16

	// signingContext precedes the digest that a store key signs.
	signingContext = "oath-journal/1\n"

	maxMessageSize = 16 << 20
	maxWordSize    = 200

	// Room for most commits and their fields, and for what a commit adds to its statement and git signature.
	usualCommitSize = 2560
	usualFields     = 8
	commitOverhead  = 320
)

// The journal's own trailers, in order. A draft's fields stand after Ref.
const (
	trailerFormat    = "Format"
	trailerStore     = "Store"
	trailerSeq       = "Seq"
	trailerKind      = "Kind"
	trailerRef       = "Ref"
	trailerWrites    = "Writes"
	trailerSkip      = "Skip"
	trailerChain     = "Chain"
	trailerWriteID   = "Write-Id"
	trailerKey       = "Store-Key"
	trailerSignature = "Store-Signature"
)

var reservedTrailers = []string{
	trailerFormat, trailerStore, trailerSeq, trailerKind, trailerRef,
	trailerWrites, trailerSkip, trailerChain, trailerWriteID, trailerKey, trailerSignature,
}

// A commit is an entry with all that its git commit holds besides.
type commit struct {
	Entry
	tree, parent gitdb.ID
	skip         gitdb.ID // the commit of entry skipTarget(Seq)
	writes       Digest
	// writeID is random in an entry written through an origin, and otherwise zero.
	// Without it, two writers could make the same commit and both think it theirs.
	writeID [8]byte
	// committer is the committer's address from format 2 on, or "" for the store's own.
	committer string

	signature    [ed25519.SignatureSize]byte // of the statement's digest
	gitSignature []byte                      // of the commit, armored
}

func (c *commit) id() gitdb.ID { return gitdb.ID(c.Commit) }

func (c *commit) email() string { return c.Store + emailDomain }

// setCommitter keeps one spelling for the store's own address.
func (c *commit) setCommitter(address string) {
	if c.committer = address; c.Format < 2 || address == c.email() {
		c.committer = ""
	}
}

func checkAddress(address string) error {
	local, domain, _ := strings.Cut(address, "@")
	allowed := func(r rune) bool { return isAlphanumeric(r) || strings.ContainsRune(".-_+[]", r) }
	if !spelled(local, allowed) || !spelled(domain, allowed) {
		return fmt.Errorf("the committer's address %.80q is not two runs of letters, digits and .-_+[] around an @", address)
	}
	return nil
}

// skipTarget is the entry that entry seq points back to besides its parent:
// seq less the smallest term of its greedy sum of numbers 2^k-1. Following
// these skew-binary jumps reaches any ancestor in O(log seq) steps.
func skipTarget(seq uint64) uint64 {
	var term uint64
	for rest := seq; rest > 0; rest -= term {
		if term = 1<<bits.Len64(rest) - 1; term > rest {
			term >>= 1
		}
	}
	return seq - term
}

// writesDigest hashes what an entry changes. The files are sorted by path.
func writesDigest(changes []File) Digest {
	var list []byte
	for _, file := range changes {
		if file.Data == nil {
			list = append(list, '-')
		} else {
			sum := sha256.Sum256(file.Data)
			list = hex.AppendEncode(list, sum[:])
		}
		list = append(append(append(list, ' '), file.Path...), '\n')
	}
	return sha256.Sum256(list)
}

// appendStatement appends the text that the entry's digest covers: the commit
// less its tree, its parent and its two signatures.
func (c *commit) appendStatement(text []byte) []byte {
	text = c.appendIdentity(appendAuthor(append(text, "author "...), c.Author), "")
	text = c.appendIdentity(append(text, "committer "+defaultAuthor...), c.committer)
	text = append(appendSubject(append(text, '\n'), c.Subject), "\n\n"...)
	if c.Body != "" {
		text = append(appendBody(text, c.Body), '\n')
	}
	text = appendTrailer(text, trailerFormat, strconv.Itoa(c.Format))
	text = appendTrailer(text, trailerStore, c.Store)
	text = appendTrailer(text, trailerSeq, strconv.FormatUint(c.Seq, 10))
	text = appendTrailer(text, trailerKind, c.Kind)
	if c.Ref != "" {
		text = appendTrailer(text, trailerRef, c.Ref)
	}
	for _, field := range c.Fields {
		text = appendTrailer(text, field.Key, field.Value)
	}
	text = appendHexTrailer(text, trailerWrites, c.writes[:])
	if c.Seq > 0 {
		text = appendHexTrailer(text, trailerSkip, c.skip[:])
		text = appendHexTrailer(text, trailerChain, c.Prev[:])
	}
	if c.writeID != [8]byte{} {
		text = appendHexTrailer(text, trailerWriteID, c.writeID[:])
	}
	return appendHexTrailer(text, trailerKey, c.Key)
}

func (c *commit) appendIdentity(to []byte, address string) []byte {
	if to = append(to, " <"...); address == "" {
		to = append(append(to, c.Store...), emailDomain...)
	}
	to = append(append(to, address...), "> "...)
	return append(strconv.AppendInt(to, c.Time.Unix(), 10), " +0000\n"...)
}

func appendTrailerKey(to []byte, key string) []byte {
	return append(append(append(to, trailerPrefix...), key...), ": "...)
}

func appendTrailer(to []byte, key, value string) []byte {
	return append(appendValue(appendTrailerKey(to, key), value), '\n')
}

func appendHexTrailer(to []byte, key string, value []byte) []byte {
	return append(hex.AppendEncode(appendTrailerKey(to, key), value), '\n')
}

// appendCommit appends the git commit around a statement. Without a
// gitSignature it is what that signature signs.
func (c *commit) appendCommit(text, statement, gitSignature []byte) []byte {
	text = slices.Grow(text, len(statement)+len(gitSignature)+commitOverhead)
	text = append(hex.AppendEncode(append(text, "tree "...), c.tree[:]), '\n')
	if c.Seq > 0 {
		text = append(hex.AppendEncode(append(text, "parent "...), c.parent[:]), '\n')
	}
	headers := bytes.Index(statement, []byte("\n\n")) + 1
	text = append(text, statement[:headers]...)
	if gitSignature != nil {
		text = append(text, "gpgsig"...)
		for line := range bytes.Lines(gitSignature) {
			text = append(append(text, ' '), line...)
		}
	}
	text = append(text, statement[headers:]...)
	return appendHexTrailer(text, trailerSignature, c.signature[:])
}

// parseCommit reads an entry. It accepts only the bytes that encoding the entry
// gives, so nothing can hide in a commit. It checks no signature.
func parseCommit(id gitdb.ID, data []byte) (*commit, error) {
	c := &commit{Entry: Entry{Commit: CommitID(id)}}
	c.tree, c.parent = gitdb.CommitLinks(data)
	headers, message, _ := strings.Cut(string(data), "\n\n")
	if err := c.parseMessage(message); err != nil {
		return nil, err
	}
	if err := c.parseHeaders(headers); err != nil {
		return nil, err
	}
	if err := c.checkWords(); err != nil {
		return nil, err
	}
	if c.tree.IsZero() || c.Seq > 0 && c.parent.IsZero() {
		return nil, errors.New("the commit lacks its tree or its parent")
	}
	statement := c.appendStatement(make([]byte, 0, usualCommitSize))
	if canonical := c.appendCommit(make([]byte, 0, usualCommitSize), statement, c.gitSignature); !bytes.Equal(canonical, data) {
		return nil, fmt.Errorf("line %d of the commit is not as the format requires", firstDifferentLine(canonical, data))
	}
	c.Digest = sha256.Sum256(statement)
	return c, nil
}

func firstDifferentLine(a, b []byte) int {
	same := 0
	for same < min(len(a), len(b)) && a[same] == b[same] {
		same++
	}
	return 1 + bytes.Count(a[:same], []byte("\n"))
}

func (c *commit) parseHeaders(headers string) (err error) {
	_, author, _ := strings.Cut(headers, "\nauthor ")
	name, rest, _ := strings.Cut(author, " <")
	_, rest, _ = strings.Cut(rest, "> ")
	digits, _, _ := strings.Cut(rest, " ")
	seconds, err := strconv.ParseUint(digits, 10, 36)
	if err != nil || name == "" {
		return errors.New("the commit's author line is malformed")
	}
	c.Time = time.Unix(int64(seconds), 0).UTC()
	_, committer, _ := strings.Cut(rest, "\ncommitter "+defaultAuthor+" <")
	committer, _, _ = strings.Cut(committer, ">")
	if c.setCommitter(committer); c.committer != "" {
		if err := checkAddress(c.committer); err != nil {
			return err
		}
	}
	_, armor, signed := strings.Cut(headers, "\ngpgsig ")
	if !signed {
		return errors.New("the commit has no git signature")
	}
	c.gitSignature = make([]byte, 0, len(armor)+1)
	for line := range strings.SplitSeq(armor, "\n ") {
		c.gitSignature = append(append(c.gitSignature, line...), '\n')
	}
	c.Author, err = unescape(name)
	return err
}

func (c *commit) parseMessage(message string) (err error) {
	split := strings.Index(message, "\n\n"+trailerPrefix+trailerFormat+": ")
	if split < 0 {
		return errors.New("the commit is not a journal entry: its trailers do not start with " + trailerPrefix + trailerFormat)
	}
	for line := range strings.Lines(message[split+2:]) {
		key, value, _ := strings.Cut(strings.TrimSuffix(line, "\n"), ": ")
		if err := c.parseTrailer(strings.TrimPrefix(key, trailerPrefix), value); err != nil {
			return fmt.Errorf("trailer %.60q: %w", key, err)
		}
	}
	if c.Store == "" || c.Key == nil {
		return errors.New("the commit lacks its store id or key")
	}
	subject, body, _ := strings.Cut(message[:split], "\n\n")
	if c.Subject, err = unescape(subject); err != nil {
		return err
	}
	c.Body, err = unescapeBody(body)
	return err
}

func (c *commit) parseTrailer(key, value string) (err error) {
	switch key {
	case trailerFormat:
		if c.Format, err = strconv.Atoi(value); err != nil || c.Format < 1 || c.Format > LatestFormat {
			return fmt.Errorf("format %.20q needs a newer oath: this one reads formats 1 to %d", value, LatestFormat)
		}
	case trailerStore:
		var id [storeIDSize]byte
		err = decodeHex(id[:], value)
		c.Store = strings.ToLower(value)
	case trailerSeq:
		c.Seq, err = strconv.ParseUint(value, 10, 63)
	case trailerKind:
		c.Kind = value
	case trailerRef:
		c.Ref = value
	case trailerWrites:
		return decodeHex(c.writes[:], value)
	case trailerSkip:
		return decodeHex(c.skip[:], value)
	case trailerChain:
		return decodeHex(c.Prev[:], value)
	case trailerWriteID:
		return decodeHex(c.writeID[:], value)
	case trailerKey:
		c.Key = make(ed25519.PublicKey, ed25519.PublicKeySize)
		return decodeHex(c.Key, value)
	case trailerSignature:
		return decodeHex(c.signature[:], value)
	default:
		value, err = unescape(value)
		if c.Fields == nil {
			c.Fields = make([]Field, 0, usualFields)
		}
		c.Fields = append(c.Fields, Field{key, value})
	}
	return err
}

// checkWords checks the parts of an entry that are not escaped.
func (e *Entry) checkWords() error {
	if !isWord(e.Kind) {
		return fmt.Errorf("kind %.60q is not made of lower-case letters, digits, - and _", e.Kind)
	}
	if e.Subject == "" {
		return errors.New("the subject is empty")
	}
	if group, name, _ := strings.Cut(e.Ref, "/"); e.Ref != "" && (!isWord(group) || !isWord(name)) {
		return fmt.Errorf("ref %.60q is not two words of lower-case letters, digits, - and _ around a /", e.Ref)
	}
	for _, field := range e.Fields {
		if !spelled(field.Key, func(r rune) bool { return isAlphanumeric(r) || r == '-' }) {
			return fmt.Errorf("field key %.60q is not made of letters, digits and -", field.Key)
		}
		if slices.ContainsFunc(reservedTrailers, func(key string) bool { return len(key) == len(field.Key) && strings.EqualFold(key, field.Key) }) {
			return fmt.Errorf("field key %q belongs to the journal itself", field.Key)
		}
	}
	return nil
}

func isWord(text string) bool {
	return spelled(text, func(r rune) bool { return 'a' <= r && r <= 'z' || '0' <= r && r <= '9' || r == '-' || r == '_' })
}

// spelled reports whether text is a short, non-empty run of allowed characters.
func spelled(text string, allowed func(rune) bool) bool {
	return text != "" && len(text) <= maxWordSize && !strings.ContainsFunc(text, func(r rune) bool { return !allowed(r) })
}
