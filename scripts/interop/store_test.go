//go:build unix

package interop

import "testing"

func TestTheStoreServesTheOfficialClient(t *testing.T) {
	t.Log(run(t, "node", "store.mjs", prepare(t), t.TempDir()))
}
