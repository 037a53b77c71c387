package settings

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"provenflow/internal/host/env"

	"gopkg.in/yaml.v3"
)

const maxConfigFile = 256 << 10

var (
	// configFolders are where frameworks keep settings, below an app's own folder.
	configFolders = []string{".", "config", "configs", "conf", "instance", "src/main/resources"}
	configFormat  = regexp.MustCompile(`\.(?:env|json|ya?ml|toml|properties|ini|conf|cfg)$`)
	configName    = regexp.MustCompile(`(?i)^\.?(?:app(?:lication)?\b|env\b|local\b)|(?:^|[._-]|app)(?:conf(?:ig(?:uration)?)?|settings|secrets?|credentials|keys)\b|\.(?:env|properties|ini)$`)
	dotenvName    = regexp.MustCompile(`^\.env(?:rc$|\.|$)|\.env$`)
	// A template is only there to be copied, and a placeholder is filled in by the app.
	template    = regexp.MustCompile(`(?i)[._-](?:example|sample|template|dist)\b[^/]*$`)
	placeholder = regexp.MustCompile(`=(?:.*\$\{|.*<%|.*\{\{|%env\(|\$\w+$)`)
	keyFile     = regexp.MustCompile(`(?i)(?:key|secret|token|password)[_.]?(?:file|path)$`)

	section = regexp.MustCompile(`^\s*\[+([^\]]+)\]+\s*$`)
	setting = regexp.MustCompile(`^\s*(?:export\s+)?["']?(\w[\w.-]*)["']?\s*[=:]\s*(?:"([^"]*)"|'([^']*)'|(\S+))`)
)

// fileSettings lists, as NAME=value, what an app may read from files.
func fileSettings(e env.Env, command string) (settings []string) {
	for _, file := range configFiles(e, command) {
		settings = append(settings, settingsIn(e.Abs(file))...)
	}
	return settings
}

// configFiles are those that a command names, and those with a usual name in the working folder or in a folder that it names.
func configFiles(e env.Env, command string) (files []string) {
	for _, word := range append(strings.FieldsFunc(command, func(r rune) bool { return strings.ContainsRune(" \t\n'\"=;&|()", r) }), ".") {
		info, err := os.Stat(e.Abs(word))
		switch {
		case err != nil:
		case info.IsDir():
			files = append(files, configFilesIn(e, word)...)
		case configFormat.MatchString(word) || dotenvName.MatchString(filepath.Base(word)):
			files = append(files, filepath.Clean(word))
		default: // a program, which may look beside itself
			files = append(files, configFilesIn(e, filepath.Dir(word))...)
		}
	}
	slices.Sort(files)
	return slices.Compact(files)
}

func configFilesIn(e env.Env, dir string) (files []string) {
	if !filepath.IsLocal(dir) {
		return nil
	}
	for _, folder := range configFolders {
		entries, _ := os.ReadDir(e.Abs(filepath.Join(dir, folder)))
		for _, entry := range entries {
			name := entry.Name()
			if dotenvName.MatchString(name) || configFormat.MatchString(name) && (strings.HasPrefix(folder, "conf") || configName.MatchString(name)) {
				files = append(files, filepath.Join(dir, folder, name))
			}
		}
	}
	return files
}

// readSmall returns the text of a file that may be a config file, or "".
func readSmall(file string) string {
	if info, err := os.Stat(file); err != nil || !info.Mode().IsRegular() || info.Size() > maxConfigFile {
		return ""
	}
	data, _ := os.ReadFile(file)
	return strings.TrimPrefix(string(data), "\ufeff")
}

// settingsIn reads what it can of a file. A nested name is joined with dots.
func settingsIn(file string) (settings []string) {
	text := readSmall(file)
	if slices.Contains([]string{".json", ".yaml", ".yml"}, filepath.Ext(file)) {
		var document yaml.Node
		for decoder := yaml.NewDecoder(strings.NewReader(text)); decoder.Decode(&document) == nil; {
			settings = appendLeaves(settings, "", &document)
		}
		if len(settings) > 0 {
			return settings
		}
	}
	prefix := ""
	for line := range strings.Lines(text) {
		if match := section.FindStringSubmatch(line); match != nil {
			prefix = match[1] + "."
		} else if match := setting.FindStringSubmatch(line); match != nil {
			settings = append(settings, prefix+match[1]+"="+match[2]+match[3]+match[4])
		}
	}
	return settings
}

func appendLeaves(settings []string, name string, n *yaml.Node) []string {
	if n.Kind == yaml.ScalarNode && !strings.Contains(strings.TrimPrefix(n.Value, "Bearer "), " ") { // with spaces it is a message
		return append(settings, strings.TrimPrefix(name, ".")+"="+n.Value)
	}
	for i, kid := range n.Content {
		if n.Kind != yaml.MappingNode {
			settings = appendLeaves(settings, name, kid)
		} else if i%2 == 1 {
			settings = appendLeaves(settings, name+"."+n.Content[i-1].Value, kid)
		}
	}
	return settings
}
