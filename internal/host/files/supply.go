package files

import (
	"io/fs"
	"os"
	"path"
	"path/filepath"
)

// Supply is how CI comes by something that git ignores.
type Supply uint8

// The ways. This table is in docs/app-files.md too.
const (
	Unknown   Supply = iota // a folder, of which each file must be asked
	Data                    // not at all
	Installed               // from a package manager
	Built
	Settings // from a step that writes it
)

var (
	packageFolders = patterns(`node_modules/ bower_components/ .venv/ venv/ .yarn/ .pnpm-store/ .gradle/ .bundle/ .tox/ .pixi/ deps/ **/vendor/bundle/`)
	outputs        = patterns(`dist/ .next/ .nuxt/ .svelte-kit/ gen/ generated/ **/public/build/ *.lock *-lock.* go.sum go.work* *.html *.cgi *.pl *.ex *.exs *.rs *.cs *.kt *.jsx *.tsx`)
	settingsFiles  = patterns(`*.yml *.yaml *.toml *.ini *.conf *.cfg *.cnf *.properties *.crt *.cer .*rc .*-version .tool-versions *config*.json *settings*.json *credentials*.json *secrets*.json **/config/*.json`)
	leftovers      = patterns(`__pycache__/ .git/ log/ logs/ .cache/`)
)

// SupplyOf judges the file or folder at a path, whose name in the project is given.
func SupplyOf(file, name string, info fs.FileInfo) Supply {
	holds := func(marker string) bool {
		_, err := os.Lstat(filepath.Join(file, marker))
		return info.IsDir() && err == nil
	}
	switch base := path.Base(name); {
	case leftovers.Match(name) || isDatabaseName(name):
		return Data
	case packageFolders.Match(name) || holds("pyvenv.cfg") || holds("conda-meta"):
		return Installed
	case buildFolders.Match(name) || outputs.Match(name) || info.Mode()&fs.ModeSymlink != 0:
		return Built
	case info.IsDir():
		return Unknown
	case !info.Mode().IsRegular():
		return Data
	case IsPrivate(base) || settingsFiles.Match(name):
		return Settings
	case isCode(base) || info.Mode()&0o100 != 0:
		return Built
	}
	return Data
}
