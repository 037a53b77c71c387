//go:build linux

package container

import (
	"bufio"
	"io"
	"net"
	"os"
	"testing"
	"time"

	"provenflow/internal/sandbox/tap"
)

func TestMain(m *testing.M) {
	tap.Main()
	os.Exit(m.Run())
}

func TestTimeCrossesTheChannel(t *testing.T) {
	output, writer := io.Pipe()
	app, err := tap.Start(tap.Config{Command: "echo; sleep 3000; date -u +%F; while :; do :; done", Env: os.Environ(), Output: writer, Replay: true})
	if err != nil {
		t.Fatal(err)
	}
	defer app.Stop(0)
	defer output.Close()
	ours, theirs, err := socketPair()
	if err != nil {
		t.Fatal(err)
	}
	a := &agent{host: &channel{UnixConn: theirs.(*net.UnixConn)}}
	a.started.Store(app)
	go a.host.serve(a.answer)
	r := newRemote(ours, nil, nil)
	defer r.close()

	lines := bufio.NewScanner(output)
	for lines.Scan(); r.Busy(); {
		time.Sleep(time.Millisecond)
	}
	limit := time.Date(2020, 2, 2, 12, 0, 0, 0, time.UTC)
	r.SetClock(tap.Clock{Offset: time.Until(limit) + 48*time.Hour, Limit: limit})
	r.Skip(time.Hour)
	defer time.AfterFunc(time.Minute, func() { output.Close() }).Stop()
	if lines.Scan(); lines.Text() != "2020-02-02" {
		t.Errorf("after its sleep the app printed %q", lines.Text())
	}
	if !r.Busy() {
		t.Error("an app in a loop is not busy")
	}
}
