package testenv

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

// An Engine is a Docker engine with no images. It has network, mount and process namespaces of
// its own, so it touches nothing of the machine's, reaches no registry, and takes its containers with it.
type Engine struct {
	Env []string // for its clients: DOCKER_HOST, and a DOCKER_CONFIG with Compose
	pid int
}

// Docker starts an engine that the user of [Command] may use. It needs root.
func Docker(t testing.TB) *Engine {
	t.Helper()
	dockerd := Program(t, "dockerd", "docker.io", "/usr/sbin")
	compose := Program(t, "docker-compose", "docker-compose", CondaBin)
	if os.Geteuid() != 0 {
		Missing(t, "root, which dockerd needs,", "sudo")
	}
	s := newServer(t)
	in := func(name string) string { return filepath.Join(s.Dir, name) }
	check(t, os.MkdirAll(in("client/cli-plugins"), 0o755))
	check(t, Share(in("client")))
	check(t, os.Symlink(compose, in("client/cli-plugins/docker-compose")))
	check(t, os.WriteFile(in("daemon.json"), []byte("{}"), 0o644))

	const script = `mkdir data && mount -t tmpfs none data && mount -t tmpfs none /run && mount --make-rshared / && ip link set lo up && "$@"`
	cmd := exec.Command("unshare", "--net", "--mount", "--pid", "--mount-proc", "--kill-child", "sh", "-c", script, "sh",
		dockerd, "--config-file", in("daemon.json"), "--data-root", in("data"), "--host", "unix://"+in("docker.sock"), "--group", fmt.Sprint(nobody),
		"--iptables=false", "--ip-masq=false", "--storage-driver=vfs")
	s.startCommand(t, s.logged("API listen on"), cmd)
	return &Engine{Env: []string{"DOCKER_HOST=unix://" + in("docker.sock"), "DOCKER_CONFIG=" + in("client")}, pid: cmd.Process.Pid}
}

// Command is [Command] in the engine's network, where its published ports are.
func (e *Engine) Command(program string, args ...string) *exec.Cmd {
	user := fmt.Sprint(nobody)
	return exec.Command("nsenter", append([]string{"--target", fmt.Sprint(e.pid), "--net",
		"setpriv", "--reuid", user, "--regid", user, "--clear-groups", "--pdeathsig", "keep", program}, args...)...)
}
