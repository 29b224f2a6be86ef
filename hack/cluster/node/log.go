package node

import (
	"bytes"
	"slices"
	"sync"
	"time"
)

// maxLogBytes is where a kubelet rotates a log. The oldest lines go first.
const maxLogBytes = 10 << 20

type logLine struct {
	at   time.Time
	text []byte
}

// A containerLog keeps an instance's output as timed lines.
type containerLog struct {
	mu      sync.Mutex
	lines   []logLine
	size    int
	dropped int
	partial []byte
	// grown is closed and replaced when lines are added, and is nil once the log has ended.
	grown chan struct{}
}

func newLog() *containerLog { return &containerLog{grown: make(chan struct{})} }

func (l *containerLog) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for piece := range bytes.Lines(p) {
		l.partial = append(l.partial, piece...)
		if bytes.HasSuffix(piece, []byte("\n")) || len(l.partial) > maxLogBytes/2 {
			l.endLine()
		}
	}
	close(l.grown)
	l.grown = make(chan struct{})
	return len(p), nil
}

func (l *containerLog) endLine() {
	l.lines, l.size, l.partial = append(l.lines, logLine{time.Now(), l.partial}), l.size+len(l.partial), nil
	for l.size > maxLogBytes {
		l.size, l.lines, l.dropped = l.size-len(l.lines[0].text), l.lines[1:], l.dropped+1
	}
}

func (l *containerLog) close() {
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.partial) > 0 {
		l.endLine()
	}
	close(l.grown)
	l.grown = nil
}

// from returns the lines from a position on, the position after them, and a
// channel that closes when there may be more. That is nil if there never will be.
func (l *containerLog) from(position int) (lines []logLine, next int, more <-chan struct{}) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.Clip(l.lines[max(0, position-l.dropped):]), l.dropped + len(l.lines), l.grown
}
