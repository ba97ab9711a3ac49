// Package parallel spreads independent pieces of work over all cores.
package parallel

import (
	"context"
	"runtime"

	"golang.org/x/sync/errgroup"

	"oath/store/internal/contain"
)

// Map returns what work makes of each item, in order, or the first error.
func Map[T, R any](ctx context.Context, items []T, work func(context.Context, T) (R, error)) ([]R, error) {
	results := make([]R, len(items))
	err := Each(ctx, items, func(ctx context.Context, i int, item T) (err error) {
		results[i], err = work(ctx, item)
		return err
	})
	if err != nil {
		return nil, err
	}
	return results, nil
}

// Each calls work for each item and its index, and stops at the first error.
func Each[T any](ctx context.Context, items []T, work func(context.Context, int, T) error) error {
	if len(items) == 1 {
		return work(ctx, 0, items[0])
	}
	group, groupCtx := errgroup.WithContext(ctx)
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i, item := range items {
		if groupCtx.Err() != nil {
			break
		}
		group.Go(func() error { return contain.Run(func() error { return work(groupCtx, i, item) }) })
	}
	if err := group.Wait(); err != nil {
		return err
	}
	return ctx.Err()
}
