package foreign_test

import (
	"crypto/sha256"
	"fmt"
	"strings"
	"testing"
	"testing/fstest"

	"oath/policy/principal"
	"oath/store"
	"oath/store/internal/foreign"
	. "oath/store/internal/storetest"
	"oath/store/lang/core"
	"oath/store/lang/syntax"
	"oath/store/ledger"
)

// referenceFolder writes a store of the reference implementation, in which the
// spec of g is by one author and its body by another. Only the second's envelope
// states the transition that its line made.
func referenceFolder() fstest.MapFS {
	dir := fstest.MapFS{}
	write := func(path, format string, args ...any) {
		dir[path] = &fstest.MapFile{Data: fmt.Appendf(nil, format, args...)}
	}
	defs := Must(syntax.NewMemory().Load("", Untrue+Defn("g", Magnitude, "(< x (+ 1 (f x)))")+Defn("g", "(+ x 0)", "(< x (+ 1 (f x)))")+Defn("lie", "x", Grows)))
	for _, def := range defs {
		write("objects/"+def.Hash.String()+".bin", "%s", core.Encode(def.Def))
		write("meta/"+def.Hash.String()+".json", `{"name": %q, "prop_names": ["law"], "param_names": ["n"], "proven_props": [0]}`, def.Naming.Name)
	}
	write("names.json", `{"g": "%s", "lie": "%s"}`, defs[2].Hash, defs[3].Hash)
	signed := func(by byte, revision uint64, from, to *syntax.Definition) string {
		envelope, signature := Must(principal.Sign(Keyed(by).Signer,
			principal.Envelope{Name: "g", Artifact: to.Hash.String(), Parent: from.Hash.String(), ParentRev: revision})).Text()
		return fmt.Sprintf(`,"envelope_b64":%q,"author_sig":%q`, envelope, signature)
	}
	log, anchor := "", fmt.Sprintf("%x", sha256.Sum256(nil))
	for i, fields := range []string{
		fmt.Sprintf(`"author":"first","name":"g","status":"falsified","hash":"%s"`, defs[0].Hash),
		fmt.Sprintf(`"author":"%s","name":"g","status":"accepted","hash":"%s"`, Keyed(1).Principal.Name, defs[1].Hash) + signed(1, 7, defs[0], defs[1]),
		`"author":"first","name":"g","status":"rejected","error":"expected Int"`,
		fmt.Sprintf(`"author":"%s","name":"g","status":"accepted","hash":"%s"`, Keyed(2).Principal.Name, defs[2].Hash) + signed(2, 2, defs[1], defs[2]),
		fmt.Sprintf(`"author":"first","name":"lie","status":"accepted","hash":"%s"`, defs[3].Hash),
	} {
		line := fmt.Sprintf(`{"seq":%d,"time":"2026-01-0%dT00:00:00Z","kind":"func",%s`, i+1, i+1, fields)
		anchor = fmt.Sprintf("%x", sha256.Sum256([]byte(anchor+"\n"+line+"}")))
		log += fmt.Sprintf("%s,\"chain\":%q}\n", line, anchor)
	}
	write("log.jsonl", "%s", log)
	write(ledger.PolicyPath, "%s", StrictPolicy)
	return dir
}

func migrate(b *Bench, dir fstest.MapFS) (*store.Migrated, error) {
	return b.As(Local("")).Migrate(b.T.Context(), Must(foreign.ReadStore(dir)), store.ProveOptions{})
}

func TestMigrateKeepsHistoryAndBelievesNoVerdict(t *testing.T) {
	t.Parallel()
	b := NewBench(t)
	done := Must(migrate(b, referenceFolder()))
	WantEqual(t, "names and entries", [2]int{done.Names, done.Entries}, [2]int{2, 5})
	WantEqual(t, "the first note", done.Notes[0], "lie: falsified here: law")

	g, history := b.Explain("g"), b.Log(store.LogQuery{Name: "g"})
	WantEqual(t, "the level", g.Level, ledger.Tested)
	WantEqual(t, "the rung", g.Provenance.Authorship, store.DistinctPrincipals)
	WantEqual(t, "the spec's lineage", g.Provenance.SpecLineage,
		store.Lineage{Tier: store.TierUnknown, Seq: 2, Principal: Keyed(1).Principal.Name, Auth: principal.Imported, Reason: "that entry holds no signature by its author, so there is only the store's word for who wrote it"})
	WantEqual(t, "the body's lineage", g.Provenance.BodyLineage,
		store.Lineage{Tier: store.TierKeySigned, Seq: 4, Principal: Keyed(2).Principal.Name, Auth: principal.Imported, Key: Keyed(2).Signer.Key()})
	if len(history) != 4 || history[2].Status != Rejected || !history[2].Imported || history[2].Time.Day() != 3 {
		t.Errorf("the history is %+v", history)
	}
	b.WantPolicy(StrictPolicy, 1)
	_, err := migrate(b, referenceFolder())
	WantError(t, err, "already bound")
}

func TestMigrateChecksTheChain(t *testing.T) {
	t.Parallel()
	withLog := func(edit func(lines []string) []string) fstest.MapFS {
		dir := referenceFolder()
		dir["log.jsonl"].Data = []byte(strings.Join(edit(strings.SplitAfter(string(dir["log.jsonl"].Data), "\n")), ""))
		return dir
	}
	unchained := func(line string) string { return strings.Replace(line, `"chain"`, `"other"`, 1) }
	damagedObject := referenceFolder()
	damagedObject["objects/"+strings.Repeat("a", 64)+".bin"] = &fstest.MapFile{}
	for cause, dir := range map[string]fstest.MapFS{
		"line 1 breaks the hash chain": withLog(func(l []string) []string { l[0] = strings.Replace(l[0], "first", "other", 1); return l }),
		"line 2 has seq 3":             withLog(func(l []string) []string { return append(l[:1], l[2:]...) }),
		"line 5 has no chain":          withLog(func(l []string) []string { l[4] = unchained(l[4]); return l }),
		"line 5:":                      withLog(func(l []string) []string { l[4] = l[4][:30]; return l }),
		"another hash":                 damagedObject,
		"not a store of the reference": {},
	} {
		_, err := foreign.ReadStore(dir)
		WantError(t, err, cause)
	}
	for note, dir := range map[string]fstest.MapFS{
		"the log does not show who bound": withLog(func(l []string) []string { return l[:4] }),
		"the log has no hash chain":       withLog(func(l []string) []string { return []string{unchained(l[0])} }),
	} {
		if done := Must(migrate(NewBench(t), dir)); done.Names != 2 || !strings.Contains(done.Notes[0], note) {
			t.Errorf("got %+v, want the note %q", done, note)
		}
	}
}
