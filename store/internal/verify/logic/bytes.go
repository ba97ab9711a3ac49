package logic

import (
	"crypto/hmac"
	"crypto/sha256"
	"slices"
)

// listCtors returns the constructor of a list of integers that has an element, and the other.
func (th *Theory) listCtors(list *Sort) (cons, empty *Ctor) {
	i := slices.IndexFunc(list.Ctors, func(c *Ctor) bool { return slices.Equal(c.Fields, []*Sort{th.Int, list}) })
	require(i >= 0 && len(list.Ctors) == 2 && len(list.Ctors[1-i].Fields) == 0, ErrUnsupported, "bytes are not a list of integers")
	return list.Ctors[i], list.Ctors[1-i]
}

// Bytes says that every element of a list is from 0 to 255.
func (th *Theory) Bytes(list *Term) *Term {
	cons, _ := th.listCtors(list.Sort)
	f, isNew := th.declare(&Func{Kind: Bytes, Params: []*Sort{list.Sort}, Result: th.Bool})
	if isNew {
		x := th.Var(0, list.Sort)
		fields, more := th.Fields(cons, x), th.Is(cons, x)
		f.Body = th.Implies(more, th.And(th.Le(th.Small(th.Int, 0), fields[0]), th.Le(fields[0], th.Small(th.Int, 255)), th.Call(f, fields[1])))
		f.Sites = []Site{{Path: []*Term{more}, Args: fields[1:]}}
	}
	return th.Call(f, list)
}

// digest returns the HMAC of two values, or nil unless both are bytes.
func (th *Theory) digest(key, message *Term) *Term {
	cons, empty := th.listCtors(key.Sort)
	var data [2][]byte
	for i, list := range []*Term{key, message} {
		for ; list.Ctor == cons; list = list.Args[1] {
			n := list.Args[0].Num.Num()
			if th.Step(); n.Sign() < 0 || n.BitLen() > 8 {
				return nil
			}
			data[i] = append(data[i], byte(n.Int64()))
		}
	}
	mac, list := hmac.New(sha256.New, data[0]), th.Construct(empty)
	mac.Write(data[1])
	for _, b := range slices.Backward(mac.Sum(nil)) {
		list = th.Construct(cons, th.Small(th.Int, int64(b)), list)
	}
	return list
}
