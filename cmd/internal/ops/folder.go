package ops

// The operations behind a folder of source. The command line reads and writes its files.

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"oath/gitjournal"
	"oath/policy/plaintext"
	"oath/policy/principal"
	"oath/store"
	"oath/store/ledger"
)

// FolderInput is a folder to put.
type FolderInput struct {
	store.Folder
	PutOptions
}

// FolderResult is what became of a folder.
type FolderResult struct {
	store.FolderReport
	Stalled string `json:"stalled,omitempty"`
}

// Reports returns the part that any put has.
func (r FolderResult) Reports() Reports { return Reports{Items: r.Items, Stalled: r.Stalled} }

// Bare returns the list, which is all that the command line prints as JSON.
func (r FolderResult) Bare() any { return r.Items }

// PutFolder puts what is new in a folder.
var PutFolder = &Op[FolderInput, FolderResult]{
	Info: Info{Name: "put_folder", Effect: Writes, Slow: true, Unlisted: true, Description: "Put the definitions of some files that the store lacks."},
	text: folderText, sign: signFolder,
	exit: func(r FolderResult) Exit { return reportsExit(r.Reports()) },
	run: func(ctx context.Context, env *Env, in FolderInput) (FolderResult, error) {
		session, opts, err := in.open(env)
		if err != nil {
			return FolderResult{}, err
		}
		report, err := session.PutFolder(ctx, in.Folder, opts)
		if report == nil {
			return FolderResult{}, err
		}
		return FolderResult{*report, env.reports(report.Items...).Stalled}, err
	},
}

func signFolder(ctx context.Context, b Backend, in *FolderInput) error {
	scope := newRemoteScope(ctx, b)
	sources := make([]string, len(in.Files))
	for i, file := range in.Files {
		sources[i] = file.Source
	}
	if err := scope.fetchWords(sources...); err != nil {
		return err
	}
	forms, err := in.Read(ctx, scope)
	if err != nil {
		return err
	}
	var versions []store.Version
	for _, form := range forms {
		if form.Def != nil {
			versions = append(versions, store.Version{Name: form.Name, Hash: form.Def.Hash})
		}
	}
	return in.sign(scope, principal.OpPut, versions...)
}

func (l *lines) leftOut(unchanged int, behind, reworded []string) {
	if unchanged > 0 {
		l.add("%s %s unchanged", Neutral, plaintext.Count(unchanged, "definition"))
	}
	if len(behind) > 0 {
		l.add("%s left as the store has them, which is newer than the files: %s", Unsure, strings.Join(behind, ", "))
	}
	if len(reworded) > 0 {
		l.add("%s not put, as only their authors can change their comments or wording: %s", Unsure, strings.Join(reworded, ", "))
	}
}

func folderText(r FolderResult) string {
	var out lines
	switch {
	case len(r.Items) == 0:
	case r.Items[0].Status == ledger.StatusRejected && r.Items[0].Seq == 0:
		for _, item := range r.Items {
			out.predicted(Bad, item, "REJECTED")
		}
		out.add("nothing was put")
		return out.String()
	default:
		out.WriteString(reportsText(r.Reports()))
	}
	out.leftOut(r.Unchanged, r.Behind, r.Reworded)
	return out.String()
}

// CheckInput is a folder to check.
type CheckInput struct {
	store.Folder
	Author string `json:"author,omitempty"`
}

// Check says what a folder would do.
var Check = &Op[CheckInput, *store.Check]{
	Info: Info{Name: "check", Slow: true, Searches: true, Unlisted: true, Description: "Test, score and prove some files under the policy, and record nothing."},
	text: checkText,
	run: func(ctx context.Context, env *Env, in CheckInput) (*store.Check, error) {
		session, err := env.sessionOf(in.Author)
		if err != nil {
			return nil, err
		}
		return session.Check(ctx, in.Folder)
	},
	exit: func(check *store.Check) (exit Exit) {
		for _, item := range check.Items {
			if item.Prediction == store.WouldFail {
				exit = exit.Worse(reportsExit(Reports{Items: []store.Report{item.Report}}))
			}
		}
		return exit
	},
}

func predictionText(item store.Checked) (mark, verdict string) {
	mark, verdict = Good, "would move"
	switch item.Prediction {
	case store.NeedsParty:
		mark, verdict = Waiting, "needs another party"
	case store.WouldFail:
		mark, verdict = Bad, "FAILS"
	}
	if item.Dependent {
		verdict += " in an update"
	}
	return mark, verdict
}

func checkSummary(check *store.Check) string {
	tally, mark := map[store.Prediction]int{}, Good
	for _, item := range check.Items {
		if tally[item.Prediction]++; item.Prediction == store.WouldFail {
			mark = Bad
		}
	}
	return fmt.Sprintf("%s %d would move, %d would need another party, %d would fail; nothing was recorded\n",
		mark, tally[store.WouldMove], tally[store.NeedsParty], tally[store.WouldFail])
}

func checkText(check *store.Check) string {
	var out lines
	for _, item := range check.Items {
		mark, verdict := predictionText(item)
		out.predicted(mark, item.Report, verdict)
	}
	out.leftOut(check.Unchanged, check.Behind, check.Reworded)
	return out.String() + checkSummary(check)
}

// The escapes of GitHub's workflow commands. Without them, a name could start a command of its own.
var (
	annotationData     = strings.NewReplacer("%", "%25", "\r", "%0D", "\n", "%0A")
	annotationProperty = strings.NewReplacer("%", "%25", "\r", "%0D", "\n", "%0A", ":", "%3A", ",", "%2C")
)

// Annotations renders a check as workflow commands, which GitHub shows beside the lines of a pull request.
func Annotations(check *store.Check) string {
	levels := map[store.Prediction]string{store.NeedsParty: "warning", store.WouldFail: "error"}
	var out lines
	for _, item := range check.Items {
		if item.Prediction == store.WouldMove {
			continue
		}
		_, verdict := predictionText(item)
		place, message := "", item.Error
		if item.File != "" {
			place = fmt.Sprintf("file=%s,line=%d,", annotationProperty.Replace(plaintext.Line(item.File)), item.Line)
		}
		if i := slices.IndexFunc(item.Props, func(p store.Property) bool { return p.Failed }); i >= 0 {
			message = cmp.Or(message, fmt.Sprintf("property %s is falsified: %s", item.Props[i].Name, item.Props[i].Evidence()))
		}
		title := plaintext.Line(strings.TrimSpace(item.Name + " " + verdict))
		out.add("::%s %stitle=%s::%s", levels[item.Prediction], place, annotationProperty.Replace(title), annotationData.Replace(plaintext.Block(message)))
	}
	return out.String() + checkSummary(check)
}

// SourcesInput selects names.
type SourcesInput struct {
	Patterns []string `json:"patterns"`
	// Heads are those of the folder that will hold them.
	Heads []gitjournal.Checkpoint `json:"heads,omitempty"`
}

// Sources returns definitions as a folder has them.
var Sources = &Op[SourcesInput, Items[store.PlainSource]]{
	Info: Info{Name: "sources", Slow: true, Unlisted: true, Description: "The source of the names that match some patterns, with plain names."},
	run: reading(func(ctx context.Context, v *store.View, in SourcesInput) (Items[store.PlainSource], error) {
		if err := v.CheckHeads(in.Heads); err != nil {
			return Items[store.PlainSource]{}, err
		}
		return items(v.Sources(ctx, in.Patterns))
	}),
	text: func(found Items[store.PlainSource]) string {
		return plaintext.Count(len(found.Items), "definition") + "\n"
	},
}
