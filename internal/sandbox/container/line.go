package container

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/interp"
	"mvdan.cc/sh/v3/syntax"

	"provenflow/internal/host/env"
)

// invocation is a call of docker run or of Compose, in its parts.
type invocation struct {
	docker  []string // the program and its global flags
	compose []string // the same for Compose, without Compose's own; nil for docker run
	global  []flag   // Compose's own
	verb    string
	args    []string
}

var (
	isDockerSwitch  = oneOf("-D --debug --tls --tlsverify")
	isComposeSwitch = oneOf("--all-resources --compatibility --dry-run --verbose --no-ansi")
	isWrapper       = oneOf("exec command env sudo")
)

// parseInvocation reports false for the words of any other program.
func parseInvocation(words []string) (in invocation, ok bool) {
	at := slices.IndexFunc(words, func(word string) bool { return oneOf("docker docker-compose")(filepath.Base(word)) })
	if at < 0 || at > 0 && !isWrapper(words[0]) {
		return in, false
	}
	rest := words[at+1:]
	if filepath.Base(words[at]) == "docker-compose" {
		in.docker, in.compose = slices.Concat(words[:at], []string{"docker"}), words[:at+1]
	} else {
		_, rest = splitFlags(rest, isDockerSwitch)
		in.docker = words[:len(words)-len(rest)]
		if len(rest) > 0 && rest[0] == "compose" {
			in.compose, rest = words[:len(in.docker)+1], rest[1:]
		} else if len(rest) > 0 && rest[0] == "container" {
			rest = rest[1:]
		}
	}
	if in.compose != nil {
		in.global, rest = splitFlags(rest, isComposeSwitch)
	}
	if len(rest) > 0 {
		in.verb, in.args = rest[0], rest[1:]
	}
	return in, true
}

// findStart returns the call in a shell line that starts the app's container. It is nil if the app
// is native, which it is unless the line's last command, or the head of its last pipeline, is docker.
func findStart(command string) (*syntax.File, *syntax.CallExpr) {
	file, err := syntax.NewParser().Parse(strings.NewReader(command), "")
	if err != nil || len(file.Stmts) == 0 {
		return nil, nil // for the shell to judge
	}
	for last := file.Stmts[len(file.Stmts)-1]; ; {
		switch cmd := last.Cmd.(type) {
		case *syntax.BinaryCmd:
			if last = cmd.Y; cmd.Op == syntax.Pipe {
				*cmd.Y = syntax.Stmt{Cmd: &syntax.CallExpr{Args: []*syntax.Word{literal(":")}}} // what follows a pipe is not run
				last = cmd.X
			}
		case *syntax.CallExpr:
			var words []string
			for _, word := range cmd.Args {
				words = append(words, word.Lit())
			}
			if _, ok := parseInvocation(words); ok {
				last.Background = false
				return file, cmd
			}
			return nil, nil
		default:
			return nil, nil
		}
	}
}

func literal(text string) *syntax.Word {
	return &syntax.Word{Parts: []syntax.WordPart{&syntax.Lit{Value: text}}}
}

// startMark stands before the words of the call that starts the app. No program can have this name.
const startMark = "/dev/null/start"

// evaluate runs what comes before start in the line, such as a cd or a docker build, and returns
// start's words, folder and environment as the shell would have passed them.
func evaluate(ctx context.Context, in env.Env, file *syntax.File, start *syntax.CallExpr, output io.Writer) (words []string, e *engine, err error) {
	if first := start.Args[0].Lit(); first == "exec" || first == "command" {
		start.Args = start.Args[1:]
	}
	start.Args = slices.Insert(start.Args, 0, literal(startMark))
	intercept := func(next interp.ExecHandlerFunc) interp.ExecHandlerFunc {
		return func(ctx context.Context, args []string) error {
			if args[0] != startMark {
				return next(ctx, args)
			}
			state := interp.HandlerCtx(ctx)
			words, e = args[1:], &engine{env: env.Env{Dir: state.Dir}}
			state.Env.Each(func(name string, v expand.Variable) bool {
				if v = state.Env.Get(name); v.Exported && v.IsSet() {
					e.env.Vars = append(e.env.Vars, name+"="+v.String())
				}
				return true
			})
			return nil
		}
	}
	shell, err := interp.New(interp.Dir(in.Dir), interp.Env(expand.ListEnviron(in.Vars...)), interp.StdIO(nil, output, output), interp.ExecHandlers(intercept))
	if err == nil {
		err = shell.Run(ctx, file)
	}
	if e == nil {
		return nil, nil, fmt.Errorf("the command ended before it started the app's container: %w", cmp.Or(err, errors.New("exit status 0")))
	}
	return words, e, nil
}
