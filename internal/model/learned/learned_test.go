package learned

import (
	"slices"
	"testing"

	"gopkg.in/yaml.v3"
)

func TestRulesReadBackAsWritten(t *testing.T) {
	rules := []Rule{
		{In: "mock-1", Form: Floating},
		{At: "body", Form: Unordered, Value: "\tname = a\n\temail = b", By: "\n", After: 2},
		{At: "body", Form: Unordered, Value: "1 2", By: " "},
		{At: "args[1]", Form: Varying, Value: "007", Size: 3, Same: 1},
		{At: "body", Form: Token, Value: "\xff\x00abcdef", Shared: true},
	}
	text, err := yaml.Marshal(rules)
	var read []Rule
	if err == nil {
		err = yaml.Unmarshal(text, &read)
	}
	if err != nil || !slices.Equal(read, rules) {
		t.Errorf("%s reads as %v: %v", text, read, err)
	}
}
