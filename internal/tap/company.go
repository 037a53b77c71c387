package tap

import (
	"os"
	"path/filepath"
	"sync"
)

// A Company is the copies of an app that run side by side. Each has a Seat.
type Company struct {
	mu     sync.Mutex
	owners map[string]*Seat // of the files and folders that the copies made in the temporary folder
}

// Seat is one copy's place in a company.
type Seat struct {
	company *Company
	kept    bool
}

// NewCompany returns a company with no seat taken.
func NewCompany() *Company { return &Company{owners: map[string]*Seat{}} }

// Seat adds a copy.
func (c *Company) Seat() *Seat { return &Seat{company: c} }

// Keep says that the copy's run counts, so what it left behind stays.
func (s *Seat) Keep() { s.kept = true }

// Disband removes the temporary files of the other copies, whose sets will run again. All must have ended.
func (c *Company) Disband() {
	for path, seat := range c.owners {
		if !seat.kept {
			_ = os.RemoveAll(path) // what stays can only fail a test, as it would after any crash
		}
	}
}

// claim makes path the seat's own, unless another copy was first.
func (s *Seat) claim(path string) {
	s.company.mu.Lock()
	defer s.company.mu.Unlock()
	if s.company.owners[path] == nil {
		s.company.owners[path] = s
	}
}

// ownerOf returns who claimed path, or a folder above it.
func (c *Company) ownerOf(path string) *Seat {
	c.mu.Lock()
	defer c.mu.Unlock()
	for ; path != filepath.Dir(path); path = filepath.Dir(path) {
		if seat := c.owners[path]; seat != nil {
			return seat
		}
	}
	return nil
}
