package files

import (
	"fmt"
	"path"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"provenflow/internal/host/files/sqlite"
)

// These tables are in docs/app-files.md too.
var (
	// Writes to these are no effects, and their content is never stored.
	ignored = patterns(`*.log *.log.* !00[0-9]*.log *_log LOG LOG.old log/ logs/ tmp/ temp/ .tmp/ cache/ caches/ .cache/ *.pid *.pid.* *.lock *.lck LOCK lock.mdb *.sock *.socket nohup.out sess_*
		/.git/ node_modules/ .venv/ venv/ dist/ .next/ .nuxt/ .svelte-kit/ .vite/ .turbo/ .parcel-cache/ .gradle/ *.pyc .coverage* .nyc_output/ covmeta.* covcounters.*
		**/storage/framework/views/ ~/.config/configstore/ ~/.config/*-nodejs/ ~/.pyenv/ ~/.rbenv/ ~/.nvm/ ~/.bundle/ ~/.dotnet/ ~/.nuget/ ~/.java/ //run/ //dev/shm/`)
	// Builds write straight to these, so that they stay fast.
	buildCaches = patterns(`__pycache__/ go-build/ go-build[0-9]*/ hsperfdata_*/ node-compile-cache/ v8-compile-cache-*/`)
	homeCaches  = strings.Fields(`go/pkg .cache/go-build .config/go/telemetry .npm .cache/pip .cache/uv .cache/yarn .cache/node .m2 .gradle .cargo`)
	// cacheVariables move a cache.
	cacheVariables = strings.Fields(`GOCACHE GOMODCACHE npm_config_cache NPM_CONFIG_CACHE GRADLE_USER_HOME CARGO_HOME`)
	// Code is never stored, as the copy would hide an edit.
	code = patterns(`*.js *.mjs *.cjs *.ts *.map *.tsbuildinfo *.css *.py *.rb *.php *.go *.java *.class *.jar *.war *.dll *.so *.so.* *.o *.a *.node *.wasm *.beam *.sh`)
	// What is written to these, or to code, before the first request is a build's output.
	buildFolders = patterns(`build/ _build/ target/ out/ bin/ obj/ vendor/ .output/ staticfiles/ **/public/assets/ **/public/packs/ *.egg-info/`)
	buildTools   = strings.Fields(`go make gmake cmake ninja cc gcc g++ clang as ld cargo rustc javac kotlinc mvn gradle npm npx yarn pnpm pip pip3 uv poetry composer
		tsc esbuild swc babel webpack rollup vite sass tailwindcss protoc templ org.codehaus.plexus.classworlds.launcher.Launcher`)
	databases = patterns(`*.db *.db3 *.sqlite *.sqlite3`)
	// Keys and settings are never committed, and only their digest is compared.
	private = patterns(`.env .env.* *.env *.key *.pem *.p12 *.pfx *.jks *.keystore id_rsa id_ecdsa id_ed25519`)
)

// Rules is the files section of keploy.yml.
type Rules struct {
	Ignore  []string `yaml:"ignore"`
	Include []string `yaml:"include"`
}

// Check reports a pattern that cannot be meant.
func (r Rules) Check() error {
	for key, lines := range map[string][]string{"files.ignore": r.Ignore, "files.include": r.Include} {
		for _, line := range lines {
			if p := parsePattern(line); strings.Trim(p.glob, "/. ") == "" || !doublestar.ValidatePattern(p.glob) || p.glob != path.Clean(p.glob) || strings.HasPrefix(p.glob, "../") {
				return fmt.Errorf("%s: %q is not a pattern: write it as in a .gitignore, such as uploads/ or *.csv, or as a path that starts with / or ~/", key, line)
			}
		}
	}
	return nil
}

// Filter is Rules, ready to use.
type Filter struct {
	ignore, include patternList
	temp            string
}

// Filter prepares the rules. temp is the name of the app's temporary folder.
func (r Rules) Filter(temp string) Filter {
	return Filter{userPatterns(r.Ignore), userPatterns(r.Include), temp}
}

// Includes reports whether files.include names a file.
func (f Filter) Includes(name string) bool { return f.include.Match(name) }

// UserIgnores reports whether files.ignore names a file.
func (f Filter) UserIgnores(name string) bool { return f.ignore.Match(name) }

// Ignores reports whether writes to a file count for nothing.
func (f Filter) Ignores(name string) bool {
	if matched, decided := f.ignore.decide(name); decided {
		return matched
	}
	// An app's data may well be in /tmp, so the rule for tmp/ must not cover it. Temporary files are the tracker's to find.
	for _, temp := range tempFolders(f.temp) {
		if rest, ok := Within(name, temp); ok && !InProject(name) {
			return !f.Includes(name) && ignored.Match(rest)
		}
	}
	return !f.Includes(name) && ignored.Match(name)
}

func tempFolders(own string) []string { return []string{own, "/tmp", "/var/tmp"} }

// IsPrivate reports whether a file holds keys or settings, by its name.
func IsPrivate(name string) bool { return private.Match(path.Base(name)) }

func isDatabaseName(name string) bool {
	if owner, isSidecar := sqlite.DatabaseOf(name); isSidecar {
		name = owner
	}
	return databases.Match(path.Base(name))
}

func isCode(name string) bool { return code.Match(path.Base(name)) }
