package suite

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"provenflow/internal/model/call"
	"provenflow/internal/model/sqltext"
	"provenflow/internal/model/tree"
)

// statement is the first document of a file in statementsDir. Mocks name it in place of its text and columns.
type statement struct {
	Version     string    `yaml:"version"`
	SQL         text      `yaml:"sql"`
	Description tree.Node `yaml:"description,omitempty"`

	id string
}

type statements struct {
	byID map[string]*statement
	idOf map[string]string // by mock
}

// literalMark stands for each literal of a statement that has no parameters, as its driver has then written the values into the text.
const literalMark = "{}"

// textFields are the fields of a request that hold SQL, each with the one that names a statement in its place.
var textFields = [][2]string{{"sql", "statement"}, {"describe", "describes"}, {"describe", shapeKey}}

const (
	shapeKey     = "describesShapeOf"
	literalsKey  = "literals"
	describedKey = "describedBy"
)

var descriptionFields = []string{"columns", "types", "origins"}

func readStatement(id string, file []byte) (s *statement, mocks []byte, err error) {
	head, rest, _ := bytes.Cut(file, []byte("\n"+separator))
	s = &statement{id: id}
	if err = decodeStrict(append(slices.Clip(head), '\n'), s); err == nil && s.Version != mockVersion {
		err = newerFormat(fmt.Sprintf("%q", s.Version))
	}
	// Empty lines keep the numbers of the others true.
	return s, append(bytes.Repeat([]byte("\n"), bytes.Count(head, []byte("\n"))+2), rest...), err
}

// sqlOf returns the field that holds a mock's SQL, unless that is too short to be worth a name.
func sqlOf(mock *call.Call, protocols call.Protocols) (field tree.Node, dialect *sqltext.Dialect) {
	const shortest = 20
	for _, keys := range textFields {
		if field, dialect = mock.Request.Get(keys[0]), protocols.Of(mock).SQL; dialect != nil && field.Kind == tree.String && len(field.Text) >= shortest {
			return field, dialect
		}
	}
	return tree.Node{}, nil
}

func isShape(mock *call.Call) bool {
	return mock.Role == call.Plumbing && mock.Request.Get("from").Exists()
}

func splitLiterals(dialect *sqltext.Dialect, sql string) (template string, literals []string) {
	bound := false
	template = dialect.Rewrite(sql, func(t sqltext.Token) string {
		if bound = bound || t.Kind == sqltext.Parameter || t.Text == "?"; t.Kind != sqltext.String && t.Kind != sqltext.Number {
			return t.Text
		}
		literals = append(literals, t.Text)
		return literalMark
	})
	if bound || strings.Count(template, literalMark) != len(literals) {
		return sql, nil
	}
	return template, literals
}

func (s *statement) shape(dialect *sqltext.Dialect) string {
	return dialect.Shape(strings.ReplaceAll(string(s.SQL), literalMark, "?"))
}

func descriptionOf(reply tree.Node) tree.Node {
	from := max(0, slices.IndexFunc(reply.Kids, func(f tree.Node) bool { return f.Key == descriptionFields[0] }))
	to := from
	for to < len(reply.Kids) && slices.Contains(descriptionFields, reply.Kids[to].Key) {
		to++
	}
	return tree.Obj(slices.Clone(reply.Kids[from:to])...).OmitEmpty()
}

// nameStatements gives each text its id. A text that has changed keeps that of its mocks, so that their files do not change with it.
func nameStatements(mocks []*call.Call, protocols call.Protocols, before statements) statements {
	byText, byShape, of := map[text]*statement{}, map[string]*statement{}, map[*call.Call]*statement{}
	var users []*call.Call
	for _, shapes := range []bool{false, true} {
		for _, mock := range mocks {
			field, dialect := sqlOf(mock, protocols)
			if dialect == nil || isShape(mock) != shapes {
				continue
			}
			s := byShape[field.Text]
			if !shapes {
				template, _ := splitLiterals(dialect, field.Text)
				if s = byText[text(template)]; s == nil {
					s = &statement{Version: mockVersion, SQL: text(template)}
					byText[s.SQL], byShape[s.shape(dialect)] = s, cmp.Or(byShape[s.shape(dialect)], s)
				}
			}
			if s != nil {
				if of[mock], users = s, append(users, mock); !s.Description.Exists() {
					s.Description = descriptionOf(mock.Reply)
				}
			}
		}
	}
	named := statements{byID: map[string]*statement{}, idOf: map[string]string{}}
	claim := func(s *statement, id string) {
		if s != nil && s.id == "" && id != "" && named.byID[id] == nil {
			s.id, named.byID[id] = id, s
		}
	}
	for _, id := range slices.Sorted(maps.Keys(before.byID)) {
		claim(byText[before.byID[id].SQL], id)
	}
	for _, mock := range users {
		claim(of[mock], before.idOf[mock.Name])
	}
	for _, mock := range users {
		s := of[mock]
		for salt := ""; s.id == ""; salt += "+" {
			claim(s, newStatementID(protocols.Of(mock).SQL, string(s.SQL), salt))
		}
		named.idOf[mock.Name] = s.id
	}
	return named
}

// newStatementID reads as select-users-3fa21c.
func newStatementID(dialect *sqltext.Dialect, sql, salt string) string {
	const digits = 6
	return fileName(cmp.Or(fileName(dialect.Title(sql)), "sql")) + "-" + strings.TrimPrefix(hashOf([]byte(sql+salt)), hashPrefix)[:digits]
}

// pack returns a mock as the folder has it.
func (named statements) pack(mock *call.Call, protocols call.Protocols) *call.Call {
	packed := *mock
	packed.Request, packed.Reply = withBodyByLine(mock.Request), withBodyByLine(mock.Reply)
	s := named.byID[named.idOf[mock.Name]]
	if s == nil {
		return &packed
	}
	field, dialect := sqlOf(mock, protocols)
	key, literals := shapeKey, []string(nil)
	if !isShape(mock) {
		key = textFields[slices.IndexFunc(textFields, func(keys [2]string) bool { return keys[0] == field.Key })][1]
		_, literals = splitLiterals(dialect, field.Text)
	}
	packed.Request = replaceField(packed.Request, field.Key, 1, tree.Str(s.id).As(key), tree.Strings(literals).OmitEmpty().As(literalsKey))
	if s.Description.Exists() && descriptionOf(mock.Reply).Equal(s.Description) {
		packed.Reply = replaceField(packed.Reply, s.Description.Kids[0].Key, len(s.Description.Kids), tree.Str(s.id).As(describedKey))
	}
	return &packed
}

// unpack reverses pack, and notes the mock's statement.
func (known statements) unpack(mock *call.Call, protocols call.Protocols) (err error) {
	var replyErr error
	changed := mock.Request.Get(layoutKey).Exists()
	mock.Request, err = withBodyAsSent(mock.Request)
	mock.Reply, replyErr = withBodyAsSent(mock.Reply)
	dialect := protocols.Of(mock).SQL
	for _, keys := range textFields {
		id := mock.Request.Get(keys[1]).Text
		if dialect == nil || id == "" {
			continue
		}
		s := known.byID[id]
		if known.idOf[mock.Name] = id; s == nil {
			return fmt.Errorf("it names %s, which is missing: restore that from git", statementFile(id))
		}
		sql, err := s.with(mock.Request.Get(literalsKey).Kids)
		if keys[1] == shapeKey {
			sql = s.shape(dialect)
		} else if err != nil {
			return err
		}
		mock.Request = replaceField(replaceField(mock.Request, literalsKey, 1), keys[1], 1, tree.Str(sql).As(keys[0]))
		mock.Reply = replaceField(mock.Reply, describedKey, 1, s.Description.Kids...)
		changed = true
	}
	if changed && mock.Role == call.Owned {
		mock.Key = protocols.Key(mock)
	}
	return cmp.Or(err, replyErr)
}

func (s *statement) with(literals []tree.Node) (string, error) {
	if len(literals) == 0 {
		return string(s.SQL), nil
	}
	parts := strings.Split(string(s.SQL), literalMark)
	if len(parts) != len(literals)+1 {
		return "", fmt.Errorf("it has %d %s, and %s has %d places for them: if a merge brought the two together, take this file from the other branch", len(literals), literalsKey, statementFile(s.id), len(parts)-1)
	}
	for i, literal := range literals {
		parts[i] += literal.Text
	}
	return strings.Join(parts, ""), nil
}

// replaceField returns an object with other fields in place of count of its own, from the one named key.
func replaceField(object tree.Node, key string, count int, others ...tree.Node) tree.Node {
	at := slices.IndexFunc(object.Kids, func(f tree.Node) bool { return f.Key == key })
	if at < 0 {
		return object
	}
	return tree.Obj(slices.Concat(object.Kids[:at], others, object.Kids[at+count:])...).As(object.Key)
}
