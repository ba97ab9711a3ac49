package guard

import (
	"bytes"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"oath/guard/internal/jsonrpc"
)

// schemaDepth bounds how deep a schema is normalized. Below it, a change of order counts as a change.
const schemaDepth = 32

// normalize rewrites a tool's definition so that equal meanings have equal bytes. From run
// to run, a server may change the order of keys and of sets, how it writes a number, and
// whether it writes empty members.
func normalize(definition jsontext.Value) jsontext.Value {
	definition = definition.Clone()
	if definition.Canonicalize(jsontext.CanonicalizeRawInts(false), jsontext.AllowInvalidUTF8(true)) != nil || definition.Kind() != '{' {
		return definition
	}
	members := jsonrpc.Members(definition)
	for i, member := range members {
		switch member.Name {
		case "inputSchema", "outputSchema":
			members[i].Value = normalizeSchema(member.Value, schemaDepth)
		case "annotations", "execution", "_meta":
			if member.Value.Kind() == '{' {
				members[i].Value = slices.DeleteFunc(jsonrpc.Members(member.Value), isEmpty).JSON()
			}
		}
	}
	return slices.DeleteFunc(members, isEmpty).JSON()
}

func isEmpty(m jsonrpc.Member) bool {
	return slices.Contains([]string{"null", "{}", "[]"}, string(m.Value))
}

// normalizeSchema sorts the lists that JSON Schema reads as sets. It follows the
// keywords, since the order within a default or a constant does count.
func normalizeSchema(schema jsontext.Value, depth int) jsontext.Value {
	if schema.Kind() != '{' || depth == 0 {
		return schema
	}
	inner := func(v jsontext.Value) jsontext.Value { return normalizeSchema(v, depth-1) }
	members := jsonrpc.Members(schema)
	for i, member := range members {
		switch member.Name {
		case "required", "enum", "type":
			members[i].Value = sortedList(member.Value, jsontext.Value.Clone)
		case "anyOf", "oneOf", "allOf":
			members[i].Value = sortedList(member.Value, inner)
		case "items", "additionalProperties", "not", "if", "then", "else", "contains", "propertyNames":
			members[i].Value = inner(member.Value)
		case "properties", "patternProperties", "$defs", "definitions":
			if named := jsonrpc.Members(member.Value); named != nil {
				for j := range named {
					named[j].Value = inner(named[j].Value)
				}
				members[i].Value = named.JSON()
			}
		}
	}
	return slices.DeleteFunc(members, func(m jsonrpc.Member) bool { return (m.Name == "required" || m.Name == "properties") && isEmpty(m) }).JSON()
}

func sortedList(list jsontext.Value, each func(jsontext.Value) jsontext.Value) jsontext.Value {
	items := jsonrpc.Elements(list)
	if items == nil {
		return list
	}
	spelled := make([][]byte, len(items))
	for i, item := range items {
		spelled[i] = each(item)
	}
	slices.SortFunc(spelled, bytes.Compare)
	return slices.Concat([]byte("["), bytes.Join(spelled, []byte(",")), []byte("]"))
}
