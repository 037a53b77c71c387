package codec

import (
	"strconv"
	"strings"

	"provenflow/internal/model/tree"
)

func sniffPHP(text string) bool {
	return len(text) >= 4 && text[1] == ':' && strings.IndexByte("abdisCEO", text[0]) >= 0 && endsPHP(text)
}

func endsPHP(text string) bool { return strings.HasSuffix(text, ";") || strings.HasSuffix(text, "}") }

func readPHP(r *reader) tree.Node { return r.php() }

// sniffSession looks for name|value, the form of PHP's own sessions.
func sniffSession(text string) bool {
	const longestName = 128
	if !endsPHP(text) {
		return false
	}
	bar := strings.IndexByte(text[:min(len(text), longestName)], '|')
	return bar > 0 && (sniffPHP(text[bar+1:]) || strings.HasPrefix(text[bar+1:], "N;"))
}

func readSession(r *reader) tree.Node {
	var fields []tree.Node
	for !r.done() {
		start := r.at
		name := r.value(start, tree.Str(r.until("|")), func(changed string) (string, bool) {
			return changed + "|", !strings.Contains(changed, "|")
		})
		fields = append(fields, r.php().As(r.key(name)))
	}
	return ordered(fields)
}

func (r *reader) php() tree.Node {
	r.enter()
	defer r.leave()
	if r.skip("N;") {
		return tree.Nil()
	}
	kind := r.byte()
	need(r.skip(":"))
	start := r.at
	switch kind {
	case 'b':
		set := r.skip("1;")
		need(set || r.skip("0;"))
		return tree.Boolean(set)
	case 'i':
		return r.integer(start, must(strconv.ParseInt(r.until(";"), 10, 64)), func(n int64) string { return strconv.FormatInt(n, 10) + ";" })
	case 'd':
		return r.float(start, must(strconv.ParseFloat(r.until(";"), 64)), func(f float64) string { return decimal(f) + ";" })
	case 's':
		return r.phpBytes(`"`, `";`)
	case 'E':
		return tagged("enum", r.phpBytes(`"`, `";`))
	case 'r', 'R': // to the value at a position, which is kept since order is
		return tagged("reference "+string(kind), tree.Int(int64(must(strconv.Atoi(r.until(";"))))))
	case 'a':
		return r.phpArray()
	case 'O':
		class := r.phpBytes(`"`, `":`)
		return ordered(r.phpFields()).With(class.As("(class)"))
	case 'C':
		class := r.phpBytes(`"`, `":`)
		return tree.Obj(class.As("(class)"), r.phpBytes("{", "}").As("(data)"))
	}
	panic(malformed{})
}

// phpBytes reads a length, and that many bytes between opening and closing.
func (r *reader) phpBytes(opening, closing string) tree.Node {
	start := r.at
	size := must(strconv.Atoi(r.until(":")))
	need(r.skip(opening))
	text := r.take(size)
	need(r.skip(closing))
	return r.value(start, tree.Str(text), func(changed string) (string, bool) {
		return strconv.Itoa(len(changed)) + ":" + opening + changed + closing, true
	})
}

func (r *reader) phpFields() (fields []tree.Node) {
	count := must(strconv.Atoi(r.until(":")))
	need(count >= 0 && r.skip("{"))
	for range count {
		key := r.key(r.php())
		fields = append(fields, r.php().As(key))
	}
	need(r.skip("}"))
	return fields
}

// phpArray gives a list if the keys count up from 0. Otherwise the order is kept too, since PHP keeps it.
func (r *reader) phpArray() tree.Node {
	fields := r.phpFields()
	for i, field := range fields {
		if field.Key != "("+strconv.Itoa(i)+")" {
			return ordered(fields)
		}
	}
	for i := range fields {
		fields[i].Key = ""
	}
	return tree.Arr(fields...)
}
