//go:build unix

package interop

import "testing"

func TestTheOfficialClientSignsIn(t *testing.T) {
	t.Log(run(t, "node", "signin.mjs", prepare(t, "oidc-provider"), t.TempDir()))
}
