package boundary

import (
	"errors"
	"fmt"
	"math/big"
	"reflect"

	"oath/store/internal/eval"
)

// naturalTypes are what a variable of the type any receives.
var naturalTypes = map[Kind]reflect.Type{
	Int: bigIntType, Bool: reflect.TypeFor[bool](), Rat: bigRatType, Float: reflect.TypeFor[float64](), Str: reflect.TypeFor[string](),
	List: reflect.TypeFor[[]any](), Record: reflect.TypeFor[map[string]any](), Data: constructedType,
}

func (c *goConversion) result(s *Shape, v eval.Value, pointer reflect.Value) error {
	if pointer.Kind() != reflect.Pointer || pointer.IsNil() {
		return errors.New("it needs a pointer to a variable")
	}
	into := pointer.Elem()
	if into.Kind() != reflect.Struct {
		return c.give(s, v, into, 0)
	}
	// Only a struct is set in parts, so it is filled as a copy.
	filled := reflect.New(into.Type()).Elem()
	filled.Set(into)
	err := c.give(s, v, filled, 0)
	if err == nil {
		into.Set(filled)
	}
	return err
}

// give stores v in a variable. What it stores shares no memory with v.
func (c *goConversion) give(s *Shape, v eval.Value, into reflect.Value, depth int) error {
	if err := c.step(depth); err != nil {
		return err
	}
	switch kind := into.Kind(); {
	case s.Kind == Bool && kind == reflect.Bool:
		into.SetBool(v.Bool())
	case s.Kind == Int && (into.CanInt() || into.CanUint()):
		return giveInteger(v, into)
	case s.Kind == Float && kind == reflect.Float64:
		into.SetFloat(v.Float())
	case s.Kind == Str && kind == reflect.String:
		text, err := appendString(make([]byte, 0, 64), v)
		if err != nil {
			return err
		}
		into.SetString(string(text))
	case s.Kind == Data && kind == reflect.String:
		if len(v.Fields()) > 0 {
			return fmt.Errorf("%s has fields, so it needs a verified.Data", s.Names[v.Ctor()])
		}
		into.SetString(s.Names[v.Ctor()])
	case s.Kind == Int && into.Type() == bigIntType:
		into.Set(reflect.ValueOf(new(big.Int).Set(v.Int())))
	case s.Kind == Int && into.Type() == bigIntType.Elem():
		into.Set(reflect.ValueOf(new(big.Int).Set(v.Int())).Elem())
	case s.Kind == Rat && into.Type() == bigRatType:
		into.Set(reflect.ValueOf(new(big.Rat).Set(v.Rat())))
	case s.Kind == Rat && into.Type() == bigRatType.Elem():
		into.Set(reflect.ValueOf(new(big.Rat).Set(v.Rat())).Elem())
	case s.Kind == Any:
		return giveOpaque(v, into)
	case s.Kind == Func:
		return errFunction
	default:
		return c.giveParts(s, v, into, depth)
	}
	return nil
}

func giveInteger(v eval.Value, into reflect.Value) error {
	switch n, small := v.Int64(); {
	case into.CanInt() && small && !into.OverflowInt(n):
		into.SetInt(n)
	case into.CanUint() && small && n >= 0 && !into.OverflowUint(uint64(n)):
		into.SetUint(uint64(n))
	case into.CanUint() && !small && v.Int().IsUint64() && !into.OverflowUint(v.Int().Uint64()):
		into.SetUint(v.Int().Uint64())
	default:
		return fmt.Errorf("%.40s does not fit in %v; a *big.Int holds any Int", v.Int().String(), into.Type())
	}
	return nil
}

func (c *goConversion) giveParts(s *Shape, v eval.Value, into reflect.Value, depth int) (err error) {
	var made reflect.Value
	switch t := into.Type(); {
	case t == reflect.TypeFor[any]() && naturalTypes[s.Kind] != nil:
		made = reflect.New(naturalTypes[s.Kind]).Elem()
		err = c.give(s, v, made, depth)
	case t.Kind() == reflect.Pointer && t != bigIntType && t != bigRatType:
		made = reflect.New(t.Elem())
		err = c.give(s, v, made.Elem(), depth+1)
	case s.Kind == List && t.Kind() == reflect.Slice:
		made, err = c.giveList(s, v, t, depth)
	case t.Kind() == reflect.Struct && (s.Kind == Record || s.Kind == Data && len(s.Names) == 1 && t != constructedType):
		places, err := s.placesIn(t)
		for i := 0; i < len(places) && err == nil; i++ {
			if err = c.give(s.part(i), v.Fields()[i], into.Field(places[i]), depth+1); err != nil {
				err = s.atPart(i, err)
			}
		}
		return err
	case s.Kind == Record && isStringMap(t):
		made = reflect.MakeMap(t)
		for i, name := range s.Names {
			field := reflect.New(t.Elem()).Elem()
			if err := c.give(s.Parts[i], v.Fields()[i], field, depth+1); err != nil {
				return atField(name, err)
			}
			made.SetMapIndex(reflect.ValueOf(name), field)
		}
	case s.Kind == Data && t == constructedType:
		data := Constructed{Constructor: s.Names[v.Ctor()]}
		for i, field := range s.Fields(v.Ctor()) {
			data.Fields = append(data.Fields, nil)
			if err := c.give(field, v.Fields()[i], reflect.ValueOf(&data.Fields[i]).Elem(), depth+1); err != nil {
				return atField(data.Constructor, atIndex(i, err))
			}
		}
		made = reflect.ValueOf(data)
	default:
		return errGoType(s, t)
	}
	if err == nil {
		into.Set(made)
	}
	return err
}

func (c *goConversion) giveList(s *Shape, v eval.Value, t reflect.Type, depth int) (reflect.Value, error) {
	length := 0
	for rest := v; rest.Ctor() == 1; rest = rest.Fields()[1] {
		length++
	}
	items := reflect.MakeSlice(t, length, length)
	for i := range length {
		if err := c.give(s.Parts[0], v.Fields()[0], items.Index(i), depth+1); err != nil {
			return items, atIndex(i, err)
		}
		v = v.Fields()[1]
	}
	return items, nil
}
