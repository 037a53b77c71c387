package postgres

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/jackc/pgx/v5/pgproto3"

	"provenflow/internal/model/sqltext"
	"provenflow/internal/model/tree"
)

// statement is a prepared statement.
type statement struct {
	*sqltext.Query
	given     []uint32 // parameter types that the app stated
	types     []uint32 // the same, or as the server described them
	columns   []column
	described bool // the catalogue has it, or in a replay the app does
}

func parseQuery(sql string) *sqltext.Query { return dialect.Query(dialect.WithoutComments(sql)) }

// needsNoMock reports whether st is a ping or the like, whose answer is the same on every server.
func (st *statement) needsNoMock() bool {
	return len(st.Commands) <= 1 && st.Only(sqltext.Ping, sqltext.Deallocate, sqltext.Finish)
}

// portal is a statement with its parameters. A simple query is one too.
type portal struct {
	*statement
	params  []tree.Node
	formats formats // of the result
	limit   int     // rows that this Execute asks for
	fetched int     // rows that earlier ones got
}

func simplePortal(sql string) *portal {
	return &portal{statement: &statement{Query: parseQuery(sql)}}
}

// parameterTypes are the types of a portal's parameters, with text for those that nobody stated.
func (p *portal) parameterTypes() []uint32 {
	types := slices.Grow(slices.Clone(p.types), len(p.params))[:max(len(p.types), len(p.params))]
	for i := range types {
		if types[i] == 0 {
			types[i] = typeNamed("text").oid
		}
	}
	return types
}

func (s *session) parse(m message) (*statement, error) {
	var parse pgproto3.Parse
	if err := m.decode(&parse); err != nil {
		return nil, err
	}
	st := &statement{Query: parseQuery(parse.Query), given: parse.ParameterOIDs, types: parse.ParameterOIDs}
	s.statements[parse.Name] = st
	return st, nil
}

// statement finds a statement by name. One that no Parse made came from SQL's PREPARE.
func (s *session) statement(name string) *statement {
	if s.statements[name] == nil {
		s.statements[name] = simplePortal("EXECUTE " + name).statement
	}
	return s.statements[name]
}

func (s *session) bind(m message) (*portal, error) {
	var bind pgproto3.Bind
	if err := m.decode(&bind); err != nil {
		return nil, err
	}
	p := &portal{statement: s.statement(bind.PreparedStatement), formats: bind.ResultFormatCodes}
	for i, value := range bind.Parameters {
		var oid uint32
		if i < len(p.types) {
			oid = p.types[i]
		}
		p.params = append(p.params, decodeParameter(value, oid, formats(bind.ParameterFormatCodes).binary(i)))
	}
	s.portals[bind.DestinationPortal] = p
	return p, nil
}

// portal finds a portal by name. One that no Bind made came from SQL's DECLARE.
func (s *session) portal(name string) *portal {
	if p := s.portals[name]; p != nil {
		return p
	}
	return simplePortal("FETCH " + cmp.Or(s.names.cursor(name), strconv.Quote(name)))
}

// describe finds what a Describe asks about. p is nil if that is a statement.
func (s *session) describe(m message) (st *statement, p *portal, err error) {
	var describe pgproto3.Describe
	if err := m.decode(&describe); err != nil {
		return nil, nil, err
	}
	if describe.ObjectType == 'S' {
		return s.statement(describe.Name), nil, nil
	}
	p = s.portal(describe.Name)
	return p.statement, p, nil
}

func (s *session) execute(m message) (*portal, error) {
	var execute pgproto3.Execute
	if err := m.decode(&execute); err != nil {
		return nil, err
	}
	p := s.portal(execute.Portal)
	p.limit = int(execute.MaxRows)
	return p, nil
}

func (s *session) close(m message) error {
	var closing pgproto3.Close
	if err := m.decode(&closing); err != nil {
		return err
	}
	if closing.ObjectType == 'S' {
		delete(s.statements, closing.Name)
	} else {
		delete(s.portals, closing.Name)
	}
	return nil
}
