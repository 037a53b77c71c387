package protocols

import (
	"fmt"
	"math/rand/v2"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"provenflow/internal/model/tree"
	"provenflow/internal/testenv"
)

// writer makes up a statement. Two with one seed for what, and different ones for how, write the same parts in another
// layout, case and order. They take no care that this keeps the meaning: it is for Align to tell.
type writer struct {
	what, how *rand.Rand
	mysql     bool
}

func (w writer) pick(options ...string) string { return options[w.what.IntN(len(options))] }
func (w writer) column() string                { return w.quoted(w.pick("a", "b", "c")) }
func (w writer) number() string                { return w.pick("0", "1", "2", "3", "- 1") }

func (w writer) quoted(name string) string {
	if quote := map[bool]string{true: "`", false: `"`}[w.mysql]; w.how.IntN(4) == 0 {
		return quote + name + quote
	}
	return name
}

// alias may be the name of a column or a keyword, which then changes what the statement means.
func (w writer) alias() string {
	return w.quoted([]string{"p", "q", "r", "s", "u", "v", "a", "t", "user", "rank"}[w.how.IntN(10)])
}

// joined is a query whose aliases differ in each writing, and are sometimes used in the wrong place.
func (w writer) joined() string {
	left, right, first, second := w.alias(), w.alias(), w.alias(), w.alias()
	if w.how.IntN(2) == 0 {
		left, right = "l", "m"
	}
	as := func() string { return []string{" ", " as "}[w.how.IntN(2)] }
	columns := w.shuffled(left+"."+w.column()+" as "+first, right+"."+w.column()+" + 1 as "+second, w.quoted(w.pick("true", "current_user", "null"))+" is null")
	order := w.shuffled(first, w.pick(first, second, "a"))[0]
	return "select " + strings.Join(columns, " , ") + " from t" + as() + left + " join " + w.quoted("t") + as() + right + " on " + left + ".a = " + right + ".b order by " +
		w.pick("", order+" , ") + w.shuffled(left, w.pick(left, left, right))[0] + ".id , " + right + ".id limit 3"
}

func (w writer) shuffled(items ...string) []string {
	w.how.Shuffle(len(items), func(i, j int) { items[i], items[j] = items[j], items[i] })
	return items
}

func (w writer) several(item func() string) (items []string) {
	for range 2 + w.what.IntN(2) {
		items = append(items, item())
	}
	return items
}

func (w writer) list(item func() string) string {
	return strings.Join(w.shuffled(w.several(item)...), " , ")
}

func (w writer) value() string {
	return w.pick(w.number(), w.number(), w.column(), w.column()+" + "+w.number(), "coalesce( "+w.column()+" , 7 )")
}

func (w writer) condition(depth int) string {
	terms := w.shuffled(w.several(func() string {
		switch n := w.what.IntN(8); {
		case n == 0 && depth > 0:
			return w.pick("", "not ") + "( " + w.condition(depth-1) + " )"
		case n == 1 && depth > 0:
			return "case when " + w.condition(depth-1) + " then 1 else 0 end = 1"
		case n == 2:
			return w.column() + w.pick(" in ( ", " not in ( ") + w.list(w.value) + " )"
		case n == 3 && !w.mysql:
			return w.column() + w.pick(" = any ", " < all ") + "( array [ " + w.list(w.number) + " ] )"
		case n == 4:
			return w.column() + " between " + w.pick("0 and 2", strings.Join(w.shuffled("1", "3"), " and "))
		}
		return w.column() + w.pick(" = ", " <= ", " <> ", " > ") + w.value()
	})...)
	operators := []string{"and", "and", "and", "or"}
	if w.mysql {
		operators = append(operators, "xor", "||", "&&")
	}
	text := terms[0]
	for _, term := range terms[1:] {
		text += " " + w.pick(operators...) + " " + term
	}
	return text
}

func (w writer) statement() string {
	output := func() string {
		return w.pick(w.column(), w.column(), w.column()+" + 1", "abs( "+w.column()+" )", w.column()+" as day", w.column()+" + 2 as x", "t . *")
	}
	switch w.what.IntN(7) {
	case 5, 6:
		return w.joined()
	case 0:
		assignments := w.shuffled("a = "+w.value(), "b = "+w.value(), w.pick("c", "c", "a")+" = "+w.number())
		return "update t set " + strings.Join(assignments, " , ") + " where " + w.condition(1)
	case 1:
		pairs := w.shuffled("id:9", "a:"+w.pick("1", "default"), "b:"+w.pick("2", "3", "a", "id + 1"))
		var columns, values []string
		for _, pair := range pairs {
			column, value, _ := strings.Cut(pair, ":")
			columns, values = append(columns, column), append(values, value)
		}
		if w.what.IntN(4) == 0 {
			w.shuffled(values...)
		}
		return "insert into t ( " + strings.Join(columns, " , ") + " ) values ( " + strings.Join(values, " , ") + " ) returning " + w.list(w.column)
	case 2:
		return "select " + w.pick("", "distinct ") + w.list(output) + " from t" + w.pick("", " union select a , b from t", " order by 1 , id limit 2", " order by ( 2 ) , id limit 2")
	}
	return "select " + w.list(output) + " from t where " + w.condition(2) + w.pick("", " order by id limit 3")
}

// write changes the space between words, and the case of some.
func (w writer) write() string {
	var out strings.Builder
	for word := range strings.FieldsSeq(w.statement()) {
		if w.how.IntN(4) == 0 && (len(word) > 3 && !strings.ContainsAny(word, ".`\"") || w.how.IntN(10) == 0) {
			word = strings.ToUpper(word)
		}
		if gap := []string{" ", " ", "  ", ""}[w.how.IntN(4)]; gap != "" || strings.Contains("(),", word) {
			out.WriteString(gap + word)
		} else {
			out.WriteString(" " + word)
		}
	}
	return out.String()
}

func TestStatementsThatAlignHaveTheSameResults(t *testing.T) {
	t.Run("Postgres", func(t *testing.T) {
		psql := exec.Command(testenv.Program(t, "psql", "postgresql"), "-XqA", "-F\t", "-Pfooter=off", "-vON_ERROR_ROLLBACK=on", testenv.Postgres(t).URL)
		checkAlignedResults(t, "Postgres", psql, tree.Str)
	})
	t.Run("MariaDB", func(t *testing.T) {
		mariadb := exec.Command(testenv.Program(t, "mariadb", "mariadb-server"), "--no-defaults", "--batch", "--force", "--host=127.0.0.1",
			fmt.Sprint("--port=", testenv.MariaDB(t).Port), "--user="+testenv.User, "--password="+testenv.Password, testenv.Database)
		checkAlignedResults(t, "MySQL", mariadb, func(name string) tree.Node { return tree.Obj(tree.Str(name).As("name")) })
	})
}

// checkAlignedResults needs a client that prints each result as a line of names and then its rows, with tabs between the values.
func checkAlignedResults(t *testing.T, protocol string, client *exec.Cmd, column func(name string) tree.Node) {
	const tries = 3000
	type pair struct {
		recorded, live string
		arrange        func(tree.Node) tree.Node
	}
	var pairs []pair
	script := []string{"CREATE TABLE t (id int PRIMARY KEY, a int DEFAULT 5, b int, c int)",
		"INSERT INTO t VALUES (1, 0, 1, 2), (2, 1, 0, 3), (3, 2, 3, 0), (4, 3, 2, 1), (5, 1, 1, 1), (6, NULL, 2, 2), (7, 2, NULL, 0), (8, 3, 0, 3)"}
	for seed := range uint64(tries) {
		write := func(how uint64) string {
			return writer{rand.New(rand.NewPCG(seed, 0)), rand.New(rand.NewPCG(seed, how)), protocol == "MySQL"}.write()
		}
		p := pair{recorded: write(1), live: write(2)}
		mock := statement(protocol, p.recorded)
		request, arrange := All.Align(mock, statement(protocol, p.live), nil)
		if p.arrange = arrange; request.Equal(mock.Request) {
			pairs = append(pairs, p)
			for _, sql := range []string{p.recorded, p.live} {
				script = append(script, "SELECT '' AS cut", "BEGIN", sql, "SELECT '' AS cut", "SELECT * FROM t ORDER BY id", "ROLLBACK")
			}
		}
	}
	client.Stdin = strings.NewReader(strings.Join(script, ";\n") + ";\n")
	out, err := client.Output()
	printed := strings.Split(string(out), "cut\n\n")[1:]
	if len(printed) != 4*len(pairs) {
		t.Fatalf("%d results for %d pairs: %v", len(printed), len(pairs), err)
	}
	reply := func(text string) tree.Node {
		names, rest, _ := strings.Cut(text, "\n")
		var rows []tree.Node
		for _, line := range slices.Sorted(strings.Lines(rest)) {
			rows = append(rows, tree.Strings(strings.Split(strings.TrimSuffix(line, "\n"), "\t")))
		}
		columns := tree.Strings(strings.Split(names, "\t")).Map(func(_ int, name tree.Node) tree.Node { return column(name.Text) })
		return tree.Obj(columns.As("columns"), tree.Arr(rows...).As("rows"))
	}
	spell := func(reply tree.Node) string {
		var rows []string
		for _, row := range reply.Get("rows").Kids {
			rows = append(rows, row.String())
		}
		slices.Sort(rows)
		return fmt.Sprint(reply.Get("columns"), rows)
	}
	worked := 0
	for i, p := range pairs {
		results := printed[4*i:]
		given := reply(results[0])
		if p.arrange != nil {
			given = p.arrange(given)
		}
		if got, want := spell(given)+results[1], spell(reply(results[2]))+results[3]; got != want {
			t.Errorf("%s\nstands for\n%s\nbut gives\n%s\nand not\n%s", p.recorded, p.live, got, want)
		}
		if results[0] != "" {
			worked++
		}
	}
	if t.Logf("of %d pairs, %d align, and %d of those return rows", tries, len(pairs), worked); worked < tries/10 {
		t.Error("too few")
	}
}

// A server's own list of keywords says which names need their quotes.
func TestNamesThatAlignWithoutQuotesNeedNone(t *testing.T) {
	check := func(t *testing.T, protocol, quote, list string, client func() *exec.Cmd) {
		run := func(script string) string {
			command := client()
			command.Stdin = strings.NewReader(script)
			out, _ := command.Output()
			return string(out)
		}
		var script, want strings.Builder
		for word := range strings.FieldsSeq(strings.ToLower(run(list))) {
			query := func(name string) string {
				return fmt.Sprintf("SELECT %s FROM (SELECT '%s' AS %s) k WHERE %[1]s IS NOT NULL;\n", name, word, quote+word+quote)
			}
			if aligns(statement(protocol, query(quote+word+quote)), statement(protocol, query(word))) {
				script.WriteString(query(word))
				want.WriteString(word + "\n")
			}
		}
		if diff := cmp.Diff(strings.Fields(want.String()), strings.Fields(run(script.String()))); diff != "" || strings.Count(want.String(), "\n") < 200 {
			t.Errorf("too few align, or the server reads some otherwise:\n%s", diff)
		}
	}
	t.Run("Postgres", func(t *testing.T) {
		psql, url := testenv.Program(t, "psql", "postgresql"), testenv.Postgres(t).URL
		check(t, "Postgres", `"`, "SELECT word FROM pg_get_keywords()", func() *exec.Cmd { return exec.Command(psql, "-XqAt", url) })
	})
	t.Run("MariaDB", func(t *testing.T) {
		mariadb, port := testenv.Program(t, "mariadb", "mariadb-server"), testenv.MariaDB(t).Port
		check(t, "MySQL", "`", "SELECT word FROM information_schema.keywords", func() *exec.Cmd {
			return exec.Command(mariadb, "--no-defaults", "-NBf", "--host=127.0.0.1", fmt.Sprint("--port=", port), "--user="+testenv.User, "--password="+testenv.Password, testenv.Database)
		})
	})
}
