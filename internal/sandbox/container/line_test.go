package container

import (
	"encoding/json"
	"io"
	"slices"
	"strings"
	"testing"

	"provenflow/internal/host/env"

	"github.com/google/go-cmp/cmp"
)

func TestWordsOfTheStart(t *testing.T) {
	in := env.Env{Dir: "/usr", Vars: []string{"SET=a b"}}
	for line, want := range map[string][]string{
		`./app`:                                     nil,
		`echo docker run x`:                         nil,
		`docker compose up -d db && go run .`:       nil,
		`docker run -v "$PWD:/app" x`:               {"docker", "run", "-v", "/usr:/app", "x"},
		`docker run "`:                              nil,
		`docker run -e P="${NOT_SET:-unset}" x`:     {"docker", "run", "-e", "P=unset", "x"},
		`cd / && exec docker run -v "$(pwd):$SET"`:  {"docker", "run", "-v", "/:a b"},
		"true; docker-compose \\\n up 2>&1 | tee x": {"docker-compose", "up"},
		`sudo -E /usr/bin/docker run x &`:           {"sudo", "-E", "/usr/bin/docker", "run", "x"},
	} {
		var got []string
		if file, start := findStart(line); start != nil {
			var err error
			if got, _, err = evaluate(t.Context(), in, file, start, io.Discard); err != nil {
				t.Fatal(line, err)
			}
		}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Error(line, diff)
		}
	}
}

func TestSplitFlags(t *testing.T) {
	for args, want := range map[string]string{
		"-itp80:80 --rm x -d":             "-i=true -t=true -p=80:80 --rm=true | x -d",
		"-e A=b -e=C=d --env=E=f --env G": "-e=A=b -e=C=d --env=E=f --env=G | ",
		"-d=false --init=false -- -x":     "-d=false --init=false | -x",
		"--name -d -ite A x":              "--name=-d -i=true -t=true -e=A | x",
	} {
		flags, rest := splitFlags(strings.Fields(args), isRunSwitch)
		if got := strings.Join(formatFlags(flags), " ") + " | " + strings.Join(rest, " "); got != want {
			t.Errorf("%s: got %q, want %q", args, got, want)
		}
	}
}

func TestArgv(t *testing.T) {
	var img image
	img.Config.Entrypoint, img.Config.Cmd = []string{"entry"}, []string{"cmd"}
	for _, c := range []struct{ entrypoint, command, want []string }{
		{nil, nil, []string{"entry", "cmd"}},
		{nil, []string{"own"}, []string{"entry", "own"}},
		{[]string{"other"}, nil, []string{"other"}},
		{[]string{""}, []string{"own"}, []string{"own"}},
		{[]string{}, nil, nil},
	} {
		if got, err := img.argv(c.entrypoint, c.command); !slices.Equal(got, c.want) || (err != nil) != (c.want == nil) {
			t.Errorf("%q and %q: got %q, %v", c.entrypoint, c.command, got, err)
		}
	}
}

func TestFindApp(t *testing.T) {
	for services, want := range map[string]string{
		`{"api": {"depends_on": {"db": {}}}, "db": {}}`:                                   "api",
		`{"api": {"build": {}}, "edge": {"depends_on": {"api": {}}}}`:                     "api",
		`{"api": {"build": {}, "depends_on": {"migrate": {}}}, "migrate": {"build": {}}}`: "api",
		`{"api": {"build": {}}, "worker": {"build": {}}}`:                                 "",
	} {
		var p project
		if err := json.Unmarshal([]byte(services), &p.Services); err != nil {
			t.Fatal(err)
		}
		if got, err := p.findApp("", p.names()); got != want || (err != nil) != (want == "") {
			t.Errorf("%s: got %q, %v", services, got, err)
		}
	}
}

func TestRepository(t *testing.T) {
	for image, want := range map[string]string{
		"docker.io/library/redis:7": "redis", "localhost:5000/a/b": "localhost:5000/a/b", "a/b:1@sha256:00": "a/b",
	} {
		if got := repository(image); got != want {
			t.Errorf("%s: got %s, want %s", image, got, want)
		}
	}
}
