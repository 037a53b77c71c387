package agent

import (
	"cmp"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/google/renameio/v2/maybe"

	"provenflow/internal/ops"
)

//go:embed SKILL.md
var skill string

// The part of SKILL.md between these is ours to replace.
const (
	skillStart = "<!-- keploy:start"
	skillEnd   = "<!-- keploy:end -->"
)

// places says where each agent reads a project's MCP servers and skills.
var places = map[string]struct{ config, skill string }{
	"claude": {".mcp.json", ".claude/skills/keploy/SKILL.md"},
	"cursor": {".cursor/mcp.json", ".cursor/skills/keploy/SKILL.md"},
}

// Install writes, in the working folder, an agent's MCP config and skill, and tells say of each. Both keep what they hold.
func Install(p *ops.Project, agent string, say func(string)) error {
	place, known := places[agent]
	if !known {
		return ops.Usagef("--agent is claude or cursor, not %q", agent)
	}
	root, err := os.OpenRoot(p.Env.Dir)
	if err != nil {
		return err
	}
	defer root.Close()
	files := []struct {
		path     string
		edit     func(old string) (string, error)
		old, new string
	}{
		{path: place.config, edit: func(old string) (string, error) { return withServer(old, p.Path) }},
		{path: place.skill, edit: withSkill},
	}
	for i := range files {
		f := &files[i]
		data, err := root.ReadFile(f.path)
		f.old = string(data)
		if err == nil || errors.Is(err, fs.ErrNotExist) {
			f.new, err = f.edit(f.old)
		}
		if err != nil {
			return fmt.Errorf("%s: %w; nothing was written", f.path, err)
		}
	}
	for _, f := range files {
		if f.new == f.old {
			say(f.path + " has keploy already, and is unchanged")
			continue
		}
		if err := root.MkdirAll(filepath.Dir(f.path), 0o777); err != nil {
			return err
		}
		linked, _ := filepath.EvalSymlinks(p.Env.Abs(f.path)) // a link stays one
		if err := maybe.WriteFile(cmp.Or(linked, p.Env.Abs(f.path)), []byte(f.new), 0o644); err != nil {
			return err
		}
		say("wrote " + f.path)
	}
	say("Restart the agent in this folder, with keploy on its PATH.")
	return nil
}

// withServer inserts our entry into the text of a config, so that the rest keeps its every byte.
func withServer(config, path string) (string, error) {
	text := strings.TrimPrefix(config, "\ufeff")
	if strings.TrimSpace(text) == "" {
		config, text = "{}\n", "{}\n"
	}
	var top, servers map[string]json.RawMessage
	if err := json.Unmarshal([]byte(text), &top); err != nil || top == nil {
		return "", fmt.Errorf("it is not a plain JSON object (%w)", cmp.Or(err, errors.New("null")))
	}
	args := []string{"mcp"}
	if path != "" {
		args = append(args, "--path", path)
	}
	words, _ := json.Marshal(args) // strings always encode
	entry := fmt.Sprintf("\n    \"keploy\": {\"type\": \"stdio\", \"command\": \"keploy\", \"args\": %s}", words)
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.Token() // the text is valid, so no token fails
	if top["mcpServers"] == nil {
		entry = "\n  \"mcpServers\": {" + entry + "\n  }" + separator(len(top), "\n")
	} else {
		if json.Unmarshal(top["mcpServers"], &servers) != nil || servers == nil {
			return "", errors.New("mcpServers is not an object")
		} else if servers["keploy"] != nil {
			return config, nil
		}
		for key, _ := decoder.Token(); key != "mcpServers"; key, _ = decoder.Token() {
			decoder.Decode(new(json.RawMessage))
		}
		decoder.Token()
		entry += separator(len(servers), "\n  ")
	}
	at := len(config) - len(text) + int(decoder.InputOffset())
	return config[:at] + likeLines(config, entry) + config[at:], nil
}

// separator is what follows a new first member of an object that has others, or none.
func separator(others int, last string) string {
	if others > 0 {
		return ","
	}
	return last
}

// likeLines gives text the line ends of a file.
func likeLines(file, text string) string {
	if strings.Contains(file, "\r\n") {
		return strings.ReplaceAll(text, "\n", "\r\n")
	}
	return text
}

func withSkill(old string) (string, error) {
	if strings.TrimSpace(old) == "" {
		return skill, nil
	}
	ours := strings.TrimSpace(skill[strings.Index(skill, skillStart):])
	before, rest, started := strings.Cut(old, skillStart)
	_, after, ended := strings.Cut(rest, skillEnd)
	switch {
	case !started:
		return old + likeLines(old, "\n"+ours+"\n"), nil
	case !ended:
		return "", fmt.Errorf("it has %s, but no %s below that", skillStart, skillEnd)
	}
	return before + likeLines(old, ours) + after, nil
}
