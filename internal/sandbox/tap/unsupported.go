//go:build !linux || !(amd64 || arm64)

package tap

import (
	"context"
	"errors"
	"fmt"
	"net"
	"runtime"
	"time"

	"provenflow/internal/host/files"
)

// Main has nothing to do on this system.
func Main() {}

// App cannot be started on this system.
type App struct{}

// Start reports that this system cannot run the tap.
func Start(Config) (*App, error) {
	return nil, fmt.Errorf("running an app needs Linux 5.10 or later on amd64 or arm64, and this is %s/%s: use a Linux machine, a VM or WSL 2",
		runtime.GOOS, runtime.GOARCH)
}

func (*App) Dial(context.Context, int) (net.Conn, error) { return nil, errors.ErrUnsupported }
func (*App) Sample(files.Query) (files.Sample, error)    { return files.Sample{}, errors.ErrUnsupported }
func (*App) SetClock(Clock)                              {}
func (*App) Skip(time.Duration)                          {}
func (*App) Busy() bool                                  { return false }
func (*App) Done() <-chan struct{}                       { return nil }
func (*App) ExitCode() int                               { return 0 }
func (*App) PID() int                                    { return 0 }
func (*App) Terminate()                                  {}
func (*App) Stop(time.Duration)                          {}
func (*App) Notes() Notes                                { return Notes{} }
