package core

import (
	"encoding/binary"
	"math"
	"math/big"
)

const magic = "O1"

const (
	tagData = 0x01
	tagFunc = 0x02

	tagTypeVar    = 0x04
	tagFunType    = 0x05
	tagDataType   = 0x06
	tagRecType    = 0x07
	tagRecordType = 0x08

	tagVar    = 0x10
	tagInt    = 0x11
	tagBool   = 0x12
	tagLam    = 0x14
	tagApp    = 0x15
	tagLet    = 0x16
	tagIf     = 0x17
	tagPrim   = 0x18
	tagRef    = 0x19
	tagSelf   = 0x1A
	tagCtor   = 0x1B
	tagMatch  = 0x1C
	tagRecord = 0x1D
	tagField  = 0x1E
	tagRat    = 0x1F
	tagFloat  = 0x20
)

// FloatBits returns the bits that identify f: its own, or the one quiet
// pattern that stands for every NaN.
func FloatBits(f float64) uint64 {
	if math.IsNaN(f) {
		return 0x7FF8000000000000
	}
	return math.Float64bits(f)
}

// Encode returns the canonical bytes of d.
func Encode(d Def) []byte {
	e := append(make(encoder, 0, 512), magic...)
	switch d := d.(type) {
	case *Data:
		e = e.tag(tagData).count(d.TypeVars).count(len(d.Ctors))
		for _, fields := range d.Ctors {
			e = e.types(fields)
		}
	case *Func:
		e = e.tag(tagFunc).count(d.TypeVars).typ(d.Type).term(d.Body).count(len(d.Props))
		for _, prop := range d.Props {
			e = e.types(prop.Binders).term(prop.Body)
		}
	}
	return e
}

// AppendType appends the canonical bytes of t to b.
func AppendType(b []byte, t Type) []byte { return encoder(b).typ(t) }

// AppendTerm appends the canonical bytes of t to b.
func AppendTerm(b []byte, t Term) []byte { return encoder(b).term(t) }

type encoder []byte

func (e encoder) tag(b byte) encoder   { return append(e, b) }
func (e encoder) count(n int) encoder  { return binary.BigEndian.AppendUint32(e, uint32(n)) }
func (e encoder) str(s string) encoder { return append(e.count(len(s)), s...) }
func (e encoder) hash(h Hash) encoder  { return append(e, h[:]...) }

func (e encoder) flag(set bool) encoder {
	if set {
		return e.tag(1)
	}
	return e.tag(0)
}

func (e encoder) bigint(n *big.Int) encoder {
	magnitude := n.Bytes()
	return append(e.flag(n.Sign() < 0).count(len(magnitude)), magnitude...)
}

func (e encoder) types(all []Type) encoder {
	e = e.count(len(all))
	for _, t := range all {
		e = e.typ(t)
	}
	return e
}

func (e encoder) typ(t Type) encoder {
	switch t := t.(type) {
	case Base:
		return e.tag(byte(t))
	case TypeVar:
		return e.tag(tagTypeVar).count(int(t))
	case *FunType:
		return e.tag(tagFunType).typ(t.From).typ(t.To)
	case *DataType:
		return e.tag(tagDataType).hash(t.Hash).types(t.Args)
	case *RecType:
		return e.tag(tagRecType).types(t.Args)
	case *RecordType:
		e = e.tag(tagRecordType).count(len(t.Names))
		for i, name := range t.Names {
			e = e.str(name).typ(t.Types[i])
		}
		return e
	}
	panic("core: incomplete type")
}

func (e encoder) terms(all []Term) encoder {
	e = e.count(len(all))
	for _, t := range all {
		e = e.term(t)
	}
	return e
}

func (e encoder) term(t Term) encoder {
	switch t := t.(type) {
	case *Var:
		return e.tag(tagVar).count(t.Index)
	case *IntLit:
		return e.tag(tagInt).bigint(t.Value)
	case *BoolLit:
		return e.tag(tagBool).flag(t.Value)
	case *RatLit:
		return e.tag(tagRat).bigint(t.Value.Num()).bigint(t.Value.Denom())
	case *FloatLit:
		return binary.BigEndian.AppendUint64(e.tag(tagFloat), FloatBits(t.Value))
	case *Lam:
		return e.tag(tagLam).typ(t.Param).term(t.Body)
	case *App:
		return e.tag(tagApp).term(t.Fn).term(t.Arg)
	case *Let:
		return e.tag(tagLet).typ(t.Type).term(t.Bound).term(t.Body)
	case *If:
		return e.tag(tagIf).term(t.Cond).term(t.Then).term(t.Else)
	case *Prim:
		return e.tag(tagPrim).str(t.Op.String()).terms(t.Args)
	case *Ref:
		return e.tag(tagRef).hash(t.Hash).types(t.TypeArgs)
	case *Self:
		return e.tag(tagSelf).types(t.TypeArgs)
	case *Ctor:
		return e.tag(tagCtor).hash(t.Data).count(t.Index).types(t.TypeArgs).terms(t.Args)
	case *Match:
		return e.tag(tagMatch).hash(t.Data).term(t.Scrutinee).terms(t.Arms)
	case *Record:
		e = e.tag(tagRecord).count(len(t.Names))
		for i, name := range t.Names {
			e = e.str(name).term(t.Values[i])
		}
		return e
	case *Field:
		return e.tag(tagField).term(t.Record).str(t.Name)
	}
	panic("core: incomplete term")
}
