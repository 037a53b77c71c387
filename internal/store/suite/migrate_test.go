package suite

import (
	"fmt"
	"path"
	"strings"
	"testing"

	"provenflow/internal/wire/inbound"
)

func TestMigrations(t *testing.T) {
	const ours, mappings = "version: 1\nstarted: 2020-03-04T10:20:30Z\n", "format: 1\n"
	const test = `version: api.keploy.io/v1beta1
kind: Http
spec:
  req: {method: GET, url: "http://localhost:80/orders/{{int .id}}", timestamp: 2020-03-04T10:20:31Z}
  resp: {status_code: 200, header: {Vary: "a,b"}}
`
	describe := func(set *Set) string {
		e := inbound.ExchangeOf(set.Tests[0].Trigger)
		return fmt.Sprintf("%s %s joined=%t, %d warnings", set.Config.Env, path.Base(e.Request.URL), e.Response.Joined, len(set.Warnings))
	}
	for name, c := range map[string]struct{ config, want string }{
		"the first release":  {ours, "[] {{int .id}} joined=false, 0 warnings"},
		"noUpdateCheck":      {ours + "noUpdateCheck: true\n", "[npm_config_update_notifier=false] {{int .id}} joined=false, 0 warnings"},
		"noUpdateCheck, off": {ours + "noUpdateCheck: false\n", "[] {{int .id}} joined=false, 0 warnings"},
		"today":              {ours + "env: [A=b]\n", "[A=b] {{int .id}} joined=false, 0 warnings"},
		"Keploy's template":  {"template: {id: 7}\n", "[] 7 joined=true, 1 warnings"},
	} {
		s := openSuite(t)
		for file, text := range map[string]string{ConfigFile: c.config, MappingsFile: mappings, TestsDir + "/a.yaml": test} {
			must(0, s.Init())
			must(0, s.write(path.Join(first, file), []byte(text), quick))
		}
		for _, when := range []string{"as stored", "once saved again"} {
			if got := describe(must(s.Load(first))); got != c.want {
				t.Errorf("%s, %s: got %s, want %s", name, when, got, c.want)
			}
			must(0, s.UpdateConfig(first, func(*Config) {}))
		}
	}
}

func TestMocksInKeploysCloudAreNotFetched(t *testing.T) {
	s := openSuite(t)
	must(0, s.Init())
	must(0, s.write(path.Join(first, ConfigFile), []byte("mockRegistry: {mock: abc}\n"), quick))
	if warnings := must(s.Load(first)).Warnings; len(warnings) != 1 || !strings.Contains(warnings[0], "Keploy's own registry") {
		t.Errorf("got the warnings %q", warnings)
	}
}
