package gate

import (
	"fmt"
	"path"
	"slices"
)

// Fetch is a step of the recipe that gets the app's packages, as a replay downloads nothing.
type Fetch struct {
	Folder string // from the top of the repository
	Kind   string // as in "Go modules"
	Run    string // a shell line; empty for gems, which have an action
	Pinned bool   // a file says which Ruby to use
}

// fetcher is the command for a folder that has a file.
type fetcher struct{ file, run string }

const (
	useVenv  = ` && echo "$PWD/.venv/bin" >> "$GITHUB_PATH"`
	vendored = "vendored"
)

// ecosystems each take the first fetcher that applies in the nearest folder where any does. The fallback
// is for a project with no lock file: a workspace has that above its members.
var ecosystems = []struct {
	kind     string
	fetchers []fetcher
	fallback []fetcher
}{
	{"Go modules", []fetcher{{"vendor/modules.txt", vendored}, {"go.mod", "go mod download"}}, nil},
	{"Node packages", []fetcher{
		{"pnpm-lock.yaml", "corepack enable && pnpm install --frozen-lockfile"},
		{"yarn.lock", "corepack enable && yarn install --frozen-lockfile"},
		{"bun.lock", "npm install --global bun && bun install --frozen-lockfile"},
		{"package-lock.json", "npm ci"},
	}, []fetcher{{"package.json", "npm install"}}},
	{"Python packages", []fetcher{
		{"uv.lock", "pipx install uv && uv sync --locked" + useVenv},
		{"poetry.lock", "pipx install poetry && python3 -m venv .venv && poetry install" + useVenv},
		{"requirements.txt", "python3 -m venv .venv && .venv/bin/pip install -r requirements.txt" + useVenv},
	}, nil},
	{"gems", []fetcher{{"Gemfile", ""}}, nil},
	{"Java packages", []fetcher{{"mvnw", "./mvnw --batch-mode -DskipTests package"}, {"gradlew", "./gradlew --no-daemon assemble"}},
		[]fetcher{{"pom.xml", "mvn --batch-mode -DskipTests package"}, {"build.gradle", "gradle --no-daemon assemble"}, {"build.gradle.kts", "gradle --no-daemon assemble"}}},
	{"crates", []fetcher{{"Cargo.toml", "cargo fetch"}}, nil},
	{"PHP packages", []fetcher{{"composer.json", "composer install --no-interaction"}}, nil},
}

// Fetches finds the steps for an app that runs from these folders. They and the files are named from the top of the repository.
func Fetches(folders []string, exists func(file string) bool) (steps []Fetch) {
	for _, start := range folders {
		for _, e := range ecosystems {
			folder, run, found := nearest(start, e.fetchers, exists)
			if !found {
				folder, run, found = nearest(start, e.fallback, exists)
			}
			step := Fetch{folder, e.kind, run, found && run == "" && exists(path.Join(folder, ".ruby-version"))}
			if found && run != vendored && !slices.Contains(steps, step) {
				steps = append(steps, step)
			}
		}
	}
	return steps
}

func nearest(start string, fetchers []fetcher, exists func(string) bool) (folder, run string, found bool) {
	for folder = path.Clean(start); ; folder = path.Dir(folder) {
		for _, f := range fetchers {
			if exists(path.Join(folder, f.file)) {
				return folder, f.run, true
			}
		}
		if folder == path.Dir(folder) {
			return "", "", false
		}
	}
}

func (f Fetch) String() string {
	if f.Run != "" {
		return fmt.Sprintf("      - name: Fetch the %s\n        working-directory: %s\n        run: |\n          %s\n", f.Kind, yamlText(f.Folder), f.Run)
	}
	version := "ruby" // the latest
	if f.Pinned {
		version = ".ruby-version"
	}
	return fmt.Sprintf("      - name: Fetch the %s\n        uses: ruby/setup-ruby@v1\n        with:\n          ruby-version: %s\n          bundler-cache: true\n          working-directory: %s\n", f.Kind, version, yamlText(f.Folder))
}
