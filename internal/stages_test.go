// Package internal has no code of its own. Its test keeps the packages below it in their stages.
package internal

import (
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

const prefix = "provenflow/internal/"

// stages lists, in the order of the flow, what each stage may import from the others. An entry that
// ends in "/" is a whole stage, and any other is one package. Imports within a stage are free.
var stages = map[string][]string{
	"model": {},
	"host":  {"model/"},
	"wire":  {"model/", "host/"},
	// Adding a protocol must not touch the sandbox. DNS and raw TCP are the proxy's own: no table could choose them.
	"sandbox": {"model/", "host/", "wire", "wire/protocols", "wire/dns", "wire/tcp"},
	"match":   {"model/"},
	// Keploy's files hold HTTP and gRPC messages, noise is checked as it is read, and a merge joins two baselines.
	"store": {"model/", "host/", "wire", "wire/inbound", "wire/httpmsg", "wire/grpcmsg", "wire/http1", "match/compare", "match/baseline"},
	// Only a health URL and the recording of requests need inbound: a test is sent through its driver.
	"run":     {"model/", "host/", "wire/protocols", "wire/inbound", "sandbox/", "match/", "store/"},
	"ops":     {"model/", "host/", "wire/protocols", "wire/inbound", "sandbox/", "match/", "store/", "run/"},
	"ui":      {"model/", "host/", "store/", "ops/"},
	"testenv": {},
}

// eachSource calls visit for every file of Go that is no test, in this folder and in the public packages.
func eachSource(t *testing.T, visit func(name string, file *ast.File)) {
	t.Helper()
	for _, root := range []string{".", "../judge", "../gate", "../urlshape", "../verdicts"} {
		err := filepath.WalkDir(root, func(name string, _ fs.DirEntry, err error) error {
			if err != nil || !strings.HasSuffix(name, ".go") || strings.HasSuffix(name, "_test.go") || strings.Contains(name, "testdata") {
				return err
			}
			file, err := parser.ParseFile(token.NewFileSet(), name, nil, parser.SkipObjectResolution)
			if err == nil {
				visit(filepath.ToSlash(name), file)
			}
			return err
		})
		if err != nil {
			t.Fatal(err)
		}
	}
}

func TestImportsFollowTheStages(t *testing.T) {
	eachSource(t, func(name string, file *ast.File) {
		stage, _, _ := strings.Cut(name, "/")
		allowed, known := stages[stage]
		if !known && stage != ".." { // the public packages may import nothing from here
			t.Errorf("%s is in no stage: move it into one, or add its stage to this test", name)
		}
		for _, spec := range file.Imports {
			imported, internal := strings.CutPrefix(strings.Trim(spec.Path.Value, `"`), prefix)
			from, _, _ := strings.Cut(imported, "/")
			if internal && from != stage && !slices.Contains(allowed, from+"/") && !slices.Contains(allowed, imported) {
				t.Errorf("%s imports %s, against the flow: %s may import only %v", name, imported, stage, allowed)
			}
		}
	})
}

// One process must be able to serve several projects, so an operation is given its folder, its variables and its output.
func TestNothingUsesTheProcessesOwnState(t *testing.T) {
	forbidden := strings.Fields(`os.Getwd os.Chdir os.Getenv os.LookupEnv os.Setenv os.Environ os.ExpandEnv os.UserHomeDir os.Stdin os.Stdout os.Stderr
		filepath.Abs exec.Command exec.CommandContext exec.LookPath env.OfProcess fmt.Print fmt.Printf fmt.Println`)
	// The first provides all that, the next two are programs of their own, and the last serves the tests.
	exempt := []string{"host/env/", "sandbox/tap/reaper/main.go", "sandbox/container/main.go", "testenv/"}
	eachSource(t, func(name string, file *ast.File) {
		if slices.ContainsFunc(exempt, func(start string) bool { return strings.HasPrefix(name, start) }) {
			return
		}
		for node := range ast.Preorder(file) {
			if selector, ok := node.(*ast.SelectorExpr); ok && slices.Contains(forbidden, types.ExprString(selector)) {
				t.Errorf("%s uses %s: take an env.Env, or emit an event", name, types.ExprString(selector))
			}
		}
	})
}
