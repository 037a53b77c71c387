package protobuf

import (
	"fmt"
	"strings"

	"google.golang.org/protobuf/encoding/protowire"

	"provenflow/internal/model/plain"
)

var quoted = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`, "\r", `\x0d`, "\t", `\x09`)

// Text writes a message in Protoscope's notation.
func Text(message string) string {
	fields, ok := parse(message)
	if !ok {
		return string(appendLiteral(nil, []byte(message))) + "\n"
	}
	return string(appendText(nil, fields, ""))
}

func appendText(b []byte, fields []field, indent string) []byte {
	for _, f := range fields {
		b = fmt.Appendf(b, "%s%d: ", indent, f.number)
		switch {
		case f.kind == protowire.VarintType:
			b = append(b, f.integer()...)
		case f.kind != protowire.BytesType:
			b = append(b, f.fixedText()...)
		case f.nested == nil:
			b = append(appendLiteral(append(b, '{'), f.bytes), '}')
		default:
			b = append(appendText(append(b, "{\n"...), f.nested, indent+"  "), indent+"}"...)
		}
		b = append(b, '\n')
	}
	return b
}

func (f field) fixedText() string {
	digits, ok := f.decimal()
	if !ok {
		digits = f.integer()
	}
	if f.kind == protowire.Fixed32Type {
		return digits + "i32"
	}
	return digits + "i64"
}

func appendLiteral(b, content []byte) []byte {
	if plain.IsText(content) {
		return fmt.Appendf(b, `"%s"`, quoted.Replace(string(content)))
	}
	return fmt.Appendf(b, "`%x`", content)
}
