package codec

import "provenflow/internal/model/tree"

// tagged marks a value with a type that a tree lacks, as in {"(bytes)": "abc"}.
func tagged(tag string, n tree.Node) tree.Node { return tree.Obj(n.As("(" + tag + ")")) }

// optional is a field that is left out if it is empty.
func optional(name, text string) tree.Node { return tree.Str(text).OmitEmpty().As(name) }
