//go:build linux && (amd64 || arm64)

// Package threads follows the threads of a process tree through /proc, cheaply enough to be asked every
// millisecond. A process that has used no processor time has not changed, so only the others are read.
package threads

import (
	"bytes"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"

	"golang.org/x/sys/unix"
)

// Tree is the threads of a process's descendants. It is for one goroutine at a time.
type Tree struct {
	root      Thread
	processes map[int]*process
	buf       [pageSize]byte
}

type process struct {
	used    int64 // processor time at the last Update
	threads map[Thread]*entries
}

// entries are a thread's open files in /proc, as opening one takes longer than reading it.
type entries struct {
	files map[string]int
	ran   string // schedstat at the last Update
}

// kept counts the files that all trees hold open. Past a quarter of our limit, they open one for each read.
var kept atomic.Int64

var mostKept = sync.OnceValue(func() int64 {
	var limit unix.Rlimit
	_ = unix.Getrlimit(unix.RLIMIT_NOFILE, &limit)
	return int64(limit.Cur / 4)
})

// Read returns an entry in a thread's /proc folder, or nothing. It is good until the tree's next call.
func (t *Tree) Read(thread Thread, name string) []byte {
	var e *entries
	if p := t.processes[thread.PID]; p != nil {
		e = p.threads[thread]
	}
	if e == nil {
		return thread.Read(name)
	}
	fd, isOpen := e.files[name]
	if !isOpen {
		if fd = thread.open(name); fd < 0 || kept.Load() >= mostKept() {
			defer unix.Close(fd)
		} else {
			kept.Add(1)
			e.files[name] = fd
		}
	}
	return reread(fd, t.buf[:])
}

func (t *Tree) children(of Thread) (pids []int) {
	for field := range strings.FieldsSeq(string(t.Read(of, "children"))) {
		if pid, err := strconv.Atoi(field); err == nil {
			pids = append(pids, pid)
		}
	}
	return pids
}

// Below follows the descendants of a process that adopts their orphans.
func Below(pid int) *Tree { return &Tree{root: Thread{pid, pid}, processes: map[int]*process{}} }

// processorTime is how long all of a process's threads have run, or -1 if it is gone.
func processorTime(pid int) int64 {
	const schedulerClock = 2 // as in clock_getcpuclockid
	var used unix.Timespec
	if unix.ClockGettime(int32(^pid<<3|schedulerClock), &used) != nil {
		return -1
	}
	return used.Nano()
}

// Update calls changed for each thread that has begun, run or ended since the last time, and reports whether any has.
func (t *Tree) Update(changed func(Thread)) (ran bool) {
	var children []int
	for pid, p := range t.processes {
		if used := processorTime(pid); used != p.used {
			children, ran = append(children, t.update(pid, used, changed)...), true
		}
	}
	if ran || len(t.processes) == 0 {
		children = append(children, t.children(t.root)...)
	}
	for i := 0; i < len(children); i++ {
		if pid := children[i]; t.processes[pid] == nil {
			t.processes[pid] = &process{threads: map[Thread]*entries{}}
			children = append(children, t.update(pid, processorTime(pid), changed)...)
		}
	}
	return ran
}

// update reads a process that has run, and returns those of its children that may be new.
func (t *Tree) update(pid int, used int64, changed func(Thread)) (children []int) {
	p := t.processes[pid]
	p.used = used
	visit := func(thread Thread, e *entries) {
		ran := t.Read(thread, "schedstat")
		counted := len(ran) > 0 && !bytes.HasPrefix(ran, []byte("0 ")) // some kernels keep no such account
		if counted && string(ran) == e.ran {
			return
		}
		if e.ran = string(ran); !counted && len(t.Read(thread, "stat")) == 0 {
			e.close()
			delete(p.threads, thread)
		} else if thread.TID != pid {
			children = append(children, t.children(thread)...)
		}
		changed(thread)
	}
	for thread, e := range p.threads {
		visit(thread, e)
	}
	var folder unix.Stat_t // it has a link for each thread, and two more
	if unix.Stat("/proc/"+strconv.Itoa(pid)+"/task", &folder) == nil && int(folder.Nlink)-2 != len(p.threads) {
		for _, thread := range list(pid) {
			if p.threads[thread] == nil {
				p.threads[thread] = &entries{files: map[string]int{}}
				visit(thread, p.threads[thread])
			}
		}
	}
	if len(p.threads) == 0 {
		delete(t.processes, pid)
	}
	return append(children, t.children(Thread{pid, pid})...) // the first thread also gets those of threads that end
}

// Working reports whether any thread has work to do, or has run since Update. The latter
// catches one that, while we looked at the others, woke one of them and fell asleep.
func (t *Tree) Working() bool {
	for _, p := range t.processes {
		for thread := range p.threads {
			if stateIn(t.Read(thread, "stat")).working() {
				return true
			}
		}
	}
	for pid, p := range t.processes {
		if processorTime(pid) != p.used {
			return true
		}
	}
	return false
}

// Close releases the tree's files.
func (t *Tree) Close() {
	for _, p := range t.processes {
		for _, e := range p.threads {
			e.close()
		}
	}
	clear(t.processes)
}

func (e *entries) close() {
	for _, fd := range e.files {
		unix.Close(fd)
		kept.Add(-1)
	}
}
