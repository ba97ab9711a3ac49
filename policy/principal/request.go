package principal

import (
	"crypto/sha256"
	"fmt"
)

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
