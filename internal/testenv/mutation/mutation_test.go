package mutation

import (
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestChanges(t *testing.T) {
	for _, test := range []struct {
		name, file string
		kind       Kind
		source     string
		want       []string // the source after each mutant of that kind
	}{
		{"each operator, one at a time", "a.go", Flip, "if a < b && c != d {\n", []string{"if a >= b && c != d {\n", "if a < b || c != d {\n", "if a < b && c == d {\n"}},
		{"a condition after a statement", "a.go", Flip, "if v, ok := m[k]; ok {\n", []string{"if v, ok := m[k]; !(ok) {\n"}},
		{"an operator of SQL", "a.go", Flip, "q(`WHERE at <= $1`)\n", []string{"q(`WHERE at > $1`)\n"}},
		{"a strict comparison", "a.php", Flip, "$a = $b === $c->d;\n", []string{"$a = $b !== $c->d;\n"}},
		{"a condition with brackets inside", "a.php", Flip, "} elseif ( empty( $a ) ) {\n", []string{"} elseif ( !(empty( $a )) ) {\n"}},
		{"a modifier", "a.rb", Flip, "save unless done?\n", []string{"save if done?\n"}},
		{"appending is no comparison", "a.rb", Flip, "list << item\n", nil},
		{"a keyword inside a string", "a.rb", Flip, "say 'ask if unsure'\n", nil},

		{"a number, a string and a truth value", "a.go", Constant, "f(9, \"a 1\", true)\n", []string{"f(10, \"a 1\", true)\n", "f(9, \"a 1x\", true)\n", "f(9, \"a 1\", false)\n"}},
		{"a digit in a name, and a comment", "a.go", Constant, "sha256.New() // 32 bytes\n", nil},
		{"a comment's sign inside a string", "a.rb", Constant, "f(\"#{a}\") # 1\n", []string{"f(\"#{a}x\") # 1\n"}},
		{"an escaped quote", "a.php", Constant, `f( 'it\'s' );` + "\n", []string{`f( 'it\'sx' );` + "\n"}},
		{"a block comment", "a.php", Constant, "/**\n * @since 4\n */\n", nil},
		{"an address stays, so no mutant dials a stranger", "a.go", Constant, "get(\"http://localhost:1\")\nos.Getenv(\"URL\")\n", nil},

		{"a block, or what is in it", "a.go", Drop, "func f() {\n\tif a {\n\t\tb()\n\t}\n}\n", []string{"func f() {\n}\n", "func f() {\n\tif a {\n\t}\n}\n"}},
		{"a call on several lines goes whole", "a.php", Drop, "f(\n\t$a,\n\t$b\n);\ng();\n", []string{"g();\n", "f(\n\t$a,\n\t$b\n);\n"}},
		{"else and end belong to their if", "a.rb", Drop, "if a\n  b\nelse\n  c\nend\n", []string{"", "if a\nelse\n  c\nend\n", "if a\n  b\nelse\nend\n"}},
		{"a long block stays", "a.rb", Drop, "if a\n\n\n\n\n\n\n\nend\n", nil},

		{"a comment between stays in place", "a.rb", Swap, "a.save\n# why\nb.save\n", []string{"b.save\n# why\na.save\n"}},
		{"a block with a line", "a.go", Swap, "if a() {\n\treturn\n}\nb()\n", []string{"b()\nif a() {\n\treturn\n}\n"}},
		{"not out of a block", "a.rb", Swap, "def f\n  a.save\nend\nb.save\n", nil},
		{"not with a return", "a.php", Swap, "a();\nreturn b();\n", nil},
		{"not two plain assignments", "a.php", Swap, "$a = $b;\n$c = $d;\n", nil},
	} {
		var got []string
		for _, m := range List([]File{{test.file, test.source}}) {
			if m.Kind == test.kind {
				got = append(got, m.Apply(test.source))
			}
		}
		if diff := cmp.Diff(test.want, got); diff != "" {
			t.Errorf("%s (-want +got):\n%s", test.name, diff)
		}
	}
}

func TestDraw(t *testing.T) {
	all := List([]File{{"a.go", "a(1, 2, x < y)\nb(3, 4, x > y)\nc(5, 6, x == y)\n"}, {"b.go", "d(7)\n"}})
	executed := map[string]bool{"a.go:1": true, "a.go:2": true}
	drawn := Draw(all, executed, 1)

	// Each of the two lines has two constants, a flip and a drop, and they can be swapped with each other.
	if len(drawn) != 9 {
		t.Fatalf("drew %d mutants, want 9: %v", len(drawn), drawn)
	}
	for _, m := range drawn {
		if !executed[m.Place()] || all[m.Number-1] != m {
			t.Errorf("%+v is not executed, or its number names another mutant", m)
		}
	}
	kinds := map[Kind]bool{}
	for _, m := range drawn[:4] {
		kinds[m.Kind] = true
	}
	if len(kinds) != 4 {
		t.Errorf("the first four mutants have only the kinds %v", kinds)
	}
	if !slices.Equal(drawn, Draw(all, executed, 1)) || slices.Equal(drawn, Draw(all, executed, 2)) {
		t.Error("the seed does not decide the order")
	}
}
