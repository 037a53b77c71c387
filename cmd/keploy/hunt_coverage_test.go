package main_test

import (
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"os"
	"path/filepath"
	"strings"

	"github.com/rogpeppe/go-internal/testscript"

	"provenflow/internal/testenv/mutation"
)

// executedLines runs the session live with probes in the files. Each appends its FILE:LINE to a log.
func (h *hunt) executedLines(ts *testscript.TestScript, files []mutation.File) map[string]bool {
	log := inWork(ts, "executed")
	switch filepath.Ext(files[0].Name) {
	case ".go":
		for _, file := range files {
			ts.Check(os.WriteFile(filepath.Join(h.live, file.Name), []byte(withGoProbes(ts, file)), 0o644))
		}
		ts.Check(os.WriteFile(filepath.Join(h.live, "probe.go"), fmt.Appendf(nil, goProbe, log), 0o644))
		ts.Check(ts.Exec("env", "-C", h.live, "./build"))
		h.built = mutation.Mutant{File: "probe.go"}
	case ".php":
		args := []string{"-C", h.live, "php", huntFile(ts, "probes.php"), log}
		for _, file := range files {
			args = append(args, file.Name)
		}
		ts.Check(ts.Exec("env", args...))
	case ".rb":
		ts.Setenv("EXECUTED", log)
		defer ts.Setenv("EXECUTED", "")
		ts.Check(ts.Exec("cp", huntFile(ts, "probes.rb"), filepath.Join(h.live, "config/initializers/0.rb")))
	}
	ts.Check(ts.Exec("git", "-C", h.live, "add", "-A")) // or runLive would clean the new files away
	if _, err := h.runLive(ts); err != nil {
		ts.Fatalf("the app fails its session with probes: %v", err)
	}
	ts.Check(ts.Exec("git", "-C", h.live, "reset", "-q", "--hard"))

	executed := map[string]bool{}
	for place := range strings.FieldsSeq(ts.ReadFile(log)) {
		executed[place] = true
	}
	return executed
}

const goProbe = `package main

import "os"

var probeLog, _ = os.OpenFile(%q, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o644)

func probe(place string) { probeLog.WriteString(place + "\n") }
`

// withGoProbes puts a probe before each statement. The package's own values count as executed when it starts.
func withGoProbes(ts *testscript.TestScript, file mutation.File) string {
	positions := token.NewFileSet()
	tree, err := parser.ParseFile(positions, file.Name, file.Source, 0)
	ts.Check(err)
	probe := func(line int) string { return fmt.Sprintf("probe(\"%s:%d\");", file.Name, line) }

	before := map[int]string{}
	for node := range ast.Preorder(tree) {
		var statements []ast.Stmt
		switch node := node.(type) {
		case *ast.BlockStmt:
			statements = node.List
		case *ast.CaseClause:
			statements = node.Body
		}
		for _, statement := range statements {
			switch at := positions.Position(statement.Pos()); statement.(type) {
			case *ast.CaseClause, *ast.CommClause:
			default:
				before[at.Offset] = probe(at.Line)
			}
		}
	}
	var source strings.Builder
	for offset, r := range file.Source {
		source.WriteString(before[offset] + string(r))
	}
	for _, declaration := range tree.Decls {
		if d, ok := declaration.(*ast.GenDecl); ok && (d.Tok == token.CONST || d.Tok == token.VAR) {
			for line := positions.Position(d.Pos()).Line; line <= positions.Position(d.End()).Line; line++ {
				fmt.Fprintf(&source, "func init() { %s }\n", probe(line))
			}
		}
	}
	return source.String()
}
