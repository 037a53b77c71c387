package container

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"
)

// project is what we read of the output of docker compose config.
type project struct {
	Name     string
	Services map[string]service
}

type service struct {
	Image, Hostname     string
	Build               json.RawMessage
	Entrypoint, Command []string
	ContainerName       string                     `json:"container_name"`
	NetworkMode         string                     `json:"network_mode"`
	PullPolicy          string                     `json:"pull_policy"`
	StopGrace           string                     `json:"stop_grace_period"`
	DependsOn           map[string]json.RawMessage `json:"depends_on"`
	Volumes             []volume
	Networks            map[string]struct {
		Aliases []string
		Address string `json:"ipv4_address"`
	}
	Healthcheck struct {
		Test    []string
		Disable bool
	}
}

func (p project) names() []string { return slices.Sorted(maps.Keys(p.Services)) }

func (p project) containerName(name string) string {
	return cmp.Or(p.Services[name].ContainerName, p.Name+"-"+name+"-1")
}

func (p project) image(name string) string { return cmp.Or(p.Services[name].Image, p.Name+"-"+name) }

// hosts lists what other services may call a service.
func (p project) hosts(name string) []string {
	hosts := []string{name, p.containerName(name), p.Services[name].Hostname}
	for _, network := range p.Services[name].Networks {
		hosts = append(append(hosts, network.Address), network.Aliases...)
	}
	return hosts
}

// withDependencies adds all that some services need, directly or not.
func (p project) withDependencies(names ...string) []string {
	names = slices.Clone(names)
	for i := 0; i < len(names); i++ {
		for needed := range p.Services[names[i]].DependsOn {
			if !slices.Contains(names, needed) {
				names = append(names, needed)
			}
		}
	}
	return names
}

func (p project) needs(name, other string) bool {
	return name != other && slices.Contains(p.withDependencies(name), other)
}

// findApp returns the service that the user named or, among those asked for, the only one that can be meant.
func (p project) findApp(named string, asked []string) (string, error) {
	if named != "" {
		for _, name := range p.names() {
			if _, exact := p.Services[named]; name == named || !exact && p.containerName(name) == named {
				return name, nil
			}
		}
		return "", fmt.Errorf("--container-name %s is no service or container that the command starts; its services are %s", named, strings.Join(p.names(), ", "))
	}
	if built := filter(asked, func(name string) bool { return p.Services[name].Build != nil }); len(built) > 0 {
		asked = built
	}
	tops := filter(asked, func(name string) bool {
		return !slices.ContainsFunc(asked, func(other string) bool { return p.needs(other, name) })
	})
	if len(tops) != 1 {
		return "", fmt.Errorf("cannot tell which service is the app: add --container-name with one of %s", strings.Join(p.names(), ", "))
	}
	return tops[0], nil
}

func filter(names []string, keep func(string) bool) []string {
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return !keep(name) })
}

// stopSeconds is shorter by default than Compose's 10, which a first process that ignores SIGTERM uses up.
func (s service) stopSeconds() int {
	grace, err := time.ParseDuration(s.StopGrace)
	if err != nil {
		return 3
	}
	return int(grace.Seconds())
}

func (s service) hasHealthcheck() bool {
	return len(s.Healthcheck.Test) > 0 && s.Healthcheck.Test[0] != "NONE" && !s.Healthcheck.Disable
}

// unescape undoes the doubling of $ in the output of docker compose config.
func unescape(words []string) []string {
	words = slices.Clone(words)
	for i, word := range words {
		words[i] = strings.ReplaceAll(word, "$$", "$")
	}
	return words
}
