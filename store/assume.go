package store

import (
	"cmp"
	"context"
	"errors"
	"io"

	"oath/store/internal/defs"
	"oath/store/lang/syntax"
	"oath/store/ledger"
)

// assume lets a dry run use definitions that are not stored yet. It switches the pipeline to a scratch
// state in which the sources' definitions are bound, without testing them. It reads each source only
// up to its first mistake.
func (p *pipeline) assume(ctx context.Context, sources []string) error {
	if len(sources) == 0 {
		return nil
	}
	if !p.opts.DryRun {
		return errors.New("only a dry run can assume other sources")
	}
	scratch := p.session.scratch(p.view, nil)
	assumed := p.view.state
	assumed.State = scratch.state
	p.view = p.session.store.viewOf(assumed)
	for _, source := range sources {
		forms, err := syntax.Read("", source)
		for err == nil {
			var def *syntax.Definition
			if def, err = forms.Next(p.view.defs); err == nil {
				err = cmp.Or(p.assumeBound(scratch, def), ctx.Err())
			}
		}
		if !errors.Is(err, io.EOF) && !errors.As(err, new(*syntax.Error)) {
			return err
		}
	}
	return nil
}

func (p *pipeline) assumeBound(scratch *batch, def *syntax.Definition) error {
	p.stage.Add(def.Hash, def.Def)
	text, err := p.view.defs.Verbatim(def, defs.WithBody)
	if err != nil {
		return err
	}
	change, _, err := scratch.submit(p.view, text, func(text *defs.Text) ledger.Event {
		event := text.Event(ledger.KindPut)
		if f := text.Func(); f != nil {
			event.Verdicts = &ledger.Verdicts{Props: make([]ledger.PropVerdict, len(f.Props))}
		}
		return *event
	})
	if err != nil {
		return err
	}
	return scratch.keep(change)
}
