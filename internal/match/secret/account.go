package secret

import (
	"slices"
	"strings"

	"provenflow/internal/model/sensitive"
)

// Account names the fields of a recording that were masked, and those that were not although one might expect it.
type Account struct {
	Masked, Public, Personal []string
}

// Add takes in the names of another account.
func (a *Account) Add(other Account) {
	for list, names := range map[*[]string][]string{&a.Masked: other.Masked, &a.Public: other.Public, &a.Personal: other.Personal} {
		for _, name := range names {
			(*nameSet)(list).add(name)
		}
	}
}

type account struct{ masked, leftPublic, personal nameSet }

// nameSet holds names in the order of their first use, each in its first spelling.
type nameSet []string

func (s *nameSet) add(name string) {
	const most = 200 // objects may be keyed by ids
	name = strings.TrimSuffix(name, "[]")
	if len(*s) < most && name != "" && !s.has(name) {
		*s = append(*s, strings.Clone(name))
	}
}

func (s nameSet) has(name string) bool {
	return slices.ContainsFunc(s, func(known string) bool { return strings.EqualFold(known, name) })
}

// Account is complete once Found has been called for the last time.
func (f *Finder) Account() Account {
	censored := func(names []string) (shown nameSet) {
		for _, name := range names {
			shown.add(f.Text(name)) // a key of Redis may hold a secret
		}
		return shown
	}
	return Account{censored(f.masked), censored(f.leftPublic), censored(f.personal)}
}

// leave notes a value that stays as it is, unless it is a secret by another field.
func (f *Finder) leave(at field, value []byte) {
	name := sensitive.LastPart(at.Name)
	switch {
	case !at.Public && (f.personal.has(name) || at.Kind > sensitive.Doubtful || sensitive.IsNoValue(string(value)) || at.Shape.Fits(value) || sensitive.ShapeOf(string(value)) != nil):
	case f.table.get(string(value)) != nil:
	case at.Public:
		f.leftPublic.add(name)
	default:
		f.personal.add(name)
	}
}

// findPublic runs a walk for the values of public fields, so that no other field makes secrets of them.
func (f *Finder) findPublic(s source, walk func(walker)) {
	if f.names.HasPublic() {
		walk(walker{names: f.names, visit: func(field, []byte) {}, leave: f.notingPublic(s)})
	}
}

// notingPublic returns a function that remembers the values of public fields. It passes over
// a short or common value, which may be a secret in another field.
// A credential of the app's settings becomes public only if a client sends it before anything else holds it.
func (f *Finder) notingPublic(s source) func(field, []byte) {
	note := func(_ field, value []byte) {
		text := string(value)
		if p := f.table.get(text); p != nil && s == given && f.configured[text] && !p.used {
			delete(f.table.pairs, fold(text))
		}
		if reachOf(text) != namedField && f.table.get(text) == nil && (s == given || !f.configured[text]) {
			f.public[text] = true
		}
	}
	return func(at field, value []byte) {
		if at.Public && len(value) <= sensitive.MaxForm {
			note(at, value)
			walker{names: f.names, visit: note}.credential(at, value, 0)
		}
	}
}
