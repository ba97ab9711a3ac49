// Package boundary calls a stored function from outside the language, with JSON or with Go values.
// Call [New], and then [Function.CallJSON] or [Function.CallGo]. A value that the other side cannot
// represent is never rounded or altered: it is an error that says where the value is.
package boundary

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"oath/policy/plaintext"
	"oath/store/internal/defs"
	"oath/store/internal/eval"
	"oath/store/lang/core"
)

// maxNesting bounds the values inside one another. A list or a string counts once,
// and a datatype takes two levels of JSON, of which readers allow 10,000.
const maxNesting = 4000

// endSteps is how much of each end of a long path an error shows.
const endSteps = 12

// Function is a function that is ready to be called. It is safe for concurrent use.
type Function struct {
	Name   string
	Params []Param
	Result *Shape
	code   *eval.Code
	label  core.Labeler
}

// Param is one parameter. A function that returns a function has those of both.
type Param struct {
	Name string
	*Shape
}

// New prepares the function that text defines, which program must hold.
func New(program *eval.Program, name string, text *defs.Text) (*Function, error) {
	written := text.WrittenFunc()
	if written == nil {
		return nil, fmt.Errorf("%s is a datatype, not a function", name)
	}
	f, shapes := &Function{Name: name, label: text.LabelAs(name)}, newShapes(text)
	params, result := core.Signature(written.Type, -1)
	for i, t := range params {
		f.Params = append(f.Params, Param{"argument " + strconv.Itoa(i+1), shapes.of(t)})
		if i < len(text.Naming.Params) {
			f.Params[i].Name = text.Naming.Params[i]
		}
	}
	f.Result = shapes.of(result)
	if shapes.err != nil {
		return nil, shapes.err
	}
	compiled, err := program.Function(text.Hash)
	if err != nil {
		return nil, err
	}
	if lambdas, _ := written.Params(); len(lambdas) == len(f.Params) {
		f.code, err = compiled.Code()
		return f, err
	}
	var applied core.Term = &core.Ref{Hash: text.Hash}
	for i := range slices.Backward(f.Params) {
		applied = &core.App{Fn: applied, Arg: &core.Var{Index: i}}
	}
	f.code, err = program.Code(nil, len(f.Params), applied)
	return f, err
}

// arguments returns the places in r for the given number of arguments.
func (f *Function) arguments(r *eval.Runner, given int) ([]eval.Value, error) {
	if given == len(f.Params) {
		return r.Arguments(f.code, given), nil
	}
	names := make([]string, len(f.Params))
	for i, param := range f.Params {
		names[i] = param.Name
	}
	return nil, fmt.Errorf("%s takes the arguments [%s], and was given %d", f.Name, strings.Join(names, ", "), given)
}

// failed returns the error of a call that has no result.
func (f *Function) failed(err error) error {
	return fmt.Errorf("%s: %w", f.Name, eval.NameCallee(err, f.label))
}

// ValueError says that a value cannot be converted, and where in an argument or the result it is.
type ValueError struct {
	steps []string // innermost first
	cause error
}

func (e *ValueError) Error() string {
	steps := slices.Clone(e.steps)
	slices.Reverse(steps)
	if len(steps) > 2*endSteps {
		steps = slices.Concat(steps[:endSteps], []string{"…"}, steps[len(steps)-endSteps:])
	}
	return plaintext.Line(strings.Join(steps, "") + ": " + e.cause.Error())
}

func (e *ValueError) Unwrap() error { return e.cause }

// at adds the next outer step to the path of an error.
func at(step string, err error) error {
	located, ok := errors.AsType[*ValueError](err)
	if !ok {
		located = &ValueError{cause: err}
	}
	located.steps = append(located.steps, step)
	return located
}

func atIndex(i int, err error) error { return at("["+strconv.Itoa(i)+"]", err) }

func atField(name string, err error) error {
	if name == "" || strings.ContainsAny(name, ` .[]"`) {
		return at("["+strconv.Quote(name)+"]", err)
	}
	return at("."+name, err)
}

var (
	errNesting  = fmt.Errorf("values are nested deeper than the limit of %d", maxNesting)
	errFunction = errors.New("a function can be an argument of the call itself, and cannot come out of it")
)
