package boundary

// This file passes Go values through a type variable.

import (
	"encoding/binary"
	"fmt"
	"math/big"
	"reflect"
	"slices"
	"strconv"

	"oath/store/internal/eval"
	"oath/store/lang/core"
)

// numbering returns the table that gives each distinct value a number. Its keys come from describe.
func (c *goConversion) numbering() map[string]int {
	if c.numbers == nil {
		c.numbers = map[string]int{}
	}
	return c.numbers
}

func (c *goConversion) takeOpaque(from reflect.Value, depth int) (eval.Value, error) {
	key, err := c.describe(nil, from, depth)
	if err != nil {
		return eval.Value{}, err
	}
	number, known := c.numbering()[string(key)]
	if !known {
		number = len(c.numbers)
		c.numbers[string(key)] = number
	}
	var held any
	if from.IsValid() {
		held = from.Interface()
	}
	return eval.Opaque(number, held), nil
}

// describe appends bytes that are the same for two values if == is to find them equal.
func (c *goConversion) describe(key []byte, v reflect.Value, depth int) (_ []byte, err error) {
	if err := c.step(depth); err != nil {
		return nil, err
	}
	word := func(tag byte, text string) []byte {
		return append(binary.AppendUvarint(append(key, tag), uint64(len(text))), text...)
	}
	switch kind := v.Kind(); {
	case !v.IsValid() || (kind == reflect.Pointer || kind == reflect.Func || kind == reflect.Chan) && v.IsNil():
		return word('n', ""), nil
	case v.CanInt():
		return word('i', strconv.FormatInt(v.Int(), 16)), nil
	case v.CanUint():
		return word('i', strconv.FormatUint(v.Uint(), 16)), nil
	case v.Type() == bigIntType && v.CanInterface():
		return word('i', v.Interface().(*big.Int).Text(16)), nil
	case v.Type() == bigRatType && v.CanInterface():
		r := v.Interface().(*big.Rat)
		return word('r', r.Num().Text(16)+"/"+r.Denom().Text(16)), nil
	case v.CanFloat():
		return word('f', strconv.FormatUint(core.FloatBits(v.Float()), 16)), nil
	case kind == reflect.Bool:
		return word('b', strconv.FormatBool(v.Bool())), nil
	case kind == reflect.String:
		return word('s', v.String()), nil
	case kind == reflect.Pointer || kind == reflect.Interface:
		return c.describe(key, v.Elem(), depth+1)
	case kind == reflect.Slice || kind == reflect.Array:
		key = word('l', strconv.Itoa(v.Len()))
		for i := 0; i < v.Len() && err == nil; i++ {
			key, err = c.describe(key, v.Index(i), depth+1)
		}
		return key, err
	case kind == reflect.Struct:
		key = word('t', v.Type().PkgPath()+" "+v.Type().String())
		for i := 0; i < v.NumField() && err == nil; i++ {
			key, err = c.describe(key, v.Field(i), depth+1)
		}
		return key, err
	case kind == reflect.Map:
		var entries []string
		for at := v.MapRange(); at.Next(); {
			entry, err := c.describe(nil, at.Key(), depth+1)
			if err == nil {
				entry, err = c.describe(entry, at.Value(), depth+1)
			}
			if err != nil {
				return nil, err
			}
			entries = append(entries, string(entry))
		}
		slices.Sort(entries)
		key = word('m', strconv.Itoa(len(entries)))
		for _, entry := range entries {
			key = append(key, entry...)
		}
		return key, nil
	}
	return nil, fmt.Errorf("%v cannot be compared, so a type variable cannot hold it", v.Type())
}

func giveOpaque(v eval.Value, into reflect.Value) error {
	switch held := reflect.ValueOf(v.Held()); {
	case !held.IsValid() && into.Kind() == reflect.Interface:
		into.SetZero()
	case held.IsValid() && held.Type().AssignableTo(into.Type()):
		into.Set(held)
	case held.CanInt() && (into.CanInt() || into.CanUint()):
		return giveInteger(eval.Int(held.Int()), into)
	default:
		return fmt.Errorf("the %T that was passed in does not fit in %v", v.Held(), into.Type())
	}
	return nil
}
