package gitjournal

import (
	"fmt"
	"io/fs"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"

	"oath/testdata/journaltest"
)

func BenchmarkAppend(b *testing.B) {
	for _, writers := range []int{1, 16} {
		b.Run(fmt.Sprint("writers=", writers), func(b *testing.B) {
			j := create(b, Options{})
			var taken atomic.Int64
			var all sync.WaitGroup
			b.ResetTimer()
			for range writers {
				all.Go(func() {
					for taken.Add(1) <= int64(b.N) {
						must(j.Append(b.Context(), addSamples(1)))
					}
				})
			}
			all.Wait()
			b.ReportMetric(float64(b.N)/b.Elapsed().Seconds(), "entries/s")
		})
	}
}

// BenchmarkAtSize runs what one command does, with nothing cached, at each size.
func BenchmarkAtSize(b *testing.B) {
	sizes := []uint64{1_000}
	if soak {
		sizes = append(sizes, 100_000)
	}
	for _, size := range sizes {
		b.Run(fmt.Sprint(size), func(b *testing.B) { benchmarkAtSize(b, filled(b, int(size)), size) })
	}
}

func benchmarkAtSize(b *testing.B, dir string, size uint64) {
	cold := func(name string, command func(j *Journal, seq uint64)) {
		b.Run(name, func(b *testing.B) {
			for i := uint64(0); b.Loop(); i++ {
				j := must(Open(dir, Options{}))
				command(j, 1+i*7919%size)
				ok(b, j.Close())
			}
		})
	}
	b.Run("verify", func(b *testing.B) {
		for b.Loop() {
			verified(b, dir)
		}
		b.ReportMetric(float64(b.N)*float64(size)/b.Elapsed().Seconds(), "entries/s")
		b.ReportMetric(float64(folderSize(b, dir))/float64(size), "disk-B/entry")
	})
	b.Run("git-verify-commit", func(b *testing.B) {
		signers := writeSigners(b, reopen(b, dir))
		for b.Loop() {
			journaltest.Git(b, dir, "-c", "gpg.ssh.allowedSignersFile="+signers, "verify-commit", "@", "@~1", "@~2", "@~3", "@~4", "@~5", "@~6", "@~7", "@~8", "@~9")
		}
		b.ReportMetric(10*float64(b.N)/b.Elapsed().Seconds(), "entries/s")
	})
	cold("read", func(j *Journal, seq uint64) { must(must(j.Tip()).Read(namePath(seq))) })
	cold("at", func(j *Journal, seq uint64) { must(must(j.Tip()).At(seq)) })
	cold("append", func(j *Journal, _ uint64) { fill(b, j, 1) })
	b.Run("tip", func(b *testing.B) {
		j := reopen(b, dir)
		for b.Loop() {
			must(j.Tip())
		}
	})
}

func folderSize(b *testing.B, dir string) (size int64) {
	ok(b, filepath.WalkDir(dir, func(_ string, file fs.DirEntry, err error) error {
		size += must(file.Info()).Size()
		return err
	}))
	return size
}
