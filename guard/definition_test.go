package guard

import (
	"bytes"
	"testing"

	"github.com/go-json-experiment/json/jsontext"
)

func TestOnlyAChangeOfMeaningChangesADefinition(t *testing.T) {
	schema := func(s string) string { return `{"name":"a","inputSchema":{"properties":{"p":` + s + `}}}` }
	for _, test := range []struct {
		a, b string
		same bool
	}{
		{`{"name":"a","title":null,"annotations":{"title":null}}`, `{ "name":"\u0061"}`, true},
		{schema(`{"maximum":100.0,"enum":["b","a"]}`), schema(`{"enum":["a","b"],"maximum":1e2}`), true},
		{schema(`{"anyOf":[{"required":["y","x"]},{"type":"null"}]}`), schema(`{"anyOf":[{"type":"null"},{"required":["x","y"]}]}`), true},
		{schema(`{"required":[]}`), schema(`{}`), true},
		{schema(`{"default":{"enum":[1,2]}}`), schema(`{"default":{"enum":[2,1]}}`), false},
		{schema(`{"default":null}`), schema(`{}`), false},
		{schema(`{"enum":[]}`), schema(`{}`), false},
		{schema(`{"prefixItems":[true,false]}`), schema(`{"prefixItems":[false,true]}`), false},
		{schema(`{"const":9007199254740993}`), schema(`{"const":9007199254740992}`), false},
		{`{"name":"a","annotations":{"readOnlyHint":false}}`, `{"name":"a","annotations":{"readOnlyHint":true}}`, false},
	} {
		a, b := normalize(jsontext.Value(test.a)), normalize(jsontext.Value(test.b))
		if bytes.Equal(a, b) != test.same || !bytes.Equal(normalize(a), a) {
			t.Errorf("%s and %s are spelled %s and %s", test.a, test.b, a, b)
		}
	}
}
