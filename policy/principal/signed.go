package principal

import (
	"crypto/ed25519"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"fmt"
)

// ErrStale marks an envelope that was signed for another state of its name.
var ErrStale = errors.New("stale envelope")

// Signed is an encoded envelope and its author's signature.
type Signed struct {
	Octets    []byte `json:"octets"`
	Signature []byte `json:"signature"`
}

// Sign makes signer the author of e and signs it. An empty Op is OpPut, an empty
// Version the newest for the Op, and an empty Parent or License is None.
func Sign(signer Signer, e Envelope) (Signed, error) {
	e.Author = signer.Key()
	octets, err := e.withDefaults().Encode()
	if err != nil {
		return Signed{}, err
	}
	signature, err := signer.Sign(octets)
	if err != nil {
		return Signed{}, err
	}
	return Signed{octets, signature}, nil
}

// ParseSigned reads an envelope in padded base64 and its signature in hex.
func ParseSigned(envelope, signature string) (Signed, error) {
	octets, ok := decodeExactly(base64.StdEncoding, envelope)
	if !ok {
		return Signed{}, errors.New("the envelope is not standard padded base64 without white space")
	}
	raw, err := ParseSignature(signature)
	if err != nil {
		return Signed{}, err
	}
	return Signed{octets, raw}, nil
}

// ParseSignature reads a signature from hex.
func ParseSignature(text string) ([]byte, error) {
	raw, err := hex.DecodeString(text)
	if err != nil || len(raw) != ed25519.SignatureSize {
		return nil, errors.New("a signature is 128 hex digits")
	}
	return raw, nil
}

// decodeExactly refuses the line breaks and spare bits that base64 lets through.
func decodeExactly(encoding *base64.Encoding, text string) ([]byte, bool) {
	raw, err := encoding.DecodeString(text)
	return raw, err == nil && encoding.EncodeToString(raw) == text
}

// Text returns s as ParseSigned reads it.
func (s Signed) Text() (envelope, signature string) {
	return base64.StdEncoding.EncodeToString(s.Octets), hex.EncodeToString(s.Signature)
}

// Open returns the envelope if it is well formed and its author signed it.
func (s Signed) Open() (Envelope, error) {
	e, err := ParseEnvelope(s.Octets)
	if err != nil {
		return Envelope{}, err
	}
	if _, err := checkedKey(e.Author[:]); err != nil {
		return Envelope{}, fmt.Errorf("envelope: author: %w", err)
	}
	if !ed25519.Verify(e.Author[:], s.Octets, s.Signature) {
		return Envelope{}, errors.New("envelope: the signature is not its author's")
	}
	return e, nil
}

// Check opens s and makes sure that it states the very transition in want: the
// op, the name, the artifact as the store computed it, the name's parent and
// revision now, and as Author the key that made the request. Empty fields
// default as in Sign. A wrong parent or revision is ErrStale.
func (s Signed) Check(want Envelope) (Envelope, error) {
	e, err := s.Open()
	want = want.withDefaults()
	switch {
	case err != nil:
	case e.Author != want.Author:
		err = fmt.Errorf("the envelope is signed by %s, who did not sign the request", e.Author)
	case e.Op != want.Op:
		err = fmt.Errorf("the envelope is for op=%s, not op=%s", e.Op, want.Op)
	case e.Name != want.Name:
		err = fmt.Errorf("the envelope is for the name %q, not %q", e.Name, want.Name)
	case e.Artifact != want.Artifact:
		err = fmt.Errorf("the envelope is for artifact %s, but the definition hashes to %s", e.Artifact, want.Artifact)
	case e.Parent != want.Parent || e.revision() != want.revision():
		err = fmt.Errorf("%w: it has parent %s at revision %.40s, but %q has parent %s at revision %d; read the name's head and sign again",
			ErrStale, e.Parent, e.revision(), e.Name, want.Parent, want.ParentRev)
	}
	if err != nil {
		return Envelope{}, err
	}
	return e, nil
}

// maxAgentMessage stays well under the 256 KiB that ssh-agent takes.
const maxAgentMessage = 128 << 10

// requestDigest is what is signed in place of a large body. It is not JSON, so it cannot be mistaken
// for a request.
func requestDigest(body []byte) []byte {
	return fmt.Appendf(nil, "oath-request/1\nsha256=%x\n", sha256.Sum256(body))
}

// SignRequest signs the body of a request, or its digest if it is too large for ssh-agent.
func SignRequest(signer Signer, body []byte) ([]byte, error) {
	if _, isAgent := signer.(agentKey); isAgent && len(body) > maxAgentMessage {
		body = requestDigest(body)
	}
	return signer.Sign(body)
}

// VerifyRequest reports whether the key signed a body, in either form.
func (k Key) VerifyRequest(body, signature []byte) bool {
	return k.Verify(body, signature) || k.Verify(requestDigest(body), signature)
}
