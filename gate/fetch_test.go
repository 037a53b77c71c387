package gate

import (
	"slices"
	"strings"
	"testing"
)

func TestFetches(t *testing.T) {
	for _, c := range []struct{ why, folders, files, want string }{
		{"nothing to fetch", ".", "main.c", ""},
		{"the module is above the app", "cmd/api cmd/api/static", "go.mod", ". go"},
		{"vendored modules need no download", ".", "go.mod vendor/modules.txt", ""},
		{"the command names a folder", ". web", "go.mod web/package.json", ". go, web npm"},
		{"a workspace's lock file is above its member", "apps/api", "apps/api/package.json package.json pnpm-lock.yaml", ". corepack"},
		{"the nearest lock file counts", "api", "api/package-lock.json yarn.lock", "api npm"},
		{"a lock file goes before a list", ".", "requirements.txt uv.lock", ". pipx"},
		{"a wrapper goes before the runner's own", "svc", "svc/pom.xml mvnw", ". ./mvnw"},
	} {
		var got []string
		for _, step := range Fetches(strings.Fields(c.folders), func(file string) bool { return slices.Contains(strings.Fields(c.files), file) }) {
			got = append(got, step.Folder+" "+strings.Fields(step.Run)[0])
		}
		if strings.Join(got, ", ") != c.want {
			t.Errorf("%s: got %q, want %q", c.why, got, c.want)
		}
	}
}

func TestTheRecipeHoldsNoLogin(t *testing.T) {
	for source, printed := range map[string]bool{"https://example.com/a/keploy.git": true, "https://me:secret@example.com/a": false, "a' || github.token || 'b": false} {
		if strings.Contains(Recipe{Source: source}.String(), source) != printed {
			t.Errorf("%s: want printed to be %v", source, printed)
		}
	}
}
