// Package secret finds the credentials in a recording, and swaps them for
// stand-ins of the same shape and back. docs/secrets.md has the rules.
//
// A walker goes through a message, and through the JSON, XML, forms, SQL and so on
// inside it, and visits each value with the name that it stands under. A call's
// protocol gives the names that its tree does not show, and package sensitive says
// what a name means. A Finder takes the visited values that are secrets into a table,
// and draws a stand-in for each. A Swap then replaces the table's values wherever
// they occur, in any encoding; one that is short or common, only under a secret's name.
// A Censor does the same with stars, for what is shown to people.
//
// A stand-in is as long as its value, so text is changed in place and stays well formed.
package secret

import (
	"strconv"
	"strings"

	"provenflow/internal/model/call"
	"provenflow/internal/model/sensitive"
	"provenflow/internal/model/tree"
)

// Swap replaces values, in every encoding, by others of the same length.
// It is not safe for concurrent use.
type Swap struct {
	protocols call.Protocols
	names     *names
	table     table
}

// swapFor leaves out the public fields: a set may have been recorded before they were listed.
func swapFor(protocols call.Protocols, fields *sensitive.Fields) *Swap {
	if fields != nil {
		fields = &sensitive.Fields{Secret: fields.Secret}
	}
	return &Swap{protocols: protocols, names: newNames(fields)}
}

// Hiding returns the swap from real values to stand-ins. fields are the names that keploy.yml lists.
func Hiding(protocols call.Protocols, secrets []sensitive.Secret, fields *sensitive.Fields) *Swap {
	s := swapFor(protocols, fields)
	for _, secret := range secrets {
		s.table.add(secret.Value, secret.StandIn)
	}
	return s
}

// Revealing returns the swap from stand-ins to real values.
func Revealing(protocols call.Protocols, secrets []sensitive.Secret, fields *sensitive.Fields) *Swap {
	s := swapFor(protocols, fields)
	for _, secret := range secrets {
		s.table.add(secret.StandIn, secret.Value)
	}
	return s
}

// Recall makes the finder go on from secrets that another found. Those with a name are on file already.
func (f *Finder) Recall(secrets []sensitive.Secret) {
	for _, s := range secrets {
		if f.table.get(s.Value) != nil {
			continue
		}
		p := f.table.add(s.Value, s.StandIn)
		f.fields[p], f.standIns[s.StandIn] = "environment", true
		if at := strings.LastIndexByte(s.Name, '-'); at >= 0 {
			f.fields[p] = s.Name[:at]
			p.number, _ = strconv.Atoi(s.Name[at+1:])
			f.numbered[f.fields[p]] = max(f.numbered[f.fields[p]], p.number)
		}
	}
}

// OnlyUnnamed makes the swap fit for text that was swapped before, where a
// short value in a named field is a stand-in already.
func (s *Swap) OnlyUnnamed() *Swap {
	s.table.inField = 0
	return s
}

// Used lists the values that were replaced since the last call, and never before it.
func (s *Swap) Used() (values []string) {
	for _, p := range s.table.used {
		values = append(values, p.from)
	}
	s.table.used = nil
	return values
}

// Text swaps in text that stands in no field.
func (s *Swap) Text(text string) string { return s.table.anywhere(text) }

// walker replaces the values that are secrets only under their names. It treats every
// request as a login, since a code that is known from one may be passed on in any other.
func (s *Swap) walker() walker {
	return walker{names: s.names, visit: s.table.inNamedField, about: sensitive.AnyLogin}
}

// Call swaps in a call's request and reply.
func (s *Swap) Call(c call.Call) call.Call {
	if s.table.inField > 0 && c.Role != call.Plumbing {
		protocol := s.protocols.Of(&c)
		c.Request, c.Reply = s.walker().request(protocol, c.Request), s.walker().reply(protocol, c.Request, c.Reply)
	}
	c.Request, c.Reply = c.Request.Rewrite(s.Text), c.Reply.Rewrite(s.Text)
	if user := c.Client.Get("user").Text; sensitive.LooksLikeKey(user) { // some services take a token for the name
		c.Client = c.Client.Rewrite(s.Text)
	}
	return c
}

func (w walker) named(name, text string) string { return w.node(w.field(name), tree.Str(text)).Text }
