package container

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"provenflow/internal/model/dest"
)

// containerInfo is what docker inspect says of a container's addresses.
type containerInfo struct {
	Name   string
	Config struct {
		Image        string
		ExposedPorts map[string]struct{}
	}
	HostConfig      struct{ NetworkMode string }
	NetworkSettings struct {
		Ports    map[string][]struct{ HostPort string }
		Networks map[string]struct {
			Aliases            []string
			IPAddress, Gateway string
		}
	}
}

// addTo lists every way to reach the container: by name or address, and through the host's ports.
func (c containerInfo) addTo(real dest.Real) dest.Real {
	real = real.WithHosts(strings.TrimPrefix(c.Name, "/"))
	hosts := []string{"localhost", "host.docker.internal"}
	for _, network := range c.NetworkSettings.Networks {
		real, hosts = real.WithHosts(append(network.Aliases, network.IPAddress)...), append(hosts, network.Gateway)
	}
	var ports []string
	for _, bindings := range c.NetworkSettings.Ports {
		for _, binding := range bindings {
			ports = append(ports, binding.HostPort)
		}
	}
	if c.HostConfig.NetworkMode == "host" {
		ports = slices.Collect(maps.Keys(c.Config.ExposedPorts))
	}
	for _, port := range ports {
		for _, host := range hosts {
			real = append(real, host+":"+strings.TrimSuffix(port, "/tcp"))
		}
	}
	return real
}

// repository is an image's name without its tag, its digest and the default registry.
func repository(image string) string {
	image, _, _ = strings.Cut(image, "@")
	if colon := strings.LastIndex(image, ":"); colon > strings.LastIndex(image, "/") {
		image = image[:colon]
	}
	return strings.TrimPrefix(strings.TrimPrefix(image, "docker.io/"), "library/")
}

// findLive adds to a.Real the running containers of each container:IMAGE, but for the images in known.
func (a *App) findLive(ctx context.Context, e *engine, known []string) error {
	images := slices.DeleteFunc(a.Real.Images(), func(image string) bool { return slices.Contains(known, repository(image)) })
	if len(images) == 0 {
		return nil
	}
	ids, err := e.lines(ctx, "ps", "-q")
	if err != nil {
		return fmt.Errorf("mock.real lists container:%s, but the containers cannot be listed: %w", images[0], err)
	}
	containers, _ := inspect[containerInfo](ctx, e, "container", ids...)
	for _, image := range images {
		listed := len(a.Real)
		for _, c := range containers {
			if repository(c.Config.Image) == repository(image) {
				a.Real = c.addTo(a.Real)
			}
		}
		if len(a.Real) == listed {
			a.Warnings = append(a.Warnings, fmt.Sprintf("mock.real lists container:%s, but no container of that image is running: start it first", image))
		}
	}
	return nil
}
