package guard

import (
	"fmt"

	"oath/guard/internal/card"
	"oath/guard/record"
)

// These are the texts that an agent gets in place of a result. None can hold a
// code: the guard never learns one.

func title(c *record.Call) string { return fmt.Sprintf("%s (%s)", card.Title(c.Server, c.Tool), c.ID) }

func waiting(c *record.Call, hasWindow bool) string {
	text := fmt.Sprintf("%s is waiting for a person's yes, in the window of `oath guard approve`. "+
		"Tell the user. Once they have said yes, the same call with exactly the same arguments runs it, once.", title(c))
	if !hasWindow {
		text += " No such window is open yet."
	}
	if c.After != "" {
		return fmt.Sprintf("Not run again: an identical call (%s) may have run, and its outcome is unknown. Check before you repeat it. %s", c.After, text)
	}
	return "Not run: " + text
}

func refused(c *record.Call, reason string) string {
	switch last := c.Last(); last.Kind {
	case record.RefusedByHuman:
		if reason != "" {
			return fmt.Sprintf("Not run: a person refused %s. Their reason: %s", title(c), reason)
		}
		return fmt.Sprintf("Not run: a person refused %s. Do not try again unless the user asks you to.", title(c))
	case record.RefusedByGuard:
		return fmt.Sprintf("Not run: the guard refused %s: %s.", title(c), last.Reason)
	case record.Expired:
		return fmt.Sprintf("Not run: the request for %s expired: %s. Calling again makes a new request.", title(c), last.Reason)
	case record.Unknown:
		return fmt.Sprintf("Not run again: the yes to %s went to an identical call, which may have run. Its outcome is unknown.", title(c))
	}
	return fmt.Sprintf("Not run: the yes to %s went to an identical call, which gets the result. One yes runs one call.", title(c))
}

func unknown(c *record.Call, reason string) string {
	return fmt.Sprintf("Outcome unknown: %s was sent and may have run, but %s. "+
		"Tell the user, and check before you repeat it. It does not run again without a new yes.", title(c), reason)
}

func unchecked(err error) string {
	return fmt.Sprintf("Not run: the guard could not check the tool's definition: %v. The call can be tried again.", err)
}
