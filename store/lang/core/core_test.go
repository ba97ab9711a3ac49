package core_test

import (
	"bytes"
	"encoding/hex"
	"errors"
	"math"
	"math/big"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"oath/store/lang/core"
)

func unhex(t testing.TB, spaced string) []byte {
	t.Helper()
	data, err := hex.DecodeString(strings.Join(strings.Fields(spaced), ""))
	if err != nil {
		t.Fatal(err)
	}
	return data
}

var (
	someHash = core.Hash(bytes.Repeat([]byte{0xAB}, 32))
	someHex  = someHash.String()
	yes      = &core.BoolLit{Value: true}
)

// constant is the hex of a function of type Int with this body and no property.
func constant(body string) string { return "4f31 02 00000000 01 " + body + " 00000000" }

func withBody(body core.Term) core.Def { return &core.Func{Type: core.Int, Body: body} }

// encodings has every tag, each worked out by hand from the format.
func encodings() map[string]core.Def {
	ints := []core.Type{core.Int}
	return map[string]core.Def{
		constant("10 00000102"):                                         withBody(&core.Var{Index: 258}),
		constant("11 00 00000000"):                                      withBody(&core.IntLit{Value: big.NewInt(0)}),
		constant("11 01 00000002 0100"):                                 withBody(&core.IntLit{Value: big.NewInt(-256)}),
		constant("12 01"):                                               withBody(yes),
		constant("14 02 1201"):                                          withBody(&core.Lam{Param: core.Bool, Body: yes}),
		constant("15 1201 1200"):                                        withBody(&core.App{Fn: yes, Arg: &core.BoolLit{}}),
		constant("16 09 1201 1200"):                                     withBody(&core.Let{Type: core.Rat, Bound: yes, Body: &core.BoolLit{}}),
		constant("17 1201 1200 1201"):                                   withBody(&core.If{Cond: yes, Then: &core.BoolLit{}, Else: yes}),
		constant("18 00000003 6e6f74 00000001 1201"):                    withBody(&core.Prim{Op: core.OpNot, Args: []core.Term{yes}}),
		constant("19" + someHex + "00000001 01"):                        withBody(&core.Ref{Hash: someHash, TypeArgs: ints}),
		constant("1a 00000001 0a"):                                      withBody(&core.Self{TypeArgs: []core.Type{core.Float}}),
		constant("1c" + someHex + "1201 00000001 1201"):                 withBody(&core.Match{Data: someHash, Scrutinee: yes, Arms: []core.Term{yes}}),
		constant("1d 00000001 00000002 c3a9 1201"):                      withBody(&core.Record{Names: []string{"é"}, Values: []core.Term{yes}}),
		constant("1e 1201 00000001 78"):                                 withBody(&core.Field{Record: yes, Name: "x"}),
		constant("1f 01 00000001 03 00 00000001 02"):                    withBody(&core.RatLit{Value: big.NewRat(6, -4)}),
		constant("20 8000000000000000"):                                 withBody(&core.FloatLit{Value: math.Copysign(0, -1)}),
		constant("20 7ff8000000000000"):                                 withBody(&core.FloatLit{Value: math.NaN()}),
		constant("1b" + someHex + "00000002 00000001 01 00000001 1201"): withBody(&core.Ctor{Data: someHash, Index: 2, TypeArgs: ints, Args: []core.Term{yes}}),
		"4f31 02 00000001 05 0400000000 02 1201 00000001 00000001 01 1201": &core.Func{
			TypeVars: 1, Type: &core.FunType{From: core.TypeVar(0), To: core.Bool}, Body: yes, Props: []core.Prop{{Binders: ints, Body: yes}},
		},
		"4f31 01 00000001 00000002 00000000 00000003 07 00000001 01 06" + someHex + "00000000 08 00000001 00000001 61 01": &core.Data{
			TypeVars: 1,
			Ctors:    [][]core.Type{{}, {&core.RecType{Args: ints}, &core.DataType{Hash: someHash}, &core.RecordType{Names: []string{"a"}, Types: ints}}},
		},
	}
}

// decodes reports whether data decodes, and checks that it then encodes back.
func decodes(t *testing.T, data []byte) bool {
	t.Helper()
	def, err := core.Decode(data)
	if err == nil && !bytes.Equal(core.Encode(def), data) {
		t.Errorf("%x decodes, and encodes to %x", data, core.Encode(def))
	}
	return err == nil
}

func TestEncodings(t *testing.T) {
	for spaced, def := range encodings() {
		want := unhex(t, spaced)
		if got := core.Encode(def); !bytes.Equal(got, want) || !decodes(t, want) {
			t.Errorf("got %x, want %x, which must also decode", got, want)
		}
	}
}

func TestNoDamageGivesASecondEncoding(t *testing.T) {
	for spaced := range encodings() {
		data := unhex(t, spaced)
		for i := range data {
			if decodes(t, data[:i]) {
				t.Errorf("%x decodes when cut to %d bytes", data, i)
			}
			for bit := range 8 {
				damaged := slices.Clone(data)
				damaged[i] ^= 1 << bit
				decodes(t, damaged)
			}
		}
	}
}

func TestDecodeIsStrict(t *testing.T) {
	for spaced, want := range map[string]string{
		"":                                           "ends too early",
		"4f32 02":                                    "does not start with",
		"4f31 03":                                    "unknown definition tag",
		"4f31 02 00000000 03":                        "unknown type tag",
		constant("13 00000000"):                      "unknown term tag",
		constant("1201") + "00":                      "trailing bytes",
		constant("1202"):                             "neither 0 nor 1",
		constant("11 02 00000001 01"):                "neither 0 nor 1",
		constant("11 01 00000000"):                   "negative zero",
		constant("11 00 00000002 0001"):              "leading zero",
		constant("20 7ff8000000000001"):              "NaN",
		constant("20 fff8000000000000"):              "NaN",
		constant("1e 1201 00000001 ff"):              "not UTF-8",
		constant("1a ffffffff"):                      "past the limit",
		constant("18 00000001 3e 00000000"):          "unknown primitive",
		constant("1f 00 00000001 01 00 00000000"):    "not positive",
		constant("1f 00 00000001 01 01 00000001 02"): "not positive",
		constant("1f 00 00000001 02 00 00000001 04"): "lowest terms",
		constant("1f 00 00000000 00 00000001 02"):    "lowest terms",
		constant("1d 00000002 00000001 62 1201 00000001 61 1201"):  "out of order",
		constant("1d 00000002 00000001 61 1201 00000001 61 1201"):  "out of order",
		constant("11 00 00002001" + strings.Repeat("ff", 0x2001)):  "more than 65536 bits",
		constant(strings.Repeat("1401", core.MaxNodes/2) + "1201"): "more than 65536 nodes",
	} {
		_, err := core.Decode(unhex(t, spaced))
		if fault := new(core.DecodeError); !errors.As(err, &fault) || !strings.Contains(fault.Reason, want) {
			t.Errorf("%.80s: got %v, want %s", spaced, err, want)
		}
	}
}

func TestConformanceEncodings(t *testing.T) {
	root := os.Getenv("OATH_SUITES")
	if root == "" {
		t.Skip("set OATH_SUITES to the folder that holds the conformance suite")
	}
	read := func(name string) []byte {
		data, err := os.ReadFile(filepath.Join(root, "conformance", "encoding", name))
		if err != nil {
			t.Fatal(err)
		}
		return data
	}
	for line := range strings.Lines(string(read("manifest.txt"))) {
		if columns := strings.Split(line, "\t"); !strings.HasPrefix(line, "#") {
			def, err := core.Decode(read(columns[0] + ".bin"))
			if err != nil || core.HashOf(def).String() != columns[1] {
				t.Errorf("%s: got error %v, or a hash other than %s", columns[0], err, columns[1])
			}
		}
	}
	if decodes(t, read("raw_strings.bin")) {
		t.Error("the retired tags for strings decode")
	}
}

func FuzzDecode(f *testing.F) {
	for spaced := range encodings() {
		f.Add(unhex(f, spaced))
	}
	f.Fuzz(func(t *testing.T, data []byte) { decodes(t, data) })
}

func TestParseHash(t *testing.T) {
	if got, err := core.ParseHash(someHex); err != nil || got != someHash {
		t.Errorf("got %s, %v", got, err)
	}
	for _, text := range []string{"", someHex[2:], someHex + "ab", strings.ToUpper(someHex), someHex[1:] + "g"} {
		if _, err := core.ParseHash(text); err == nil {
			t.Errorf("%q is accepted", text)
		}
	}
}

func TestDepsFindsHashesEverywhere(t *testing.T) {
	data := func(n byte) []core.Type { return []core.Type{&core.DataType{Hash: core.Hash{n}}} }
	f := &core.Func{
		Type: &core.FunType{From: core.Int, To: data(9)[0]},
		Body: &core.Lam{Param: data(8)[0], Body: &core.Let{
			Type:  data(7)[0],
			Bound: &core.Ref{Hash: core.Hash{6}, TypeArgs: data(5)},
			Body:  &core.Match{Data: core.Hash{4}, Scrutinee: &core.Ctor{Data: core.Hash{3}, TypeArgs: data(2)}},
		}},
		Props: []core.Prop{{Binders: data(1), Body: &core.Self{TypeArgs: data(0)}}},
	}
	if got, want := core.Deps(f), []core.Hash{{0}, {1}, {2}, {3}, {4}, {5}, {6}, {7}, {8}, {9}}; !slices.Equal(got, want) {
		t.Errorf("got %v", got)
	}
}

func TestFieldsInstantiatesRecursion(t *testing.T) {
	a, b := core.TypeVar(0), core.TypeVar(1)
	swapping := &core.Data{TypeVars: 2, Ctors: [][]core.Type{{a, &core.RecType{Args: []core.Type{b, a}}}}}
	got := swapping.Fields(&core.DataType{Hash: someHash, Args: []core.Type{core.Int, a}}, 0)
	want := []core.Type{core.Int, &core.DataType{Hash: someHash, Args: []core.Type{a, core.Int}}}
	if !slices.EqualFunc(got, want, core.EqualTypes) {
		t.Errorf("got %v", got)
	}
}
