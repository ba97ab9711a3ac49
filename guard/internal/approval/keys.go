package approval

import (
	"bytes"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"crypto/subtle"
	"encoding/binary"
	"errors"
	"fmt"
	"io/fs"
	"os"

	"filippo.io/age"
	"github.com/go-json-experiment/json"

	"oath/guard/record"
)

// keys are a server's secrets. They stay outside git.
type keys struct {
	digester
	keyring record.Keyring
	// The record is encrypted to alone, a post-quantum key, if there are no approvers. age
	// cannot mix that kind with approvers' keys, so beside those it uses withApprovers.
	alone, withApprovers age.Recipient
}

func (q *Queue) keys() (keys, error) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.secrets.keyring != nil {
		return q.secrets, nil
	}
	key, err := q.readOrMake(".", keyFile, rand.Text()+rand.Text())
	if err != nil {
		return keys{}, err
	}
	if len(key) < sha256.Size {
		return keys{}, fmt.Errorf("%s is too short to be a key; delete it, and a new one is made", q.path(keyFile))
	}
	hybrid, hybridErr := age.GenerateHybridIdentity()
	classic, classicErr := age.GenerateX25519Identity() //nolint:staticcheck // age mixes only this kind with approvers' keys.
	if err := errors.Join(hybridErr, classicErr); err != nil {
		return keys{}, err
	}
	text, err := q.readOrMake(".", record.KeyFile, hybrid.String()+"\n"+classic.String()+"\n")
	if err != nil {
		return keys{}, err
	}
	found := keys{digester: key}
	found.keyring, err = age.ParseIdentities(bytes.NewReader(text))
	for _, identity := range found.keyring {
		switch identity := identity.(type) {
		case *age.HybridIdentity:
			found.alone = identity.Recipient()
		case *age.X25519Identity:
			found.withApprovers = identity.Recipient()
		}
	}
	if err != nil || found.alone == nil || found.withApprovers == nil {
		return keys{}, fmt.Errorf("%s does not hold the guard's two age keys; restore it, or move it away and a new one is made", q.path(record.KeyFile))
	}
	q.secrets = found
	return found, nil
}

// readOrMake returns a file's content. Of several processes that make it, one wins.
func (q *Queue) readOrMake(folder, name, fresh string) ([]byte, error) {
	data, err := os.ReadFile(q.path(folder, name))
	if errors.Is(err, fs.ErrNotExist) {
		if err = q.writeFile(folder, name, []byte(fresh), linkSynced); err == nil || errors.Is(err, fs.ErrExist) {
			return os.ReadFile(q.path(folder, name))
		}
	}
	return data, err
}

func (k keys) encrypt(value []byte, approvers record.Keys) ([]byte, error) {
	if len(approvers) > 0 {
		return record.Seal(value, k.withApprovers, approvers)
	}
	return record.Seal(value, k.alone, nil)
}

// seal encrypts a value for an event's Sealed.
func (k keys) seal(value any, approvers record.Keys) (string, error) {
	text, err := json.Marshal(value, json.Deterministic(true))
	if err != nil {
		return "", err
	}
	sealed, err := k.encrypt(text, approvers)
	return string(sealed), err
}

func (k keys) open(sealed string, into any) error {
	text, err := k.keyring.Open([]byte(sealed))
	if err != nil {
		return err
	}
	return json.Unmarshal(text, into)
}

// A digester makes the record's digests. They are keyed, so that the holder of
// a clone cannot try guesses against them. Those of a call are salted too, so
// that nobody can send guesses through the guard and compare.
type digester []byte

func (key digester) of(purpose string, parts ...[]byte) record.Digest {
	mac := hmac.New(sha256.New, key)
	for _, part := range append([][]byte{[]byte(purpose)}, parts...) {
		mac.Write(binary.BigEndian.AppendUint64(nil, uint64(len(part))))
		mac.Write(part)
	}
	return record.Digest(mac.Sum(nil))
}

func (key digester) salted(salt string, d record.Digest) record.Digest {
	return key.of("salted", []byte(salt), d[:])
}

// toggleSalt salts the digest of a call's arguments, or takes the salt out again. A call of
// unknown outcome is stored under the unsalted digest, so that an identical call finds it.
// Calls of format 1 have no salt.
func (key digester) toggleSalt(salt string, d record.Digest) record.Digest {
	if salt != "" {
		mask := key.of("mask", []byte(salt))
		subtle.XORBytes(d[:], d[:], mask[:])
	}
	return d
}

func (key digester) state(salt, state string) record.Digest {
	return key.of("state", []byte(salt), []byte(state))
}
