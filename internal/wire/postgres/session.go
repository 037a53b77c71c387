package postgres

import (
	"maps"
	"slices"
	"strings"

	"provenflow/internal/model/sqltext"
	"provenflow/internal/model/tree"
)

// Transaction states, as ReadyForQuery writes them.
const (
	idle          = 'I'
	inTransaction = 'T'
	aborted       = 'E'
)

// session is what a connection's earlier statements mean for its next one.
// Plumbing may come any number of times, so what it changes (a transaction is
// open, a search path is set) is written into each call that it bears on.
type session struct {
	status   byte
	modes    string // of the open transaction
	worked   bool   // the open transaction holds a call
	database string // unless it is the first that the app used
	opening  map[string]string
	settings map[string]string
	names    names
	holds    bool // a cursor may outlive its transaction

	statements map[string]*statement
	portals    map[string]*portal
}

func newSession(o opening) *session {
	s := &session{status: idle, opening: o.settings(), statements: map[string]*statement{}, portals: map[string]*portal{}}
	s.settings = maps.Clone(s.opening)
	return s
}

// text is a query as mocks show it.
func (s *session) text(q *sqltext.Query) string {
	sql, _ := s.names.rewrite(q)
	return sql
}

// plumbingRequest is the same on any connection, unless it asks for a setting.
func (s *session) plumbingRequest(p *portal) tree.Node {
	if p.Has(sqltext.Show) {
		return s.bareRequest(p).With(field("transaction", s.modes), s.settingsField())
	}
	return s.bareRequest(p)
}

func (s *session) request(p *portal) tree.Node {
	transaction := flag("transaction", s.status != idle)
	if s.modes != "" {
		transaction = field("transaction", s.modes)
	}
	return s.bareRequest(p).With(transaction, s.settingsField())
}

func (s *session) bareRequest(p *portal) tree.Node {
	return tree.Obj(tree.Str(s.text(p.Query)).As("sql"), list("params", p.params),
		count("limit", p.limit), count("fetched", p.fetched), field("database", s.database))
}

func (s *session) settingsField() tree.Node {
	return tree.StringMap(s.settings).OmitEmpty().As("session")
}

// prepareRequest is the call that a statement becomes when it fails before it is executed.
func (s *session) prepareRequest(st *statement) tree.Node {
	return tree.Obj(tree.Str(s.text(st.Query)).As("sql"), flag("prepare", true), field("database", s.database), flag("transaction", s.status != idle))
}

// isPlumbing reports whether q, if it succeeds, is only a pool's or a driver's housekeeping.
func (s *session) isPlumbing(q *sqltext.Query) bool {
	return q.Only(sqltext.Ping, sqltext.Show, sqltext.ReadTypes, sqltext.Set, sqltext.Reset, sqltext.Deallocate, sqltext.Begin, sqltext.Finish) && !(s.worked && q.Has(sqltext.Begin, sqltext.Finish))
}

// refuses reports whether the server turns q away because its transaction has failed.
func (s *session) refuses(q *sqltext.Query) bool {
	return s.status == aborted && len(q.Commands) > 0 && !slices.Contains([]sqltext.Kind{sqltext.Finish, sqltext.Chain, sqltext.RollbackTo}, q.Commands[0].Kind)
}

// advance applies what a portal did, given its results.
func (s *session) advance(p *portal, results []tree.Node) {
	isCall := !s.isPlumbing(p.Query)
	_, s.names = s.names.rewrite(p.Query)
	for i, result := range results {
		var c sqltext.Command
		if i < len(p.Commands) {
			c = p.Commands[i]
		}
		if result.Get("error").Exists() && c.Kind != sqltext.Finish {
			s.fail()
			return
		}
		s.apply(c, p.params)
		p.fetched += len(result.Get("rows").Kids)
	}
	s.worked = s.status != idle && (s.worked || isCall)
}

func (s *session) fail() {
	if s.status != idle {
		s.status, s.worked = aborted, true
	}
}

func (s *session) setStatus(status byte) {
	s.status = status
	if status != idle {
		return
	}
	s.modes, s.worked, s.names.savepoints = "", false, nil
	if !s.holds || len(s.names.cursors) == 0 {
		s.holds, s.names.cursors = false, nil
	}
}

func (s *session) apply(c sqltext.Command, params []tree.Node) {
	switch c.Kind {
	case sqltext.Other:
		s.holds = s.holds || c.Subject == "hold"
	case sqltext.Begin:
		if s.status == idle {
			s.status, s.modes = inTransaction, c.Subject
		}
	case sqltext.Finish:
		s.setStatus(idle)
	case sqltext.Chain, sqltext.RollbackTo:
		s.status = inTransaction
	case sqltext.Set:
		setting := c.Settings[0]
		if setting.Value == "$1" && len(params) > 0 {
			setting.Value = params[0].Text
		}
		s.set(setting.Name, setting.Value)
	case sqltext.Reset:
		if resets(c, "settings") {
			role := s.settings["role"]
			s.settings = maps.Clone(s.opening)
			if c.Subject != "all" {
				s.set("role", role) // RESET ALL leaves the role alone
			}
		}
		if resets(c, "cursors") {
			s.names.cursors = nil
		}
	}
}

func resets(c sqltext.Command, what string) bool {
	return c.Kind == sqltext.Reset && (c.Subject == what || c.Subject == "all")
}

// cosmetic settings are those that drivers choose, and that change no statement's effect.
var cosmetic = []string{
	"application_name", "client_encoding", "client_min_messages", "datestyle", "intervalstyle",
	"extra_float_digits", "bytea_output", "standard_conforming_strings", "jit",
}

// defaultValues put a setting back, after which the connection is like one that never changed it.
var defaultValues = []string{"", "default", "0", "none", "local", "read committed", "write", "public", "$user, public"}

func (s *session) set(setting, value string) {
	switch {
	case slices.Contains(cosmetic, setting):
	case !slices.Contains(defaultValues, strings.ToLower(value)):
		s.settings[setting] = value
	case s.opening[setting] == "":
		delete(s.settings, setting)
	case value == "" || value == "default":
		s.settings[setting] = s.opening[setting]
	default:
		s.settings[setting] = value
	}
}
