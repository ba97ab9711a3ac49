package gitjournal

import (
	"bytes"
	"crypto/ed25519"
	"crypto/sha256"
	"errors"
	"fmt"

	"github.com/hiddeco/sshsig"
	"golang.org/x/crypto/ssh"

	"oath/gitjournal/internal/gitdb"
)

// What git's SSH signatures are made with.
const (
	gitNamespace = "git"
	gitHash      = sshsig.HashSHA512
)

func signedDigest(digest Digest) []byte { return append([]byte(signingContext), digest[:]...) }

// sign signs the statement, then the whole commit, and returns the commit.
func (c *commit) sign(key ed25519.PrivateKey) (gitdb.Object, error) {
	c.Key = key.Public().(ed25519.PublicKey)
	statement := c.appendStatement(make([]byte, 0, usualCommitSize))
	if len(statement) > maxMessageSize {
		return gitdb.Object{}, fmt.Errorf("the entry's text takes %d bytes; the limit is %d", len(statement), maxMessageSize)
	}
	c.Digest = sha256.Sum256(statement)
	copy(c.signature[:], ed25519.Sign(key, signedDigest(c.Digest)))

	signer, err := ssh.NewSignerFromKey(key)
	if err != nil {
		return gitdb.Object{}, err
	}
	signature, err := sshsig.Sign(bytes.NewReader(c.appendCommit(nil, statement, nil)), signer, gitHash, gitNamespace)
	if err != nil {
		return gitdb.Object{}, err
	}
	c.gitSignature = sshsig.Armor(signature)
	object := gitdb.Object{Type: gitdb.Commit, Data: c.appendCommit(nil, statement, c.gitSignature)}
	c.Commit = CommitID(object.ID())
	return object, nil
}

// checkSignatures checks both signatures against the key that the entry names.
func (c *commit) checkSignatures() error {
	if !ed25519.Verify(c.Key, signedDigest(c.Digest), c.signature[:]) {
		return errors.New("the store's signature does not match the entry")
	}
	key, err := ssh.NewPublicKey(c.Key)
	if err != nil {
		return err
	}
	found, err := sshsig.Unarmor(c.gitSignature)
	if err != nil {
		return fmt.Errorf("the git signature is malformed: %w", err)
	}
	// Only the signature proper is taken from the commit: no other part of the armor may vary.
	signature := &sshsig.Signature{
		Version: 1, PublicKey: key, Namespace: gitNamespace, HashAlgorithm: gitHash,
		Signature: &ssh.Signature{Format: ssh.KeyAlgoED25519, Blob: found.Signature.Blob},
	}
	if !bytes.Equal(sshsig.Armor(signature), c.gitSignature) {
		return errors.New("the git signature is not in the required form, or is by another key")
	}
	statement := c.appendStatement(make([]byte, 0, usualCommitSize))
	if sshsig.Verify(bytes.NewReader(c.appendCommit(nil, statement, nil)), signature, key, gitHash, gitNamespace) != nil {
		return errors.New("the git signature does not match the commit")
	}
	return nil
}

// SignedCommit returns the git commit of the snapshot's last entry, signatures and all.
// [ParseSignedCommit] checks it with nothing else at hand.
func (s *Snapshot) SignedCommit() ([]byte, error) {
	return gitdb.Read(s.source, s.head.id(), gitdb.Commit)
}

// ParseSignedCommit returns the entry in a commit, if the key that it names has signed it.
// Whether that key is its journal's, only that journal can show.
func ParseSignedCommit(data []byte) (*Entry, error) {
	c, err := parseCommit(gitdb.Object{Type: gitdb.Commit, Data: data}.ID(), data)
	if err != nil {
		return nil, err
	}
	if err := c.checkSignatures(); err != nil {
		return nil, err
	}
	return &c.Entry, nil
}
