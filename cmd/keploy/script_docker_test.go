package main_test

import (
	"archive/tar"
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"provenflow/internal/testenv"
)

// scenarioCommand gives a docker-*.txtar an engine of its own, and runs it in that engine's network.
func scenarioCommand(t *testing.T, file, program string, args ...string) *exec.Cmd {
	if !strings.HasPrefix(filepath.Base(file), "docker-") {
		return testenv.Command(program, args...)
	}
	engine := testenv.Docker(t)
	return engine.Command("env", append(append(engine.Env, program), args...)...)
}

func init() {
	define("engine", func(ts *testscript.TestScript, _ bool, _ []string) {
		for _, name := range []string{"DOCKER_HOST", "DOCKER_CONFIG"} {
			ts.Setenv(name, os.Getenv(name))
		}
		ts.Setenv("DOCKER_BUILDKIT", "0")
	})
	define("image NAME PROGRAM [INSTRUCTION...]", importImage)
	define("tidy [CONTAINER...]", func(ts *testscript.TestScript, _ bool, args []string) {
		const list = `docker ps -a --format '{{.Names}}' | sort; docker network ls --format '{{.Name}}' --filter label=com.docker.compose.project; ls "$TMPDIR" | grep keploy-container; true`
		want := strings.Join(args, " ")
		ts.Check(ts.Exec("sh", "-c", list))
		if got := strings.Join(strings.Fields(ts.ReadFile("stdout")), " "); got != want {
			ts.Fatalf("left: %q, want %q", got, want)
		}
	})
}

// importImage makes an image that holds one static program and nothing else.
func importImage(ts *testscript.TestScript, _ bool, args []string) {
	execExpecting(ts, "0", "sh", "-c", `command -v "$0"`, args[1])
	program := ts.ReadFile(strings.TrimSpace(ts.ReadFile("stdout")))
	var archive bytes.Buffer
	w := tar.NewWriter(&archive)
	ts.Check(w.WriteHeader(&tar.Header{Name: "bin/", Mode: 0o755}))
	ts.Check(w.WriteHeader(&tar.Header{Name: "bin/" + args[1], Mode: 0o755, Size: int64(len(program))}))
	fmt.Fprint(w, program)
	ts.Check(w.Close())
	file := filepath.Join(ts.Getenv("TMPDIR"), "image.tar")
	ts.Check(os.WriteFile(file, archive.Bytes(), 0o644))
	command := []string{"import"}
	for _, instruction := range args[2:] {
		command = append(command, "--change", instruction)
	}
	execExpecting(ts, "0", "docker", append(command, file, args[0])...)
}
