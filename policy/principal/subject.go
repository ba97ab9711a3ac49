package principal

import (
	"errors"
	"fmt"
	"net/url"
	"strings"
)

// maxSubject is OpenID Connect's limit on a subject, in bytes.
const maxSubject = 255

// FromSubject returns the principal of someone whom an OAuth provider has signed in.
// Its name is "<issuer>#<subject>". An issuer has no "#", so no two pairs share a name.
// In the subject, "%" and every byte that is not visible ASCII are written as %XX.
func FromSubject(issuer, subject string) (Principal, error) {
	if err := CheckIssuer(issuer); err != nil {
		return Principal{}, err
	}
	if subject == "" || len(subject) > maxSubject {
		return Principal{}, fmt.Errorf("a subject has 1 to %d bytes", maxSubject)
	}
	name := []byte(issuer + "#")
	for _, b := range []byte(subject) {
		if b == '%' || notVisible(rune(b)) {
			name = fmt.Appendf(name, "%%%02X", b)
		} else {
			name = append(name, b)
		}
	}
	return Principal{Name: string(name), Auth: ByOIDC}, nil
}

// ParseSubject reads a name that FromSubject made.
func ParseSubject(name string) (Principal, error) {
	issuer, escaped, _ := strings.Cut(name, "#")
	if subject, err := url.PathUnescape(escaped); err == nil {
		if p, err := FromSubject(issuer, subject); err == nil && p.Name == name {
			return p, nil
		}
	}
	return Principal{}, errors.New(`expected an issuer and a subject as the log spells them, such as "https://login.example#alice"`)
}

// CheckIssuer reports whether issuer can be part of a principal's name.
func CheckIssuer(issuer string) error {
	rest, secure := strings.CutPrefix(issuer, "https://")
	if !secure {
		rest = strings.TrimPrefix(issuer, "http://")
	}
	host, _, _ := strings.Cut(rest, "/")
	if rest == issuer || host == "" || strings.Contains(host, "@") || len(issuer) > MaxLabel ||
		strings.ContainsAny(issuer, "#?") || strings.ContainsFunc(issuer, notVisible) {
		return fmt.Errorf("an issuer is a URL such as https://login.example, in at most %d characters of ASCII, with no user, query or fragment", MaxLabel)
	}
	return nil
}

func notVisible(r rune) bool { return r <= ' ' || r > '~' }
