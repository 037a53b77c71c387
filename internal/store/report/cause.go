package report

import (
	"slices"
	"strings"

	"provenflow/gate"
)

// Cause is one change in the app, with the tests that it fails.
type Cause struct {
	Number int `json:"number"`
	Change
	Tests []string `json:"tests"`          // as SET/TEST
	Count int      `json:"count"`          // of those, without the calls outside any test
	Next  string   `json:"next,omitempty"` // the command that takes the change, if one does
}

// Of returns the cause with only some of its tests.
func (c Cause) Of(has func(test string) bool) Cause {
	c.Tests, c.Count = slices.DeleteFunc(slices.Clone(c.Tests), func(test string) bool { return !has(test) }), 0
	for _, test := range c.Tests {
		if !strings.HasSuffix(test, "/"+OutsideTests) {
			c.Count++
		}
	}
	return c
}

// Reach counts the cause's tests.
func (c Cause) Reach() string {
	if c.Count == 0 {
		return "outside any test"
	}
	return gate.Count(c.Count, "test")
}

// Change is one way in which a test differs from its recording.
type Change struct {
	ID     string `json:"id"` // holds no value, so every run of the same app gives it
	What   string `json:"what"`
	SQL    string `json:"sql,omitempty"` // the statement, with what has changed in it marked
	Remedy Remedy `json:"remedy,omitempty"`

	Response bool   `json:"-"` // it is the response that has changed
	Complete bool   `json:"-"` // What and SQL say it all, so a second test with it needs no evidence shown
	Live     string `json:"-"` // a service that a refresh would have to call
	Variant  string `json:"-"` // tells apart changes with one ID that have other causes
}

// Remedy is the command that takes a change.
type Remedy string

// The remedies.
const (
	Accept  Remedy = "accept"
	Refresh Remedy = "refresh"
)
