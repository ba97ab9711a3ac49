package store

import (
	"fmt"
	"io/fs"
	"path"
	"regexp"
	"strconv"
	"strings"
	"sync"

	"oath/gitjournal"
	"oath/gitjournal/plaintext"
	"oath/store/lang/core"
	"oath/store/ledger"
)

// NotFoundError says that a name, hash or entry does not exist.
type NotFoundError struct{ Message string }

func (e *NotFoundError) Error() string { return e.Message }

// version is one stored object under one name: what a reference resolves to.
type version struct {
	hash   core.Hash
	name   *ledger.Name
	record *ledger.Object
	// then is the view just after the entry that submitted this version, or nil
	// if the name holds it now.
	then *step
}

func (ver *version) current() bool { return ver.then == nil }

// resolve finds what ref stands for: a bound name, NAME@REVISION, or a hash or a
// unique prefix of one.
func (v *View) resolve(ref string) (*version, error) {
	name, err := v.state.Name(ref)
	if err != nil {
		return nil, err
	}
	return v.resolveName(name)
}

// resolveName is resolve for a caller that has looked the reference up as a name.
func (v *View) resolveName(name *ledger.Name) (*version, error) {
	ref := name.Name
	if name.Binding != nil {
		return v.version(name, name.Binding.Hash, nil)
	}
	if at := strings.LastIndexByte(ref, '@'); at > 0 {
		if revision, err := strconv.ParseUint(ref[at+1:], 10, 64); err == nil {
			return v.revision(ref[:at], revision)
		}
	}
	switch h, err := v.completeHash(ref); {
	case err != nil:
		return nil, err
	case h.IsZero():
		return nil, v.unbound(name)
	default:
		return v.byHash(h)
	}
}

func (v *View) version(name *ledger.Name, h core.Hash, then *step) (*version, error) {
	record, err := v.object(h)
	if holds, _ := name.Head(); holds == h {
		then = nil
	}
	return &version{h, name, record, then}, err
}

func (v *View) object(h core.Hash) (*ledger.Object, error) {
	record, err := v.state.Object(h)
	if record == nil && err == nil {
		err = &NotFoundError{"no object has the hash " + h.String()}
	}
	return record, err
}

// byHash returns an object under the name that it was first submitted for.
func (v *View) byHash(h core.Hash) (*version, error) {
	record, err := v.object(h)
	if err != nil {
		return nil, err
	}
	name, err := v.state.Name(record.Name)
	if err != nil {
		return nil, err
	}
	if holds, _ := name.Head(); holds == h {
		return &version{h, name, record, nil}, nil
	}
	then, err := v.at(record.Seq)
	return &version{h, name, record, then}, err
}

// submittedBy returns the version that an entry with source submitted.
func (v *View) submittedBy(past *step) (*version, error) {
	name, err := v.state.Name(past.Name)
	if err != nil {
		return nil, err
	}
	return v.version(name, past.Object, past)
}

func (v *View) revision(name string, revision uint64) (*version, error) {
	past, err := v.latest(name, func(e *ledger.Entry) bool {
		return e.Binds() && e.Object != e.Parent && e.Revision+1 == revision
	})
	if err != nil {
		return nil, err
	}
	if past == nil {
		return nil, &NotFoundError{fmt.Sprintf("%.140q has no revision %d", name, revision)}
	}
	return v.submittedBy(past)
}

var hashPrefix = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^#?([0-9a-fA-F]{4,64})$`) })

// prefixOf returns ref as the start of a hash, or "" if it cannot be one.
func prefixOf(ref string) string {
	match := hashPrefix().FindStringSubmatch(ref)
	if match == nil {
		return ""
	}
	return strings.ToLower(match[1])
}

// completeHash returns the zero Hash if ref starts no object's hash.
func (v *View) completeHash(ref string) (core.Hash, error) {
	prefix := prefixOf(ref)
	if prefix == "" {
		return core.Hash{}, nil
	}
	var found []core.Hash
	err := v.walk(path.Dir(gitjournal.FanOut(ledger.ObjectsDir, prefix, prefix)), func(file string, _ func() ([]byte, error)) error {
		if h, err := core.ParseHash(path.Base(file)); err == nil && strings.HasPrefix(h.String(), prefix) {
			found = append(found, h)
		}
		if len(found) > 1 {
			return fs.SkipAll
		}
		return nil
	})
	switch {
	case err != nil || len(found) == 0:
		return core.Hash{}, err
	case len(found) > 1:
		return core.Hash{}, fmt.Errorf("%s starts both %s and %s; give more digits", prefix, found[0], found[1])
	}
	return found[0], nil
}

// unbound explains why a name resolves to nothing.
func (v *View) unbound(name *ledger.Name) error {
	message := fmt.Sprintf("no definition is named %.140q", name.Name)
	switch {
	case name.Attempt.Seq != 0:
		message += fmt.Sprintf("; entry %d did not bind it, and its object can be read as %s", name.Attempt.Seq, name.Attempt.Hash.Short())
	case len(name.Proposals) > 0:
		message += "; it has a proposed spec that awaits `implement`"
	default:
		if near := plaintext.Nearest(name.Name, v.Names()); near != "" {
			message += fmt.Sprintf("; did you mean %s?", near)
		}
	}
	return &NotFoundError{message}
}

func errOnlyProposed(h core.Hash) error {
	return fmt.Errorf("%s is a proposed spec, and has no body yet", h.Short())
}

// function resolves a reference that must be a function with verdicts.
func (v *View) function(ref string) (*version, *readable, error) {
	ver, err := v.resolve(ref)
	if err != nil {
		return nil, nil, err
	}
	if ver.record.Kind == ledger.Data {
		return nil, nil, fmt.Errorf("%s is a datatype, and has no body or properties", ver.name.Name)
	}
	if ver.record.Verdicts == nil {
		return nil, nil, errOnlyProposed(ver.hash)
	}
	text, err := v.read(ver)
	return ver, text, err
}
