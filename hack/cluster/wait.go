package cluster

import (
	"context"
	"fmt"
	"time"
)

const (
	// awaitTimeout is generous, since it is reached only when something is wrong.
	awaitTimeout  = 2 * time.Minute
	awaitInterval = 200 * time.Millisecond
)

// Await calls check until it returns nil. After two minutes, or when ctx ends,
// it returns check's last error, which should therefore say what was seen.
func Await(ctx context.Context, check func() error) error {
	timeout := time.After(awaitTimeout)
	for {
		err := check()
		if err == nil {
			return nil
		}
		select {
		case <-ctx.Done():
			return fmt.Errorf("%w: %w", ctx.Err(), err)
		case <-timeout:
			return fmt.Errorf("still, after %s: %w", awaitTimeout, err)
		case <-time.After(awaitInterval):
		}
	}
}
