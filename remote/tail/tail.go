// Package tail keeps a process's last words, for the error that reports its end.
package tail

import (
	"strings"
	"sync"
)

const limit = 2048

// Buffer holds the end of what was written to it. It is safe in parallel.
type Buffer struct {
	mu   sync.Mutex
	text []byte
}

func (b *Buffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.text = append(b.text, p...)
	b.text = b.text[max(0, len(b.text)-limit):]
	return len(p), nil
}

// String gives the text on one line.
func (b *Buffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return strings.Join(strings.Fields(strings.ToValidUTF8(string(b.text), "")), " ")
}
