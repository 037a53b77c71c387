// Package pids holds what the machine can tell matching about a number that may be a process id.
package pids

// Small ids are handed out only once, when a machine or a container starts.
const Small = 300

// State is what can be told of a process id.
type State int

const (
	Foreign   State = iota
	JustEnded       // it was one of the latest to be handed out, to us or not, and is gone
	Ours            // one of the app's
)
