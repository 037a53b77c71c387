package mysql

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"provenflow/internal/model/sqltext"
	"provenflow/internal/model/tree"
	"provenflow/internal/wire"
)

// session is what a connection's earlier commands mean for its next one.
// Plumbing may come any number of times, so what it changes (a transaction is
// open, a time zone is set) is written into each call that it bears on.
type session struct {
	caps            capabilities
	status, initial uint64         // the lasting flags
	modes           string         // of the open transaction
	worked          bool           // the open transaction holds a call
	savepoints      map[string]int // their numbers
	database        string
	settings        map[string]string
	statements      map[uint64]*statement
	app             *wire.Stream
}

func newSession(l login, greeting tree.Node) *session {
	s := &session{caps: l.caps, initial: unsigned(greeting, "status") & statusLasting}
	s.apply(sqltext.Command{Kind: sqltext.Reset, Subject: l.database}, false)
	return s
}

// logIn notes as whom the app makes its calls. The database is in each request.
func (s *session) logIn(app *wire.Stream, user string) {
	s.app = app
	app.LoggedIn(user, "")
}

func (s *session) inTransaction() bool {
	return s.status&statusInTransaction != 0 || s.status&statusAutocommit == 0
}

// isPlumbing reports whether c is only a pool's or a driver's housekeeping.
func (s *session) isPlumbing(c *command) bool {
	if !s.worked {
		return c.Only(sqltext.Ping, sqltext.Show, sqltext.Set, sqltext.Use, sqltext.Reset, sqltext.Begin, sqltext.Finish)
	}
	commits := func(p sqltext.Command) bool {
		return slices.ContainsFunc(p.Settings, func(setting sqltext.Setting) bool { return setting.Name == "autocommit" })
	}
	return c.Only(sqltext.Ping, sqltext.Show, sqltext.Set, sqltext.Use) && !slices.ContainsFunc(c.Commands, commits)
}

func (s *session) request(c *command) tree.Node {
	transaction := tree.Boolean(s.inTransaction()).OmitEmpty()
	if s.modes != "" {
		transaction = tree.Str(s.modes)
	}
	return tree.Obj(text("command", c.name), s.sql(c)).With(c.values...).
		With(text("database", s.database), transaction.As("transaction"), tree.StringMap(s.settings).OmitEmpty().As("session"))
}

// plumbingRequest holds no more of the session than the reply depends on.
func (s *session) plumbingRequest(c *command) tree.Node {
	switch {
	case c.Only(sqltext.Set):
		// Drivers write these from a hash map, in any order.
		settings := map[string]string{}
		for _, p := range c.Commands {
			for _, setting := range p.Settings {
				settings[setting.Name] = setting.Value
			}
		}
		return tree.Obj(text("command", "set"), tree.StringMap(settings).OmitEmpty().As("settings"), number("statements", uint64(len(c.Commands))))
	case c.Only(sqltext.Ping, sqltext.Set, sqltext.Use, sqltext.Reset, sqltext.Begin, sqltext.Finish):
		return tree.Obj(text("command", c.name), s.sql(c))
	}
	return s.request(c)
}

// description is a statement's place in the catalogue. Its literals may be generated.
func (s *session) description(c *command) tree.Node {
	return tree.Obj(text("command", "prepare"), text("sql", dialect.Shape(s.sql(c).Text)),
		number("params", uint64(c.placeholders())), text("database", s.database))
}

// prepareRequest is the call that a statement is when it cannot be prepared.
func (s *session) prepareRequest(c *command) tree.Node {
	return s.request(c).With(text("command", "prepare"))
}

func (s *session) prepare(id uint64, c *command, description tree.Node) {
	st := &statement{Query: c.Query, params: int(unsigned(description, "params") & 0xffff), columns: description.Get("columns").Kids, long: map[int][]byte{}}
	s.statements[id], s.statements[lastPrepared] = st, st
}

// sql numbers the savepoints, which ORMs name after thread ids and random numbers.
func (s *session) sql(c *command) tree.Node {
	if c.name != "" {
		return tree.Node{}
	}
	declared := map[string]int{} // by c itself, which has not run yet
	return tree.Str(c.Renamed(func(p sqltext.Command) (sqltext.Token, string) {
		name := p.Name.Name()
		number := cmp.Or(s.savepoints[name], declared[name])
		if number == 0 && p.Kind == sqltext.Savepoint {
			number = len(s.savepoints) + len(declared) + 1
			declared[name] = number
		}
		if number == 0 || p.Name.Text == "" {
			return p.Name, ""
		}
		return p.Name, "savepoint_" + strconv.Itoa(number)
	})).As("sql")
}

// advance applies what c did. A reply to plumbing may come from another
// connection, so only a call's reply is believed about the transaction.
func (s *session) advance(c *command, reply tree.Node) {
	isCall, believed := !s.isPlumbing(c), uint64(0)
	if isCall {
		believed = statusLasting
	} else if c.Only(sqltext.Set) && strings.Contains(strings.ToLower(c.SQL), "sql_mode") {
		believed = statusNoBackslashes
	}
	if c.user != nil && !failed(reply) {
		s.logIn(s.app, *c.user)
	}
	all, done := results(reply), c.Commands
	// A pool takes a connection back after COMMIT or ROLLBACK, even one that failed.
	stopped := failed(reply) && !c.Only(sqltext.Finish)
	if stopped {
		done = done[:min(len(all), len(done))-1]
	}
	for _, p := range done {
		s.apply(p, isCall)
	}
	for _, result := range all {
		if result.Get("status").Exists() {
			s.status = s.status&^believed | unsigned(result, "status")&believed
		}
	}
	s.worked = s.worked || isCall && stopped
	if !s.inTransaction() {
		s.endTransaction()
	}
}

func (s *session) endTransaction() {
	s.status &^= statusInTransaction | statusReadOnly
	s.modes, s.worked, s.savepoints = "", false, map[string]int{}
}

func (s *session) apply(p sqltext.Command, isCall bool) {
	switch p.Kind {
	case sqltext.Other, sqltext.LoadFile, sqltext.Savepoint, sqltext.Release, sqltext.RollbackTo:
		s.worked = true
		if p.Kind == sqltext.Savepoint && s.savepoints[p.Name.Name()] == 0 {
			s.savepoints[p.Name.Name()] = len(s.savepoints) + 1
		}
	case sqltext.Use:
		s.database = p.Subject
	case sqltext.Set:
		for _, setting := range p.Settings {
			s.set(setting.Name, setting.Value, isCall)
		}
	case sqltext.Begin:
		s.endTransaction()
		s.status, s.modes = s.status|statusInTransaction, p.Subject
	case sqltext.Finish:
		s.endTransaction()
	case sqltext.Reset:
		s.endTransaction()
		s.status, s.database, s.settings, s.statements = s.initial, p.Subject, map[string]string{}, map[uint64]*statement{}
	}
}

// defaultValues put a setting back, after which the connection is like one that never changed it.
var defaultValues = map[string]string{
	"transaction_isolation": "repeatable-read", "transaction_read_only": "0", "foreign_key_checks": "1", "unique_checks": "1",
	"sql_safe_updates": "0", "max_execution_time": "0", "max_statement_time": "0",
}

// cosmetic settings are those that drivers choose, and that change no statement's effect.
var cosmetic = []string{"names", "character_set_results", "net_write_timeout", "wait_timeout"}

func (s *session) set(name, value string, isCall bool) {
	switch {
	case name == "autocommit" && value == "0":
		s.status &^= statusAutocommit
	case name == "autocommit":
		if s.status&statusAutocommit == 0 {
			s.endTransaction()
		}
		s.status |= statusAutocommit
	case slices.Contains(cosmetic, name) || strings.HasPrefix(name, "session_track_"):
	case value == "default" || value != "" && strings.EqualFold(value, defaultValues[name]):
		delete(s.settings, name)
	case !isCall: // a migration's own settings are checked with it, and must not mark one connection of a pool
		s.settings[name] = value
	}
}
