package approval

import (
	"errors"
	"io/fs"
	"os"

	"github.com/go-json-experiment/json/jsontext"

	"oath/gitjournal"
)

func pinName(tool string) string { return gitjournal.Key(tool) + ".json" }

// Pin returns the accepted definition of a tool that can run without a yes, or nil if none has been seen.
func (q *Queue) Pin(tool string) (jsontext.Value, error) {
	definition, err := os.ReadFile(q.path(pinsDir, pinName(tool)))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return definition, err
}

// SetPin stores the accepted definition of such a tool.
func (q *Queue) SetPin(tool string, definition jsontext.Value) error {
	return q.writeFile(pinsDir, pinName(tool), definition, os.Rename)
}

// PinTarget returns where a path in a rule led when any guard first saw it. If
// none has, it stores and returns target.
func (q *Queue) PinTarget(path, target string) (string, error) {
	pinned, err := q.readOrMake(pinsDir, gitjournal.Key(path)+".path", target)
	return string(pinned), err
}
