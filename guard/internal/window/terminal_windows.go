package window

import (
	"os"
	"time"

	"golang.org/x/sys/windows"
)

const defaultPager = "more"

var keyWasHit = windows.NewLazySystemDLL("msvcrt.dll").NewProc("_kbhit")

// hasInput reports whether the person has begun a line. Waiting on the console's
// handle would not do: focus and mouse events signal it too.
func hasInput(_ *os.File, timeout time.Duration) (bool, error) {
	time.Sleep(timeout)
	hit, _, _ := keyWasHit.Call() // it cannot fail
	return hit != 0, nil
}
