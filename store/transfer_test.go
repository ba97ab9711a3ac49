package store

import (
	"archive/tar"
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"
	"testing/fstest"

	"oath/policy"
	"oath/policy/principal"
	"oath/store/lang/core"
	"oath/store/lang/syntax"
	"oath/store/ledger"
)

func (b *bench) take(bundle []byte, as string) outcomes {
	b.t.Helper()
	return b.outcomes(b.As(keyed(3)).Import(b.t.Context(), bundle, as, PutOptions{}))
}

// repacked returns a bundle with each file edited, or left out if edit returns nil.
func repacked(t *testing.T, bundle []byte, edit func(name string, data []byte) []byte) []byte {
	var out bytes.Buffer
	from, to := tar.NewReader(bytes.NewReader(bundle)), tar.NewWriter(&out)
	for header, err := from.Next(); !errors.Is(err, io.EOF); header, err = from.Next() {
		if data := edit(header.Name, must(io.ReadAll(from))); data != nil {
			wantEqual(t, "adding a file", addFile(to, header.Name, data), nil)
		}
	}
	wantEqual(t, "closing the bundle", to.Close(), nil)
	return out.Bytes()
}

func TestImport(t *testing.T) {
	needSolver(t)
	t.Parallel()
	source := newBench(t)
	root := source.put(local("a"), lemmaAndUser).are(accepted, accepted, accepted).Hash
	job, _, err := source.view().job(must(source.view().at(source.head())))
	source.check(err)
	lemma, goal := source.citingProofs(*job)
	source.check(source.As(local("a")).accept(t.Context(), []Evidence{lemma, goal}))
	bundle := must(source.view().Export("bigger")).Data

	t.Run("into an empty store", func(t *testing.T) {
		b := newBench(t, rule("*", on(policy.RequireProven)))
		wantEqual(t, "the root", b.take(bundle, "theirs").are(accepted, accepted, accepted).Hash, root)
		wantEqual(t, "the author", b.explain("theirs").Provenance.BodyAuthor, keyed(3).Principal.Name)
		b.take(bundle, "").are(accepted)
	})
	t.Run("onto a dependency that is not proven", func(t *testing.T) {
		b := newBench(t)
		b.put(local("a"), strings.TrimSuffix(lemmaAndUser, user)).are(accepted, accepted)
		wantEqual(t, "the level", b.take(bundle, "").are(accepted).Level, ledger.Proven)
	})
	t.Run("beside a name in use", func(t *testing.T) {
		b := newBench(t)
		mine := b.put(local("a"), defn("size", "x")).are(accepted).Hash
		b.take(bundle, "").are(accepted, accepted, accepted)
		wantEqual(t, "size", b.holds("size"), mine)
	})
	t.Run("under a policy that blocks a dependency", func(t *testing.T) {
		newBench(t, rule("size", ownedBy(keyed(1)))).take(bundle, "").are(accepted, blocked, blocked)
	})
	t.Run("with a false proof", func(t *testing.T) {
		misplaced := repacked(t, bundle, func(_ string, data []byte) []byte {
			return bytes.ReplaceAll(data, []byte(`"hash": "`+source.holds("size").String()), []byte(`"hash": "`+root.String()))
		})
		wantEqual(t, "the level", newBench(t).take(misplaced, "").are(accepted, accepted, accepted).Level, ledger.Tested)
	})
	t.Run("damaged", func(t *testing.T) {
		b, size := newBench(t), source.holds("size").String()
		editing := func(file string, replacement []byte) []byte {
			return repacked(t, bundle, func(name string, data []byte) []byte {
				if strings.Contains(name, file) {
					return replacement
				}
				return data
			})
		}
		for cause, damaged := range map[string][]byte{
			"another hash": editing(size, []byte("other")), size[:12]: editing(size, nil), "root.json": editing(bundleRoot, nil),
			"naming.json": editing(bundleNaming, []byte("[")), "bundle": bundle[:700],
		} {
			_, err := b.As(local("a")).Import(t.Context(), damaged, "", PutOptions{})
			wantError(t, err, cause)
		}
		wantEqual(t, "the head", b.head(), 0)
	})
}

// referenceFolder writes a store of the reference implementation, in which the
// spec of g is by one author and its body by another. Only the second's envelope
// states the transition that its line made.
func referenceFolder() fstest.MapFS {
	dir := fstest.MapFS{}
	write := func(path, format string, args ...any) {
		dir[path] = &fstest.MapFile{Data: fmt.Appendf(nil, format, args...)}
	}
	defs := must(syntax.NewMemory().Load("", untrue+defn("g", magnitude, "(< x (+ 1 (f x)))")+defn("g", "(+ x 0)", "(< x (+ 1 (f x)))")+defn("lie", "x", grows)))
	for _, def := range defs {
		write("objects/"+def.Hash.String()+".bin", "%s", core.Encode(def.Def))
		write("meta/"+def.Hash.String()+".json", `{"name": %q, "prop_names": ["law"], "param_names": ["n"], "proven_props": [0]}`, def.Naming.Name)
	}
	write("names.json", `{"g": "%s", "lie": "%s"}`, defs[2].Hash, defs[3].Hash)
	signed := func(by byte, revision uint64, from, to *syntax.Definition) string {
		envelope, signature := must(principal.Sign(keyed(by).Signer,
			principal.Envelope{Name: "g", Artifact: to.Hash.String(), Parent: from.Hash.String(), ParentRev: revision})).Text()
		return fmt.Sprintf(`,"envelope_b64":%q,"author_sig":%q`, envelope, signature)
	}
	log, anchor := "", fmt.Sprintf("%x", sha256.Sum256(nil))
	for i, fields := range []string{
		fmt.Sprintf(`"author":"first","name":"g","status":"falsified","hash":"%s"`, defs[0].Hash),
		fmt.Sprintf(`"author":"%s","name":"g","status":"accepted","hash":"%s"`, keyed(1).Principal.Name, defs[1].Hash) + signed(1, 7, defs[0], defs[1]),
		`"author":"first","name":"g","status":"rejected","error":"expected Int"`,
		fmt.Sprintf(`"author":"%s","name":"g","status":"accepted","hash":"%s"`, keyed(2).Principal.Name, defs[2].Hash) + signed(2, 2, defs[1], defs[2]),
		fmt.Sprintf(`"author":"first","name":"lie","status":"accepted","hash":"%s"`, defs[3].Hash),
	} {
		line := fmt.Sprintf(`{"seq":%d,"time":"2026-01-0%dT00:00:00Z","kind":"func",%s`, i+1, i+1, fields)
		anchor = fmt.Sprintf("%x", sha256.Sum256([]byte(anchor+"\n"+line+"}")))
		log += fmt.Sprintf("%s,\"chain\":%q}\n", line, anchor)
	}
	write("log.jsonl", "%s", log)
	write(ledger.PolicyPath, "%s", strictPolicy)
	return dir
}

func (b *bench) migrate(dir fstest.MapFS) (*Migrated, error) {
	return b.As(local("")).Migrate(b.t.Context(), must(ReadMigration(dir)), ProveOptions{})
}

func TestMigrateKeepsHistoryAndBelievesNoVerdict(t *testing.T) {
	t.Parallel()
	b := newBench(t)
	done := must(b.migrate(referenceFolder()))
	wantEqual(t, "names and entries", [2]int{done.Names, done.Entries}, [2]int{2, 5})
	wantEqual(t, "the first note", done.Notes[0], "lie: falsified here: law")

	g, history := b.explain("g"), b.log(LogQuery{Name: "g"})
	wantEqual(t, "the level", g.Level, ledger.Tested)
	wantEqual(t, "the rung", g.Provenance.Authorship, DistinctPrincipals)
	wantEqual(t, "the spec's lineage", g.Provenance.SpecLineage,
		Lineage{Tier: TierUnknown, Seq: 2, Principal: keyed(1).Principal.Name, Auth: principal.Imported, Reason: "establishing entry carries no author envelope"})
	wantEqual(t, "the body's lineage", g.Provenance.BodyLineage,
		Lineage{Tier: TierKeySigned, Seq: 4, Principal: keyed(2).Principal.Name, Auth: principal.Imported, Key: keyed(2).Signer.Key()})
	if len(history) != 4 || history[2].Status != rejected || !history[2].Imported || history[2].Time.Day() != 3 {
		t.Errorf("the history is %+v", history)
	}
	b.wantPolicy(strictPolicy, 1)
	_, err := b.migrate(referenceFolder())
	wantError(t, err, "already bound")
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
		_, err := ReadMigration(dir)
		wantError(t, err, cause)
	}
	for note, dir := range map[string]fstest.MapFS{
		"the log does not show who bound": withLog(func(l []string) []string { return l[:4] }),
		"the log has no hash chain":       withLog(func(l []string) []string { return []string{unchained(l[0])} }),
	} {
		if done := must(newBench(t).migrate(dir)); done.Names != 2 || !strings.Contains(done.Notes[0], note) {
			t.Errorf("got %+v, want the note %q", done, note)
		}
	}
}

func FuzzReadBundle(f *testing.F) {
	var bundle bytes.Buffer
	def, archive := &core.Func{Type: core.Bool, Body: &core.BoolLit{}}, tar.NewWriter(&bundle)
	if err := errors.Join(addFile(archive, bundleObjects+core.HashOf(def).String()+".bin", core.Encode(def)),
		addJSON(archive, bundleNaming, map[core.Hash]Naming{core.HashOf(def): {Params: []string{"x"}}}),
		addJSON(archive, bundleRoot, rootFile{core.HashOf(def), "no"}), archive.Close()); err != nil {
		f.Fatal(err)
	}
	f.Add(bundle.Bytes())
	f.Fuzz(func(t *testing.T, data []byte) {
		s := Empty()
		if reports, err := s.As(local("")).Import(t.Context(), data, "", PutOptions{DryRun: true}); err == nil && len(reports) == 0 {
			t.Error("neither an error nor a report")
		}
		wantEqual(t, "closing", s.Close(), nil)
	})
}
