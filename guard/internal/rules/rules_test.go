//go:build unix

package rules

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"pgregory.net/rapid"

	"oath/guard/internal/jsonrpc"
)

// tree makes a folder src, with a longer sibling and links that lead in and out.
func tree(t *testing.T) string {
	root, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	for _, folder := range []string{"src/a/b", "src2", "out/deep"} {
		if err := os.MkdirAll(filepath.Join(root, folder), 0o700); err != nil {
			t.Fatal(err)
		}
	}
	for link, target := range map[string]string{"src/exit": "out/deep", "src/inner": "src/a/b", "src/dangling": "out/new", "out/entry": "src/a"} {
		if err := os.Symlink(filepath.Join(root, target), filepath.Join(root, link)); err != nil {
			t.Fatal(err)
		}
	}
	return root
}

func parse(t rapid.TB, text string) (list []Rule) {
	if err := json.Unmarshal([]byte("["+text+"]"), &list); err != nil {
		t.Fatal(err)
	}
	for _, rule := range list {
		if _, err := rule.Check(); err != nil {
			t.Fatal(err)
		}
	}
	return list
}

func TestConditions(t *testing.T) {
	root := tree(t)
	const inSrc = `{"under":"@/src"}`
	for _, test := range []struct {
		condition, value string
		want             match
	}{
		{inSrc, `"@/src/new/file"`, surely},
		{inSrc, `"@/src/"`, surely},
		{inSrc, `"@/src/a/../x"`, surely},
		{inSrc, `"@/src/inner/x"`, surely},
		{inSrc, `["@/src/x","@/src/y"]`, surely},
		{inSrc, `["@/src/x","@/out/y"]`, partly},
		{inSrc, `"@/src2/x"`, never},
		{inSrc, `"@/src/../out/x"`, never},
		{inSrc, `"@/src/exit/x"`, never},
		{inSrc, `"@/src/exit/../x"`, partly},
		{inSrc, `"@/src/inner/../../x"`, partly},
		{inSrc, `"@/src/dangling"`, partly},
		{inSrc, `"@/out/entry"`, partly},
		{inSrc, `"@/src/dangling/x"`, perhaps},
		{inSrc, `"@/SRC/x"`, perhaps},
		{inSrc, `"@/src/.. "`, perhaps},
		{inSrc, `"@/src/%2e%2e/x"`, perhaps},
		{inSrc, `"src/x"`, perhaps},
		{inSrc, `{"a":"@/src/x"}`, perhaps},
		{inSrc, `[]`, never},
		{`{"equals":{"a":1,"b":2}}`, `{"b":2, "a":1}`, surely},
		{`{"equals":1}`, `1.0`, perhaps},
		{`{"equals":true}`, `"true"`, perhaps},
		{`{"equals":"prod"}`, `"Prod "`, perhaps},
		{`{"equals":"prod"}`, `["prod"]`, partly},
		{`{"equals":"prod"}`, `"production"`, never},
		{`{"one_of":["a","b"]}`, `["b","a"]`, surely},
		{`{"one_of":["a","b"]}`, `"c"`, never},
		{`{"glob":"/a/*.md"}`, `"/a/b.md"`, surely},
		{`{"glob":"/a/*.md"}`, `"/a/b/c.md"`, partly},
		{`{"glob":"/a/**/*.md"}`, `["/a/b/c/d.md","/a/d.md"]`, surely},
		{`{"glob":"/a/**"}`, `"/a/../etc"`, partly},
		{`{"glob":"/etc/*"}`, `"/a/../etc/x"`, perhaps},
		{`{"glob":"DROP *"}`, `"drop /**/ table\nx"`, partly},
		{inSrc, `"@/src/x\n/etc/x"`, perhaps},
		{`{"glob":"@/src/**"}`, `"@/src/inner/x"`, surely},
		{`{"glob":"@/src/**"}`, `"@/src/exit/x"`, partly},
		{`{"glob":"@/src/**"}`, `"@/src/%2e%2e/x"`, partly},
		{`{"glob":"@/out/*"}`, `"@/src/exit/x"`, perhaps},
		{`{"glob":"@/out/*"}`, `"@/src/dangling"`, perhaps},
		{`{"glob":"@/out/*"}`, `"@//out/x"`, perhaps},
		{`{"glob":"@/out/*"}`, `"~/out/x"`, perhaps},
		{`{"glob":"@/out/*"}`, `"@/src/x"`, never},
		{`{"glob":"@/src/exit/*"}`, `"@/out/deep/x"`, perhaps},
		{`{"glob":"*.env"}`, `"@/.env/."`, perhaps},
		{`{"glob":"*.env"}`, `"'.env' "`, perhaps},
		{`{"glob":"*.env"}`, `"file://@/%2eenv"`, perhaps},
		{`{"glob":"*.env"}`, `"src/main.go"`, never},
		{`{"equals":"@/out/deep/x"}`, `"@/out/./deep/x"`, perhaps},
		{`{"one_of":["@/out/deep/x"]}`, `"@/src/exit/x"`, perhaps},
		{`{"equals":"@/out/deep/x"}`, `"@/out/deep/y"`, never},
		{`{"glob":"a.?"}`, `"abc"`, never},
	} {
		fill := func(s string) jsontext.Value { return jsontext.Value(strings.ReplaceAll(s, "@", root)) }
		decide := func(rules string, reads ...string) Outcome {
			policy := Policy{Reads: reads, Rules: parse(t, fmt.Sprintf(rules, fill(test.condition)))}
			return Decide(policy, Call{Tool: "t", Arguments: jsonrpc.Object{{Name: "a", Value: fill(test.value)}}}, OnDisk).Outcome
		}
		allow, deny := decide(`{"tool":"t","when":{"a":%s},"then":"allow"}`), decide(`{"tool":"t","when":{"a":%s},"then":"deny"}`, "t")
		if (allow == Allow) != (test.want == surely) || deny != []Outcome{Pass, Ask, Deny, Deny}[test.want] {
			t.Errorf("%s on %s: an allow gives %s, and a deny on a read %s", test.condition, test.value, allow, deny)
		}
	}
}

func TestACallWithTooManyPathsIsAskedAbout(t *testing.T) {
	policy := Policy{Rules: parse(t, `{"tool":"t","when":{"a":{"under":"/src"}},"then":"allow"}`)}
	for count, want := range map[int]Outcome{maxPaths / 2: Allow, 2 * maxPaths: Ask} {
		list, lookups := []byte(`["/src"`), 0
		for n := range count {
			list = fmt.Appendf(list, `,"/src/%d"`, n)
		}
		got := Decide(policy, Call{Tool: "t", Arguments: jsonrpc.Object{{Name: "a", Value: append(list, ']')}}}, func(path string) (string, bool) { lookups++; return path, true })
		if got.Outcome != want || lookups > maxPaths {
			t.Errorf("%d paths: %s after %d look-ups", count, got.Outcome, lookups)
		}
	}
}

func TestScopes(t *testing.T) {
	root := tree(t)
	arguments := func(s string) jsonrpc.Object { return jsonrpc.Members([]byte(strings.ReplaceAll(s, "@", root))) }
	scope, err := ScopeOf(arguments(`{"path":"@/src/a/x","where":"@/src/y","mode":"append","content":"/* text */"}`), Here, nil)
	if err != nil || scope.Folder != root+"/src" || !slices.Equal(scope.Keys, []string{"path", "where"}) {
		t.Fatalf("got %v, %v", scope, err)
	}
	for call, want := range map[string]bool{
		`{"path":"@/src/z","edits":[{"oldText":"// a","newText":"/b"}],"dryRun":true}`: true,
		`{"path":"@/src/exit/z"}`:                        false,
		`{"path":"@/src/z","where":"relative"}`:          false,
		`{"path":"@/src/z","destination":"z"}`:           false,
		`{"path":"@/src/z","also":[{"x":["@/out"]}]}`:    false,
		`{"path":"@/src/z","contents":{"@/out/x":""}}`:   false,
		`{"path":"@/src/z","mode":"append","data":"x"}`:  true,
		`{"path":"@/src/z","mode":"delete"}`:             false,
		`{"path":"@/src/z","output":"x/../../out"}`:      false,
		`{"path":"@/src/z","output":".profile"}`:         false,
		`{"path":"@/src/z","context":"@/out"}`:           false,
		`{"path":"@/src/z","dest_str":"@/out"}`:          false,
		`{"path":"@/src/z","command":"rm -r ~"}`:         false,
		`{"path":"@/src/z","also":"@/src/a\n@/out"}`:     false,
		`{"path":"@/src/z","remove":{"a/../../x":true}}`: false,
		`{"content":"x"}`:                                false,
	} {
		if scope.Covers(arguments(call), OnDisk) != want {
			t.Errorf("%s: want %v", call, want)
		}
	}
	for call, folder := range map[string]string{`{"n":1}`: Here, `{"path":"x"}`: Here, `{"path":"@/src2/x"}`: root + "/src", `{"path":"@/x"}`: "src"} {
		if scope, err := ScopeOf(arguments(call), folder, nil); err == nil {
			t.Errorf("%s under %s gives %v", call, folder, scope)
		}
	}
}

func TestADenyHoldsHoweverItsKeyIsSpelled(t *testing.T) {
	policy := Policy{Reads: []string{"t"}, Rules: parse(t, `{"tool":"t","when":{"file_path":"any"},"then":"deny"}`)}
	for key, want := range map[string]Outcome{"filePath": Deny, "FILE-PATH": Deny, "path": Pass} {
		if got := Decide(policy, Call{Tool: "t", Arguments: jsonrpc.Object{{Name: key, Value: jsonrpc.Quote("x")}}}, OnDisk); got.Outcome != want {
			t.Errorf("%s: %s", key, got.Outcome)
		}
	}
}

func TestNothingCoversTheGuardsOwnFiles(t *testing.T) {
	root := tree(t)
	policy := Policy{Own: []string{root + "/out/deep"}}
	for call, want := range map[string]Outcome{
		`{"path":"@/src/exit/x"}`:                             Ask,
		`{"path":"~/out/deep/x"}`:                             Ask,
		`{"path":"$HOME/out/deep/x"}`:                         Ask,
		`{"path":"../../out/deep/x"}`:                         Ask,
		`{"path":" '@/out/deep/x'"}`:                          Ask,
		`{"uri":"file://@/out/d%65ep/x"}`:                     Ask,
		`{"output":"out/deep/x"}`:                             Ask,
		`{"source":"@/out"}`:                                  Ask,
		`{"newPath":"~/out"}`:                                 Ask,
		`{"source":"@/src"}`:                                  Allow,
		`{"repo_path":"@","files":["src/x"],"branch":"deep"}`: Allow,
		`{"path":"~/out/deeper","content":"@/out/deep"}`:      Allow,
	} {
		c := Call{Tool: "t", Arguments: jsonrpc.Members([]byte(strings.ReplaceAll(call, "@", root))), Grants: []Grant{{}}}
		if got := Decide(policy, c, OnDisk); got.Outcome != want {
			t.Errorf("%s: %s", call, got.Outcome)
		}
	}
}

func TestLinksNamesTheLinkItself(t *testing.T) {
	root := tree(t)
	if err := os.Symlink(root+"/out/deep", root+"/src/deep"); err != nil {
		t.Fatal(err)
	}
	call := strings.ReplaceAll(`{"paths":["@/src/a/x","@/src/deep/x","@/src/deep/y/z","@/src/dangling"]}`, "@", root)
	if got := Links(jsonrpc.Members([]byte(call)), OnDisk); !maps.Equal(got, map[string]string{root + "/src/deep": root + "/out/deep", root + "/src/dangling": ""}) {
		t.Error(got)
	}
}

// The model knows by construction which values meet which conditions.
func TestNoCallRunsUnlessSomethingCoversIt(t *testing.T) {
	root := tree(t)
	inside, outside := []string{"/src/x", "/src/a/../y"}, []string{"/src2/x", "/src/../out/x", "/src/exit/x"}
	tools, keys := []string{"edit", "drop_a", "look"}, []string{"path", "file"}
	conditions := map[string]func(string) bool{
		`"any"`:                           func(string) bool { return true },
		`{"under":"` + root + `/src"}`:    func(v string) bool { return slices.Contains(inside, v) },
		`{"equals":"` + root + `/src/x"}`: func(v string) bool { return v == "/src/x" },
	}
	texts := slices.Sorted(maps.Keys(conditions))
	rapid.Check(t, func(t *rapid.T) {
		for range 50 {
			values := rapid.MapOf(rapid.SampledFrom(keys), rapid.SampledFrom(slices.Concat(inside, outside))).Draw(t, "arguments")
			rarely := rapid.Map(rapid.IntRange(0, 5), func(n int) bool { return n == 5 })
			c := Call{Tool: rapid.SampledFrom(tools).Draw(t, "tool"), Changed: rarely.Draw(t, "changed"), Unusual: rarely.Draw(t, "unusual"), Quorum: rapid.IntRange(0, 2).Draw(t, "quorum")}
			inFolder := len(values) > 0
			for key, value := range values {
				c.Arguments = append(c.Arguments, jsonrpc.Member{Name: key, Value: jsonrpc.Quote(root + value)})
				inFolder = inFolder && slices.Contains(inside, value)
			}
			approvers := map[string]bool{}
			for range rapid.IntRange(0, 3).Draw(t, "grants") {
				grant := Grant{Approver: rapid.SampledFrom([]string{"a", "b"}).Draw(t, "approver"), Scope: Scope{Folder: rapid.SampledFrom([]string{"", root + "/src"}).Draw(t, "folder")}}
				if c.Grants = append(c.Grants, grant); grant.Scope.Folder == "" || inFolder {
					approvers[grant.Approver] = true
				}
			}
			policy, matched := Policy{Reads: []string{"look"}}, map[Outcome]bool{}
			for range rapid.IntRange(0, 3).Draw(t, "rules") {
				rule := Rule{Tool: rapid.SampledFrom(append(tools, "drop_*", "*")).Draw(t, "pattern"), When: map[string]jsontext.Value{}, Then: rapid.SampledFrom([]Outcome{Allow, Allow, Ask, Deny}).Draw(t, "then")}
				holds := strings.HasPrefix(c.Tool, strings.TrimSuffix(rule.Tool, "*"))
				for key, text := range rapid.MapOf(rapid.SampledFrom(keys), rapid.SampledFrom(texts)).Draw(t, "when") {
					value, given := values[key]
					rule.When[key], holds = jsontext.Value(text), holds && conditions[text](value) && (given || rule.Then == Allow)
				}
				for key := range values {
					holds = holds && (rule.Then != Allow || rule.When[key] != nil)
				}
				policy.Rules, matched[rule.Then] = append(policy.Rules, rule), matched[rule.Then] || holds
			}
			want := Ask
			switch {
			case matched[Deny]:
				want = Deny
			case matched[Ask] || c.Changed:
			case c.Tool == "look":
				want = Pass
			case !c.Unusual && (matched[Allow] || len(approvers) >= max(1, c.Quorum)):
				want = Allow
			}
			if got := Decide(policy, c, OnDisk); got.Outcome != want || policy.AlwaysPasses(c.Tool) && !c.Changed && want != Pass {
				t.Fatalf("got %+v, want %s", got, want)
			}
		}
	})
}
