package reports_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"runtime/debug"
	"runtime/metrics"
	"testing"
	"time"

	"runexp/engine/record"
	"runexp/reports"
)

// BenchmarkReport does all that `runexp report` does: it verifies and opens a
// folder, writes every file, and seals it. A folder grows by its repeats or by
// its cells.
func BenchmarkReport(b *testing.B) {
	for _, size := range []struct{ cells, repeats int }{{100, 10}, {100, 100}, {1000, 10}} {
		b.Run(fmt.Sprintf("runs=%d/cells=%d", size.cells*size.repeats, size.cells), func(b *testing.B) {
			others := make([]float64, size.cells/len(windows.Levels))
			for i := range others {
				others[i] = float64(i)
			}
			dir := save(b, folder(size.repeats, realistic(rand.New(rand.NewPCG(1, 2))), windows, numeric("other", "", others...)))
			debug.FreeOSMemory()
			peak := watchMemory()
			for b.Loop() {
				if err := rebuild(dir); err != nil {
					b.Fatal(err)
				}
			}
			b.ReportMetric(float64(peak())/1e6, "peak-MB")
		})
	}
}

func save(b *testing.B, f *record.Folder) string {
	w, err := record.Create(b.TempDir(), f.Manifest)
	if err == nil {
		err = errors.Join(w.Append(f.Runs...), w.Close())
	}
	if err != nil {
		b.Fatal(err)
	}
	return w.Dir
}

func rebuild(dir string) error {
	w, f, err := record.Reopen(dir)
	if err != nil {
		return err
	}
	r, err := reports.Build(f)
	if err == nil {
		err = r.Write(dir)
	}
	return errors.Join(err, w.Close())
}

// watchMemory samples what the runtime holds of the system's memory, until the
// function that it returns is asked for the most.
func watchMemory() (peak func() uint64) {
	answer := make(chan uint64)
	go func() {
		samples := []metrics.Sample{{Name: "/memory/classes/total:bytes"}, {Name: "/memory/classes/heap/released:bytes"}}
		for most := uint64(0); ; {
			metrics.Read(samples)
			most = max(most, samples[0].Value.Uint64()-samples[1].Value.Uint64())
			select {
			case answer <- most:
				return
			case <-time.After(5 * time.Millisecond):
			}
		}
	}()
	return func() uint64 { return <-answer }
}
