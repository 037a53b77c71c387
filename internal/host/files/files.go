// Package files makes an app's files part of its tests; docs/app-files.md tells users how.
//
// The tap tells a Tracker of each file that the app is about to change or read. Between requests the
// Tracker is sampled: it compares those files with what it saw last, and gives each difference as a
// call, which is recorded and matched like any other. While recording it also gives each file as it
// was before (an Entry), and a replay starts from those.
//
// Begin with tracker.go. file.go compares one file, and rows.go one database; pending.go merges the
// differences until a test takes them; originals.go keeps the earlier states. rules.go and site.go
// say which files count, and swap.go and stored.go work on what a set has stored.
package files

import (
	"io/fs"
	"time"

	"provenflow/internal/model/call"
)

// MaxFile is the size of the largest file whose earlier state is kept, and of the largest database whose rows are compared.
const MaxFile = 512 << 20

// Kind is what a name stood for.
type Kind string

// The kinds of Entry.
const (
	Absent Kind = "absent"
	File   Kind = "file"
	Link   Kind = "link"
	Folder Kind = "folder"
	// Listing is a folder that held what the entries below it say, and nothing else.
	Listing Kind = "listing"
	// Listed is a file whose content the app never read.
	Listed Kind = "listed"
	// OnDisk is a file that is not stored.
	OnDisk Kind = "on-disk"
)

// Use is what the app did with a file, which decides whether its entry is stored.
type Use uint8

// The uses, each stronger than the one before.
const (
	// Transient is a name that the app made among its logs and caches.
	Transient Use = iota
	Read
	Opened // for writing
	Changed
)

// Entry is a file as it was when the recording began.
type Entry struct {
	Name    string
	Kind    Kind
	Mode    fs.FileMode
	Time    time.Time
	Size    int64
	Content []byte // of a link, its target; of a database, with its log merged in
	Use     Use
}

// Spec says how the files of one start of the app are treated.
type Spec struct {
	Rules Rules
	Roots Roots
	// Scratch is where a replay's own files go; empty for the temporary folder.
	Scratch string
	// Copies has a recording run on copies, as a replay does.
	Copies bool
	// Stored is what the copies start from.
	Stored []Entry
	// Unchecked says that no sample will be taken, and that folders list in the disk's order.
	Unchecked bool
	// ReadOnly spares a replay the trapping of reads. The app is ended if it changes a file after all.
	ReadOnly bool
}

// Query asks for a Sample.
type Query struct {
	Taken   []int    // the effects of the last sample that are accounted for, by ID
	Folders []string // more folders of which to keep what the app reads
	Serving bool     // start-up is over
}

// Sample is what a Tracker has found.
type Sample struct {
	Effects []Effect // all that are not Taken yet
	Entries []Entry  // new since the last sample; a later one for a name replaces the earlier
	Changed []string // the names, of entries given so far, that have now changed
	Wrote   bool     // the app has changed a file at some time, even one that does not count
	Busy    bool     // a database is in the middle of a commit
}

// Effect is a difference between a file or a row and the last one that was Taken.
type Effect struct {
	ID   int
	Call call.Call
	// Tick, if not 0, says that an update only moved times in whole seconds on, and by how many at most.
	// Whether such an update changes its row at all depends on when in the second it runs.
	Tick int
}
