// Command simvllm stands in for `vllm serve` where there is no GPU. README.md beside it lists what it models.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"k8s.io/utils/clock"

	"whyslow.dev/whyslow/hack/simvllm/server"
)

func main() {
	if err := run(); err != nil {
		if !errors.Is(err, server.ErrEngineDead) {
			fmt.Fprintln(os.Stderr, "ValueError:", err)
		}
		os.Exit(1)
	}
}

func run() error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	options, err := server.ParseOptions(os.Args[1:], os.Getenv)
	if err != nil {
		return err
	}
	s, err := server.New(options, clock.RealClock{}, os.Stdout)
	if err != nil {
		return err
	}
	return s.Serve(ctx)
}
