package protobuf

import (
	"slices"

	"provenflow/internal/model/plain"
	"provenflow/internal/model/tree"
)

// Guess is Tree for bytes that may be anything. One random UUID in a hundred reads as
// a message, so the whole, and any field of a UUID's size, must also look like one.
func Guess(message string) (tree.Node, bool) {
	fields, ok := parse(message)
	if !ok || !convincing(fields) {
		return tree.Node{}, false
	}
	closeIDs(fields)
	return fieldsTree(fields), true
}

func closeIDs(fields []field) {
	const uuidSize = 16
	for i, f := range fields {
		if len(f.bytes) == uuidSize && !convincing(f.nested) {
			fields[i].nested = nil
		}
		closeIDs(fields[i].nested)
	}
}

// convincing wants fields that are numbered as people do, upwards from a low number, or some text.
func convincing(fields []field) bool {
	const maxStep = 4
	last := 0
	for _, f := range fields {
		if step := int(f.number) - last; step < 0 || step > maxStep {
			return slices.ContainsFunc(fields, field.holdsText)
		}
		last = int(f.number)
	}
	return last > 0
}

func (f field) holdsText() bool {
	const beyondChance = 4
	_, isTime := timestamp(f.nested)
	return isTime || len(f.bytes) >= beyondChance && plain.IsText(f.bytes) || slices.ContainsFunc(f.nested, field.holdsText)
}
