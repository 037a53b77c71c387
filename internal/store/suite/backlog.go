package suite

import (
	"bytes"
	"cmp"
	"encoding/gob"
	"errors"
	"io"
	"path"
	"strconv"
	"strings"

	"provenflow/internal/model/call"
	"provenflow/internal/model/sensitive"
	"provenflow/internal/model/trigger"
	"provenflow/internal/wire"
	"provenflow/internal/wire/inbound"
)

// backlogFile is named so that git ignores it twice over.
const backlogFile = stagedPrefix + "backlog"

const backlogVersion = 2

// Backlog keeps safe from a crash what a Writer has yet to write. It is quick
// because nothing in it is masked, and CatchUp makes tests and mocks of it.
type Backlog struct{ spool }

type backlogEntry struct {
	Mock    int              // the call's place in the recording
	Arrived *trigger.Trigger // before its calls, which may pass its secrets on
	Call    *call.Call
	Trigger *trigger.Trigger
	// Version 1 had these in place of Arrived and Trigger.
	Admitted *inbound.Request
	Exchange *inbound.Exchange
	// Long has the length of each long text, by its place among the entry's. They
	// follow the entry as they are, since gob would first copy them, and more than once.
	Long map[int]int
}

// rewrite changes the texts that may be long, in a fixed order.
func (e *backlogEntry) rewrite(change func(place int, text string) string) {
	place := 0
	next := func(text string) string {
		place++
		return change(place, text)
	}
	if c := e.Call; c != nil {
		c.Request, c.Reply = c.Request.Rewrite(next), c.Reply.Rewrite(next)
	} else if t := e.Trigger; t != nil {
		t.Request, t.Reply = t.Request.Rewrite(next), t.Reply.Rewrite(next)
	} else if x := e.Exchange; x != nil {
		x.Request.Body, x.Response.Body = next(x.Request.Body), next(x.Response.Body)
	}
}

func (b *Backlog) write(e backlogEntry) error {
	const shortest = 64 << 10
	var long []string
	e.Long = map[int]int{}
	e.rewrite(func(place int, text string) string {
		if len(text) < shortest {
			return text
		}
		long, e.Long[place] = append(long, text), len(text)
		return "-" // an empty key would have no place
	})
	return b.add(e, long...)
}

func (e *backlogEntry) read(decoder *gob.Decoder, in io.Reader) error {
	err := decoder.Decode(e)
	e.rewrite(func(place int, text string) string {
		if length := e.Long[place]; length > 0 && err == nil {
			var long strings.Builder
			long.Grow(min(length, wire.MaxMessage))
			_, err = io.CopyN(&long, in, int64(length))
			return long.String()
		}
		return text
	})
	return cmp.Or(err, migrations.backlog.apply(e))
}

// Backlog returns an empty one, which may be used beside the Writer. known are the environment's secrets.
func (w *Writer) Backlog(known []sensitive.Secret) *Backlog {
	return &Backlog{spool{suite: w.suite, name: path.Join(w.Set, backlogFile), head: spoolHead{backlogVersion, known}}}
}

// Add keeps the requests that were let in, calls, which follow as many as firstMock, and then the triggers that are over.
func (b *Backlog) Add(admitted []trigger.Trigger, firstMock int, calls []call.Call, triggers []trigger.Trigger) error {
	var err error
	for i := 0; i < len(admitted) && err == nil; i++ {
		err = b.write(backlogEntry{Arrived: &admitted[i]})
	}
	for i := 0; i < len(calls) && err == nil; i++ {
		err = b.write(backlogEntry{Mock: firstMock + i, Call: new(calls[i])})
	}
	for i := 0; i < len(triggers) && err == nil; i++ {
		err = b.write(backlogEntry{Trigger: new(triggers[i])})
	}
	return err
}

// Clear removes the file, once the Writer has caught up.
func (b *Backlog) Clear() error {
	if b.file == nil {
		return nil
	}
	b.Close()
	return b.suite.Remove(b.name)
}

// Recorder takes the traffic of a recording as it was, and masks it for a Writer.
type Recorder interface {
	// Arrived is told of a trigger before its calls, which may pass its secrets on.
	Arrived(trigger.Trigger)
	AddMocks([]call.Call) error
	AddTest(trigger.Trigger) (name string, err error)
}

// CatchUp writes what a crash left in a recording's backlog. resume is given the secrets that were known by then.
func (s *Suite) CatchUp(set string, resume func(w *Writer, known []sensitive.Secret) Recorder) error {
	name := path.Join(set, backlogFile)
	if !s.exists(name) {
		return nil
	}
	w, known, err := s.resumeSecrets(set)
	if err != nil {
		return err
	}
	started, err := w.reopen()
	if err != nil {
		return err
	}
	defer w.Close()
	var recorder Recorder
	err = s.readSpool(name, backlogVersion, func(head spoolHead, entries *gob.Decoder, texts io.Reader) error {
		if recorder == nil {
			recorder = resume(w, append(known, head.Known...))
		}
		// What reached the set before the crash is passed over: the first mocks, and the tests that started then.
		var entry backlogEntry
		err := entry.read(entries, texts)
		switch {
		case err != nil:
		case entry.Arrived != nil:
			recorder.Arrived(*entry.Arrived)
		case entry.Call != nil && entry.Mock >= w.mocks:
			err = recorder.AddMocks([]call.Call{*entry.Call})
		case entry.Trigger != nil && !started[entry.Trigger.At.UnixNano()]:
			_, err = recorder.AddTest(*entry.Trigger)
		}
		return err
	})
	if err != nil {
		return err
	}
	return s.Remove(name)
}

// reopen goes on with a recording that was cut short, and says when each of its tests started.
func (w *Writer) reopen() (started map[int64]bool, err error) {
	s, set, started := w.suite, w.Set, map[int64]bool{}
	tests, testsErr := s.eachTest(set, func(t *Test, text []byte) (*Test, error) { return t, s.decodeTest(set, t, text) })
	mocks, mocksErr := s.readLimited(w.journalName(), MaxMocks)
	if err := errors.Join(testsErr, mocksErr); err != nil {
		return nil, err
	}
	for _, t := range tests {
		base := strings.TrimRight(t.Name, "0123456789")
		number, _ := strconv.Atoi(t.Name[len(base):])
		base = strings.TrimSuffix(base, "-")
		started[t.Start().UnixNano()], w.named[base] = true, max(w.named[base], number)
	}
	w.mocks, w.size = bytes.Count(mocks, []byte("\n"+separator)), len(mocks)
	if err := s.dropTornEnd(w.journalName(), separator); err != nil {
		return nil, err
	}
	return started, w.openJournal()
}

// resumeSecrets returns a Writer that can go on saving a recording's secrets, and those that it has.
func (s *Suite) resumeSecrets(set string) (*Writer, []sensitive.Secret, error) {
	w := s.newWriter(set)
	secrets, _, err := s.readSecrets(set, true)
	if w.hasSecrets = len(secrets) > 0; err == nil && s.exists(path.Join(set, SecretFile)) {
		err = s.dropTornEnd(path.Join(set, SecretFile), endOfBatch)
	}
	return w, secrets, err
}

// dropTornEnd cuts a file after the last line that ends an append.
func (s *Suite) dropTornEnd(name, lastLine string) error {
	data, err := s.readLimited(name, MaxMocks)
	whole := 0
	if at := bytes.LastIndex(data, []byte("\n"+lastLine)); at >= 0 {
		whole = at + 1 + len(lastLine)
	}
	if err != nil || whole == len(data) {
		return err
	}
	return s.write(name, data[:whole], durable)
}
