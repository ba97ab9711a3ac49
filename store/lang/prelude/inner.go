package prelude

import (
	"strings"

	"oath/store/lang/core"
)

// IsInner reports whether a name holds one of the library's helpers or laws, which
// no source needs to mention and so listings leave out.
func IsInner(name string, h core.Hash) bool {
	return strings.Contains(name, "/") && Functions()[h].Name == name
}
