package record

import (
	"bytes"
	"crypto/ed25519"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math/bits"
	"os"
	"path/filepath"

	"filippo.io/age"
	"filippo.io/age/agessh"
	"filippo.io/age/armor"
	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/crypto/ssh"

	"oath/gitjournal"
)

// KeyFile holds the age identities that open a record's arguments. It lies
// beside the record's folder, so no clone has it.
const KeyFile = "arguments.key"

// ErrSealed is returned for what no key at hand can decrypt.
var ErrSealed = errors.New("encrypted, and no key at hand opens it")

// Padded rounds a size up, so that it does not give away the length of a short
// secret: to 1 KiB at least, and by at most an eighth beyond 8 KiB.
func Padded(size int) int {
	step := max(1<<10, 1<<bits.Len(uint(size))>>4)
	return (size/step + 1) * step
}

// Seal pads a JSON value with spaces and encrypts it, as an armored age file,
// to the local key and to each approver.
func Seal(value jsontext.Value, local age.Recipient, approvers Keys) ([]byte, error) {
	recipients := []age.Recipient{local}
	for _, key := range approvers {
		public, err := ssh.NewPublicKey(ed25519.PublicKey(key[:]))
		if err != nil {
			return nil, err
		}
		recipient, err := agessh.NewEd25519Recipient(public) //nolint:staticcheck // An approver has no other kind of key.
		if err != nil {
			return nil, err
		}
		recipients = append(recipients, recipient)
	}
	var sealed bytes.Buffer
	armored := armor.NewWriter(&sealed)
	plain, err := age.Encrypt(armored, recipients...)
	if err != nil {
		return nil, err
	}
	_, err = io.Copy(plain, io.MultiReader(bytes.NewReader(value), bytes.NewReader(bytes.Repeat([]byte(" "), Padded(len(value))-len(value)))))
	err = errors.Join(err, plain.Close(), armored.Close())
	return sealed.Bytes(), err
}

// A Keyring holds the keys with which to decrypt a record. It may be empty.
type Keyring []age.Identity

// LocalKeyring returns the key that lies beside the record in dir. It is empty for a clone.
func LocalKeyring(dir string) (Keyring, error) {
	file := filepath.Join(dir, "..", KeyFile)
	data, err := os.ReadFile(file)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	identities, err := age.ParseIdentities(bytes.NewReader(data))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", file, err)
	}
	return identities, nil
}

// With returns the keyring with an approver's private key added.
func (k Keyring) With(approver ed25519.PrivateKey) (Keyring, error) {
	identity, err := agessh.NewEd25519Identity(approver)
	if err != nil {
		return nil, err
	}
	return append(k[:len(k):len(k)], identity), nil
}

// Open decrypts what Seal made, such as an event's Sealed.
func (k Keyring) Open(sealed []byte) (jsontext.Value, error) {
	if len(k) == 0 {
		return nil, ErrSealed
	}
	plain, err := age.Decrypt(armor.NewReader(bytes.NewReader(sealed)), k...)
	if _, other := errors.AsType[*age.NoIdentityMatchError](err); other {
		return nil, ErrSealed
	} else if err != nil {
		return nil, err
	}
	value, err := io.ReadAll(plain)
	if err == nil && !jsontext.Value(value).IsValid() {
		err = errors.New("what was encrypted is not JSON")
	}
	return bytes.TrimRight(value, " "), err
}

// Arguments returns a call's arguments, with the declared secrets masked. It
// returns nil for a call that was over a limit, and may return ErrSealed.
func (k Keyring) Arguments(s *gitjournal.Snapshot, id string) (jsontext.Value, error) {
	seq, err := ParseID(id)
	if err != nil {
		return nil, err
	}
	if s, err = s.At(seq); err != nil {
		return nil, err
	}
	data, err := s.Read(argumentsPath(id, s.Head().Format))
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, nil
	case err != nil || s.Head().Format < 2:
		return data, err
	}
	return k.Open(data)
}

// KeysBeside names the files beside a record's folder without which it cannot be
// decrypted, nor its digests checked. It returns none for any other journal.
func KeysBeside(first *gitjournal.Entry) []string {
	if first.Field("Label") != Label {
		return nil
	}
	return []string{KeyFile, "digest.key"}
}
