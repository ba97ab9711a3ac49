package principal

import (
	"crypto/ed25519"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"os"
	"slices"
	"strings"
	"time"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/agent"
)

const (
	agentSpec = "agent"
	// agentTimeout leaves time for an agent that asks its user to confirm.
	agentTimeout = 2 * time.Minute
)

var errNotEd25519 = errors.New("only plain Ed25519 keys can be used; ssh-keygen -t ed25519 makes one")

func isSSHPrivate(text string) bool { return strings.HasPrefix(text, "-----BEGIN ") }

func isSSHPublic(text string) bool {
	return strings.HasPrefix(text, "ssh-") || strings.HasPrefix(text, "ecdsa-") || strings.HasPrefix(text, "sk-")
}

func parseSSHPrivate(text string, passphrase func() ([]byte, error)) (Signer, error) {
	private, err := ssh.ParseRawPrivateKey([]byte(text))
	if _, encrypted := errors.AsType[*ssh.PassphraseMissingError](err); encrypted && passphrase != nil {
		private, err = decryptSSHPrivate(text, passphrase)
	} else if encrypted {
		err = fmt.Errorf("%w; add it to ssh-agent and name its .pub file instead", err)
	}
	if err != nil {
		return nil, err
	}
	switch private := private.(type) {
	case *ed25519.PrivateKey:
		return privateKey(ed25519.NewKeyFromSeed(private.Seed())), nil
	case ed25519.PrivateKey:
		return privateKey(private), nil
	}
	return nil, errNotEd25519
}

func decryptSSHPrivate(text string, passphrase func() ([]byte, error)) (any, error) {
	secret, err := passphrase()
	if err != nil {
		return nil, fmt.Errorf("reading the passphrase: %w", err)
	}
	private, err := ssh.ParseRawPrivateKeyWithPassphrase([]byte(text), secret)
	if errors.Is(err, x509.IncorrectPasswordError) {
		return nil, errors.New("wrong passphrase")
	}
	return private, err
}

func publicOfSSHPrivate(text string) (Key, error) {
	signer, err := parseSSHPrivate(text, nil)
	if locked, ok := errors.AsType[*ssh.PassphraseMissingError](err); ok && locked.PublicKey != nil {
		return fromSSH(locked.PublicKey)
	}
	return keyOf(signer, err)
}

func parseSSHPublic(text string) (Key, error) {
	public, _, _, rest, err := ssh.ParseAuthorizedKey([]byte(text))
	if err != nil {
		return Key{}, err
	}
	if len(rest) > 0 {
		return Key{}, errors.New("expected one SSH public key, on one line")
	}
	return fromSSH(public)
}

func fromSSH(public ssh.PublicKey) (Key, error) {
	var wire struct{ Type, Key string }
	if public.Type() != ssh.KeyAlgoED25519 || ssh.Unmarshal(public.Marshal(), &wire) != nil {
		return Key{}, errNotEd25519
	}
	return checkedKey([]byte(wire.Key))
}

// An agentKey signs through ssh-agent. It connects for each signature, so it
// holds nothing that needs closing.
type agentKey Key

func (a agentKey) Key() Key { return Key(a) }

func (a agentKey) Sign(msg []byte) ([]byte, error) {
	public, err := ssh.NewPublicKey(ed25519.PublicKey(a[:]))
	if err != nil {
		return nil, err
	}
	signature, err := askAgent(func(client agent.Agent) (*ssh.Signature, error) { return client.Sign(public, msg) })
	if err != nil {
		return nil, err
	}
	if !a.Key().Verify(msg, signature.Blob) {
		return nil, errors.New("ssh-agent returned a signature that does not verify")
	}
	return signature.Blob, nil
}

func onlyAgentKey() (Signer, error) {
	keys, err := agentKeys()
	switch {
	case err != nil:
		return nil, err
	case len(keys) == 0:
		return nil, errors.New("ssh-agent holds no Ed25519 key; add one with ssh-add")
	case len(keys) > 1:
		return nil, fmt.Errorf("ssh-agent holds %d Ed25519 keys; choose one by naming its .pub file", len(keys))
	}
	return agentKey(keys[0]), nil
}

func agentKeyFor(publicText string) (Signer, error) {
	key, err := parseSSHPublic(publicText)
	if err != nil {
		return nil, err
	}
	keys, err := agentKeys()
	if err != nil {
		return nil, fmt.Errorf("a public key signs through ssh-agent: %w", err)
	}
	if !slices.Contains(keys, key) {
		return nil, errors.New("ssh-agent does not hold this key; add it with ssh-add, or name the private key file")
	}
	return agentKey(key), nil
}

// agentKeys returns those of the agent's keys that can be used.
func agentKeys() ([]Key, error) {
	listed, err := askAgent(agent.Agent.List)
	var keys []Key
	for _, public := range listed {
		if key, err := fromSSH(public); err == nil {
			keys = append(keys, key)
		}
	}
	return keys, err
}

func askAgent[T any](ask func(agent.Agent) (T, error)) (answer T, err error) {
	socket := os.Getenv("SSH_AUTH_SOCK")
	if socket == "" {
		return answer, errors.New("no ssh-agent is running: SSH_AUTH_SOCK is not set")
	}
	conn, err := net.DialTimeout("unix", socket, agentTimeout)
	if err != nil {
		return answer, fmt.Errorf("cannot reach ssh-agent: %w", err)
	}
	if err = conn.SetDeadline(time.Now().Add(agentTimeout)); err == nil {
		answer, err = ask(agent.NewClient(conn))
	}
	if err := errors.Join(err, conn.Close()); err != nil {
		return answer, fmt.Errorf("ssh-agent: %w", err)
	}
	return answer, nil
}
