package mongo

import (
	"provenflow/internal/model/call"
	"provenflow/internal/model/tree"
)

var (
	queries = set("find count distinct aggregate")
	// listings read what any write may change, since the first one to a collection creates it.
	listings = set("listCollections listIndexes listDatabases")
	writes   = set("insert update delete findAndModify findandmodify")
	// joins are the stages that read another collection.
	joins = set("$lookup $graphLookup $unionWith")
	// outputs are the stages that make an aggregation more than a query.
	outputs = set("$out $merge $changeStream")
)

// kind takes a query for an effect if it leaves a cursor or a transaction open.
func kind(request, reply tree.Node) call.Kind {
	verb := name(request)
	if !queries[verb] && !listings[verb] || hasOutput(request) || request.Get("tailable").True() || request.Get("startTransaction").True() {
		return call.Effect
	}
	for digits := range reply.Get("cursor").Get("id").As("").Texts() {
		if digits != "0" && digits != "$numberLong" {
			return call.Effect
		}
	}
	return call.Read
}

func hasOutput(request tree.Node) bool {
	for _, stage := range request.Get("pipeline").Kids {
		if outputs[name(stage)] {
			return true
		}
	}
	return false
}

func accesses(request tree.Node) []call.Access {
	verb := name(request)
	collections := []tree.Node{request.Get(verb)}
	switch {
	case verb == "commitTransaction", verb == "abortTransaction":
		return []call.Access{{Verb: verb, Settles: true}}
	case verb == "getMore":
		collections[0] = request.Get("collection")
	case !queries[verb] && !writes[verb], hasOutput(request):
		return nil
	}
	var list []call.Access
	for _, collection := range appendJoined(collections, request.Get("pipeline")) {
		if collection.Kind != tree.String {
			return nil
		}
		list = append(list, call.Access{Subject: collection.Text, Verb: verb, Writes: writes[verb]})
	}
	return list
}

// appendJoined appends what each join in a pipeline names as its collection, at any depth.
func appendJoined(collections []tree.Node, n tree.Node) []tree.Node {
	for _, part := range n.Kids {
		switch {
		case !joins[part.Key]:
		case part.Kind != tree.Object:
			collections = append(collections, part)
		case part.Key == "$unionWith":
			collections = append(collections, part.Get("coll"))
		default:
			collections = append(collections, part.Get("from"))
		}
		collections = appendJoined(collections, part)
	}
	return collections
}
