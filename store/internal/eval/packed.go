package eval

// A long string that enters a Runner is not built cell by cell, which would take 80 bytes
// for each character. Each of its suffixes is a Value that points to the one array of
// characters. The low half of its n is the constructor, as for any cell, and the high
// half counts the characters that are left. Formatting and shrinking never meet one.

const oneCharacter = 1 << 32

type packedText struct {
	codes []rune
	link  Form
	end   Value
}

func (*packedText) kind() Kind { return KindData }

// Packed returns a value that acts as a chain of link's cells, one for each of the
// codes, and then end. There must be from 1 to 2³¹-1 codes, which never change.
func Packed(end, link Form, codes []rune) Value {
	return Value{int64(len(codes))*oneCharacter | link.empty.n, &object{class: &packedText{codes, link, end.empty}}}
}

// isPacked is only for a value of a datatype or a record.
func (v Value) isPacked() bool { return v.n >= oneCharacter }

// field returns the character (0) or the rest (1) of v, which is a suffix of t.
func (t *packedText) field(v Value, i int32) Value {
	left := int(v.n >> 32)
	if i == 0 {
		return Int(int64(t.codes[len(t.codes)-left]))
	} else if left == 1 {
		return t.end
	}
	return Value{v.n - oneCharacter, v.p}
}

// unpacked returns v with an ordinary first cell.
func (v Value) unpacked() Value {
	if t, packed := v.p.class.(*packedText); packed {
		return t.link.With(t.field(v, 0), t.field(v, 1))
	}
	return v
}

// PackedCodes returns the characters of a string that Packed made, or of a suffix of
// one. For any other string it returns nil. Callers must not change them.
func (v Value) PackedCodes() []rune {
	if !v.isPacked() {
		return nil
	}
	codes := v.p.class.(*packedText).codes
	return codes[len(codes)-int(v.n>>32):]
}
