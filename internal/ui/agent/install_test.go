package agent

import (
	"encoding/json"
	"strings"
	"testing"
)

func TestConfigsAsUsersSaveThem(t *testing.T) {
	for config, readable := range map[string]bool{
		" \n": true, `{}`: true, `{"a":1}`: true, `{"mcpServers":{}}`: true, `{"a":"mcpServers","mcpServers":{"b":{}}}`: true,
		"\ufeff{\r\n  \"mcpServers\": { }\r\n}\r\n": true,
		`[]`: false, `null`: false, `{"mcpServers":[]}`: false, `{"mcpServers":null}`: false, `{"a":1,}`: false,
	} {
		got, err := withServer(config, "")
		if (err == nil) != readable {
			t.Errorf("%q: %v", config, err)
		}
		if err != nil {
			continue
		}
		var read struct {
			McpServers map[string]struct{ Command string }
		}
		if json.Unmarshal([]byte(strings.TrimPrefix(got, "\ufeff")), &read) != nil || read.McpServers["keploy"].Command != "keploy" {
			t.Errorf("%q became %q", config, got)
		}
		if again, _ := withServer(got, "other"); again != got {
			t.Errorf("%q was changed again, to %q", got, again)
		}
		if strings.Contains(config, "\r") && strings.Count(got, "\r") != strings.Count(got, "\n") {
			t.Errorf("mixed line ends in %q", got)
		}
	}
}

func TestASkillWithoutOurPartGainsItOnce(t *testing.T) {
	const notes = "---\r\nname: keploy\r\n---\r\nNotes."
	once, _ := withSkill(notes)
	twice, err := withSkill(once)
	if err != nil || twice != once || !strings.HasPrefix(once, notes+"\r\n"+skillStart) {
		t.Errorf("%v: %q", err, twice)
	}
	if _, err := withSkill(notes + skillStart); err == nil {
		t.Error("a part with no end was replaced")
	}
}
