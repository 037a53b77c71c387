package container

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
)

var (
	isRunSwitch = oneOf("-d -i -t -P -q --detach --interactive --tty --publish-all --quiet --rm --init --privileged --read-only " +
		"--no-healthcheck --oom-kill-disable --sig-proxy --disable-content-trust --use-api-socket --help")
	// We decide these: the container has no terminal and no health check, and runs once.
	isOverridden = oneOf("-i -t -a -d --interactive --tty --attach --detach --rm --restart --entrypoint --pull --no-healthcheck")
	// Nothing outside reaches a replay, and one round's container may outlast the start of the next.
	isRecordOnly = oneOf("-p -P --publish --publish-all --name --cidfile --ip --ip6 --mac-address --network-alias --net-alias")
	// Other containers and their networks need not exist in a replay.
	needsOtherContainers = oneOf("--network --net --link")
)

// dockerRun is an app that docker run starts.
type dockerRun struct {
	flags []flag
	image string
}

func (a *App) prepareRun(ctx context.Context, args []string, name string) error {
	flags, rest := splitFlags(args, isRunSwitch)
	if isOn(flags, "-d", "--detach") {
		return errDetached
	}
	if len(rest) == 0 {
		return errors.New("the docker run command names no image")
	}
	if own, named := lastValue(flags, "--name"); named && name != "" && own != name {
		return fmt.Errorf("--container-name is %s, but the command starts the container %s: leave --container-name out", name, own)
	}
	policy, _ := lastValue(flags, "--pull")
	img, err := a.engine.image(ctx, rest[0], policy == "always", func() error {
		if policy == "never" {
			return errors.New("it is missing, and the command says --pull never")
		}
		platform := slices.DeleteFunc(slices.Clone(flags), func(f flag) bool { return !f.is("--platform") })
		return a.runClient(ctx, slices.Concat(a.engine.docker, []string{"pull"}, formatFlags(platform), rest[:1])...)
	})
	if err != nil {
		return err
	}
	var entrypoint, command []string
	if program, given := lastValue(flags, "--entrypoint"); given {
		entrypoint = []string{program}
	}
	if len(rest) > 1 {
		command = rest[1:]
	}
	a.starter = dockerRun{flags, rest[0]}
	for _, f := range flags {
		if v, ok := volumeOf(f, a.engine.env.Dir); ok {
			a.volumes = append(a.volumes, v)
		}
	}
	a.argv, err = img.argv(entrypoint, command)
	return err
}

func (d dockerRun) command(_ context.Context, a *App, s start) ([]string, error) {
	flags := slices.DeleteFunc(slices.Clone(d.flags), func(f flag) bool {
		return isOverridden(f.name) || strings.HasPrefix(f.name, "--health-") ||
			s.replay && (isRecordOnly(f.name) || len(a.Real) == 0 && needsOtherContainers(f.name) && !isBuiltIn(f.value))
	})
	network, _ := lastValue(d.flags, "--network", "--net")
	if _, given := lastValue(flags, "-h", "--hostname", "--uts"); !given && !sharesHostname(network) {
		flags = append(flags, flag{"--hostname", hostname})
	}
	for _, mount := range s.mounts {
		flags = append(flags, flag{"--volume", mount})
	}
	for i, f := range flags {
		if v, ok := volumeOf(f, a.engine.env.Dir); ok && s.replay && a.isMissing(v) {
			flags[i] = flag{"--tmpfs", v.Target}
		}
	}
	flags = append(flags, flag{"--tmpfs", filesMount})
	own := []string{"--rm", "--no-healthcheck", "--cap-add=SYS_PTRACE", "--label=" + a.cleaner.Label, "--entrypoint=" + s.agent[0], d.image}
	return slices.Concat(a.engine.docker, []string{"run"}, formatFlags(flags), own, s.agent[1:]), nil
}

func (dockerRun) listening(*App) {}

// hostname takes the place of the container's id, which would differ in every round.
const hostname = "keploy-app"

func isBuiltIn(network string) bool { return network == "host" || network == "none" }

func sharesHostname(network string) bool { return network == "host" || strings.Contains(network, ":") }
