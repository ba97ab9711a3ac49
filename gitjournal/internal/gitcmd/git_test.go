package gitcmd

import "testing"

func TestRedactionLeavesAShortUserName(t *testing.T) {
	r := Remote("https://git:SECRET@oath.example/store.git")
	if got := r.redact("store.git refused SECRET"); got != "store.git refused ***" {
		t.Fatal(got)
	}
}
