package node

import (
	"strings"
	"testing"
)

func TestLogDropsItsOldestLinesAndKeepsPositions(t *testing.T) {
	log := newLog()
	_, _ = log.Write([]byte("old\n"))
	_, position, _ := log.from(0)
	for range 10 {
		_, _ = log.Write([]byte(strings.Repeat("x", maxLogBytes/10-1) + "\n"))
	}
	all, _, _ := log.from(0)
	since, _, _ := log.from(position)
	if len(all) != 10 || len(since) != 10 || string(all[0].text) == "old\n" {
		t.Errorf("the log holds %d lines, and %d after the first", len(all), len(since))
	}
}
