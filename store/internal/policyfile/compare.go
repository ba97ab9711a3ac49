package policyfile

import (
	"errors"
	"maps"
	"strconv"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"oath/policy"
)

// A statement is one key of a rule, for one pattern.
type statement struct{ pattern, key string }

// statements is a policy taken apart. A demand is 0 for false, 1 for true, or a score, and a higher one
// is stricter. The other values, such as owners, have no known order, so any change to one may be laxer.
type statements struct {
	demands map[statement]float64
	others  map[statement]string
}

func statementsOf(text []byte) (statements, error) {
	var document struct {
		Rules []map[string]jsontext.Value `json:"rules"`
	}
	err := json.Unmarshal(text, &document)
	all := statements{map[statement]float64{}, map[statement]string{}}
	for _, rule := range document.Rules {
		var patterns []string
		err = errors.Join(err, json.Unmarshal(rule["names"], &patterns))
		delete(rule, "names")
		for _, pattern := range patterns {
			for key, value := range rule {
				at := statement{pattern, key}
				if demand, ordered := demandOf(policy.Rule(key), value); ordered {
					all.demands[at] = max(all.demands[at], demand)
				} else {
					all.others[at] += string(value)
				}
			}
		}
	}
	return all, err
}

func demandOf(rule policy.Rule, value jsontext.Value) (demand float64, ordered bool) {
	switch kind := value.Kind(); {
	case rule == policy.OwnerPubkey, rule == policy.OwnerSubject:
		return 0, false
	case kind == 'f':
		return 0, true
	case kind == 't':
		return 1, true
	case rule != policy.MinMutationScore: // A number may be an upper limit, for which higher is laxer.
		return 0, false
	}
	demand, err := strconv.ParseFloat(string(value), 64)
	return demand, err == nil
}

// noLaxer reports whether the policy next is clearly at least as strict as last, for every name. It
// does not work out which patterns overlap, so it may return false for a policy that is.
func noLaxer(next, last []byte) bool {
	is, err := statementsOf(next)
	was, wasErr := statementsOf(last)
	if err != nil || wasErr != nil || !maps.Equal(is.others, was.others) {
		return false
	}
	highest := map[string]float64{}
	for at, demand := range was.demands {
		if is.demands[at] < demand {
			return false
		}
		highest[at.key] = max(highest[at.key], demand)
	}
	// A new pattern may override any other, and an explicit false permits more than silence.
	for at, demand := range is.demands {
		if _, stated := was.demands[at]; !stated && (demand == 0 || demand < highest[at.key]) {
			return false
		}
	}
	return true
}
