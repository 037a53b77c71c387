package mongo

import (
	"slices"
	"strings"

	"provenflow/internal/model/sensitive"
	"provenflow/internal/model/tree"
)

func set(names string) map[string]bool {
	s := map[string]bool{}
	for name := range strings.FieldsSeq(names) {
		s[name] = true
	}
	return s
}

var (
	hellos = set("hello isMaster ismaster")
	logins = set("saslStart saslContinue authenticate")
	// maintenance is plumbing that drivers send when they see fit, and that may just succeed.
	maintenance = set("ping endSessions refreshSessions killCursors logout")
	// inquiries are plumbing that needs its recorded reply.
	inquiries = set("buildInfo buildinfo getnonce getlasterror")

	onCollection = set("find insert update delete findAndModify aggregate count distinct create drop createIndexes dropIndexes listIndexes")

	// incidental fields depend on the pool, the cluster's clock or the time left.
	incidental = set("lsid txnNumber txnRetryCounter $clusterTime recoveryToken maxTimeMS")
	// The order of fields has meaning in these options, of a command or of each of its statements.
	orderedOptions = set("sort hint key index min max")
	statements     = set("updates deletes ops indexes")
	comparisons    = set("$eq $ne $in $nin $all $gt $gte $lt $lte")
	filters        = set("filter query q $match $and $or $nor")
)

var succeeded = tree.Num("1.0").As("ok")

func isOK(reply tree.Node) bool { return strings.HasPrefix(reply.Get("ok").Text, "1") }

func without(object tree.Node, keys map[string]bool) tree.Node {
	return tree.Obj(slices.DeleteFunc(slices.Clone(object.Kids), func(field tree.Node) bool { return keys[field.Key] })...)
}

// mapped returns n with each of its parts changed.
func mapped(n tree.Node, change func(tree.Node) tree.Node) tree.Node {
	return n.Map(func(_ int, kid tree.Node) tree.Node { return change(kid) })
}

// plumbing is the request under which a command is kept whatever its arguments. A success is
// kept apart from a failure, which may only mean that the connection had not logged in yet.
func plumbing(verb string, ok bool) tree.Node {
	return tree.Obj(tree.Int(1).As(verb), tree.Boolean(!ok).OmitEmpty().As("failed"))
}

// request writes a command so that equal meanings give equal trees. Its startTransaction
// and autocommit fields stay, and tell whether it is part of a transaction.
func request(command tree.Node) tree.Node { return notation{}.request(command) }

func (w notation) request(command tree.Node) tree.Node {
	return tree.Obj(mapped(without(command, incidental), func(field tree.Node) tree.Node {
		switch field.Key {
		case "pwd":
			return tree.Str(sensitive.Masked)
		case "readConcern":
			return without(field, set("afterClusterTime")).OmitEmpty()
		}
		return w.option(field)
	}).Kids...)
}

func (w notation) option(field tree.Node) tree.Node {
	switch {
	case orderedOptions[field.Key]:
		return inOrder(field)
	case field.Key == "explain" && field.Kind == tree.Object:
		return w.request(field)
	case statements[field.Key]:
		return mapped(field, func(statement tree.Node) tree.Node { return mapped(statement, w.option) })
	case filters[field.Key]:
		return w.filter(field)
	case field.Key == "documents":
		return field
	}
	return w.expression(field)
}

// expression finds the sorts and filters in a pipeline or an update.
func (w notation) expression(n tree.Node) tree.Node {
	return mapped(n, func(part tree.Node) tree.Node {
		switch {
		case part.Key == "$sort", part.Key == "sortBy" && isOperator(n):
			return inOrder(part)
		case part.Key == "$match":
			return w.filter(part)
		}
		return w.expression(part)
	})
}

// filter keeps the order in a document that a field must equal, as the server does.
func (w notation) filter(n tree.Node) tree.Node {
	return mapped(n, func(part tree.Node) tree.Node {
		switch {
		case n.Kind == tree.List || isOperator(part) && filters[part.Key]:
			return w.filter(part)
		case isOperator(part) || w.shallow && slices.ContainsFunc(part.Kids, isOperator):
			return w.expression(part)
		case w.shallow:
			return inOrder(part)
		}
		return w.condition(part)
	})
}

// condition writes what a filter asks of one field: a value, or operators.
func (w notation) condition(n tree.Node) tree.Node {
	if !slices.ContainsFunc(n.Kids, isOperator) {
		return w.value(n)
	}
	return mapped(n, func(operand tree.Node) tree.Node {
		switch {
		case comparisons[operand.Key]:
			return w.value(operand)
		case operand.Key == "$not", operand.Key == "$elemMatch" && slices.ContainsFunc(operand.Kids, func(k tree.Node) bool { return comparisons[k.Key] }):
			return w.condition(operand)
		case operand.Key == "$elemMatch":
			return w.filter(operand)
		}
		return w.expression(operand)
	})
}

// value keeps the order of every document in n.
func (w notation) value(n tree.Node) tree.Node {
	if len(n.Kids) == 0 {
		return n
	}
	if slices.ContainsFunc(n.Kids, isOperator) { // a typed value, or $elemMatch under $all
		return w.condition(n)
	}
	return inOrder(mapped(n, w.value))
}

func isOperator(field tree.Node) bool { return strings.HasPrefix(field.Key, "$") }

// inOrder makes a list of a document's fields, since an object's are compared in any order.
func inOrder(doc tree.Node) tree.Node {
	if doc.Kind != tree.Object || len(doc.Kids) < 2 {
		return doc
	}
	fields := make([]tree.Node, len(doc.Kids))
	for i, field := range doc.Kids {
		fields[i] = tree.Obj(field)
	}
	return typed("$ordered", tree.Arr(fields...))
}

// scrub takes the salts and keys out of a reply that lists users.
func scrub(command, reply tree.Node) tree.Node {
	if verb := name(command); verb != "usersInfo" && command.Get(verb).Text != "system.users" {
		return reply
	}
	return mapped(reply, func(field tree.Node) tree.Node {
		if strings.HasPrefix(field.Key, "SCRAM-") {
			return tree.Str(sensitive.Masked)
		}
		return scrub(command, field)
	})
}
