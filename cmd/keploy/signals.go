package main

import (
	"context"
	"errors"
	"os"
	"os/signal"
	"syscall"
)

// signalled is the cause of a context that a signal ended.
type signalled syscall.Signal

func (s signalled) Error() string { return syscall.Signal(s).String() }

// onSignals returns a context for each of the next n signals that ask us to stop.
// Any later one has its usual effect.
func onSignals(n int) []context.Context {
	signals := make(chan os.Signal, n)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	contexts, cancels := make([]context.Context, n), make([]context.CancelCauseFunc, n)
	for i := range n {
		contexts[i], cancels[i] = context.WithCancelCause(context.Background())
	}
	go func() {
		for _, cancel := range cancels {
			cancel(signalled((<-signals).(syscall.Signal)))
		}
		signal.Stop(signals)
	}()
	return contexts
}

// untilSignal runs do with a context that the first signal ends, which then gives the exit code.
func untilSignal(do func(context.Context) (int, error)) (int, error) {
	ctx := onSignals(1)[0]
	code, err := do(ctx)
	return exitCode(ctx, code), err
}

// exitCode is 128+N if signal N ended ctx, and otherwise code.
func exitCode(ctx context.Context, code int) int {
	if s, ok := errors.AsType[signalled](context.Cause(ctx)); ok {
		return 128 + int(s)
	}
	return code
}
