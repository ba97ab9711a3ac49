package principal

// A Role is what a server lets a key write, and with it the tokens that the key issued.
// Any value but Guest and Member counts as Barred.
type Role string

// The roles.
const (
	// Barred keys write nothing.
	Barred Role = "barred"
	// A Guest may take free names and move its own. It may move another's only if the policy says so.
	Guest Role = "guest"
	// A Member moves any name whose rules it meets.
	Member Role = "member"
)
