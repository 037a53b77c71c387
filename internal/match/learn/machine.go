package learn

import (
	"strconv"
	"strings"
	"time"

	"provenflow/internal/model/learned"
	"provenflow/internal/model/pids"
)

// Machine is what an app can read off the machine that it runs on, which CI's does not share.
type Machine struct {
	// Names gives recorded text with this machine's host name and project folder. It may be nil.
	Names func(string) string
	// Process says whether a process of the app has this id. It may be nil.
	Process func(pid int) pids.State
	// Users has, for each account that made a recording, the one that runs the app now.
	Users map[string]string
	// ID is a digest of its host name and folders.
	ID string
	// NewFiles says that the app runs in a new copy of the project.
	NewFiles bool
}

// madeFileAt reports whether a time is that of the copy's files.
func (m Machine) madeFileAt(t writtenTime) bool {
	age := time.Since(t.at)
	return m.NewFiles && !t.dateless && age > -time.Second && age < time.Hour
}

// mayBePID checks a number that was learned as a process id. Without this, a random
// number that once happened to be the app's id would be free for good.
func (m Machine) mayBePID(number string) bool {
	pid, _ := strconv.Atoi(number)
	return m.Process != nil && m.Process(pid) != pids.Foreign
}

const firstEphemeralPort = 32768

// machinePair returns a reader for process ids and for the port that a client calls from.
func (e explainer) machinePair(before string) func(want, got string) (a, b string, form learned.Form) {
	return func(want, got string) (a, b string, form learned.Form) {
		a, b = runOf(want, isDigit), runOf(got, isDigit)
		was, _ := strconv.Atoi(a)
		is, _ := strconv.Atoi(b)
		loopback := strings.HasSuffix(before, "127.0.0.1:") || strings.HasSuffix(before, "[::1]:")
		switch {
		case was == 0 || is == 0 || isAlnum(nextByte(want, len(a))):
		case loopback && min(was, is) >= firstEphemeralPort:
			return a, b, learned.Port
		case was >= pids.Small && e.process != nil && e.process(is) == pids.Ours:
			return a, b, learned.PID
		}
		return "", "", ""
	}
}

// servesFile reports whether the message is the response of a test with no calls, and was last modified before that.
func (m *matcher) servesFile() bool {
	modified, ok := readTime(m.Want.Get("header").Get("Last-Modified").Text)
	return m.Mock == "" && ok && modified.at.Before(m.recorded.Start) && len(m.content().replies.trees) == 0
}

// learnFileTime frees the headers that a server takes from a static file's time,
// which git sets anew in every clone. Nothing here shows that they will change.
func (m *matcher) learnFileTime(path, want string) {
	if !m.servesFile() {
		return
	}
	form := map[string]learned.Form{"header.Last-Modified": learned.FileTime, "header.Etag": learned.ETag}[path]
	if form == learned.FileTime {
		modified, _ := readTime(want)
		want = want[:modified.length]
	}
	if known, ok := m.session.spellings[want]; form != "" && len(want) >= learned.MinVariable && (!ok || known.form != form) {
		m.add(learned.Rule{At: path, Form: form, Value: want})
		m.session.bind(m.session.spellings[want].variable, want)
	}
}
