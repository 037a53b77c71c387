package container

import (
	"slices"
	"strings"
)

// Docker's flags are split by hand, as a flag library must know every flag, and we pass on those that we do not.

// flag is one option. A switch has the value "true" unless it was given another.
type flag struct{ name, value string }

func (f flag) is(names ...string) bool { return slices.Contains(names, f.name) }

// lastValue returns the last value of a flag.
func lastValue(flags []flag, names ...string) (value string, found bool) {
	for _, f := range flags {
		if f.is(names...) {
			value, found = f.value, true
		}
	}
	return value, found
}

func isOn(flags []flag, names ...string) bool {
	value, found := lastValue(flags, names...)
	return found && value != "false"
}

func formatFlags(flags []flag) (args []string) {
	for _, f := range flags {
		args = append(args, f.name+"="+f.value)
	}
	return args
}

// splitFlags reads flags up to the first word that is none.
func splitFlags(args []string, isSwitch func(name string) bool) (flags []flag, rest []string) {
	for len(args) > 0 && len(args[0]) > 1 && args[0][0] == '-' {
		word := args[0]
		if args = args[1:]; word == "--" {
			break
		}
		name, value, hasValue := strings.Cut(word, "=")
		if word[1] != '-' {
			for len(word) > 2 && word[2] != '=' && isSwitch(word[:2]) {
				flags, word = append(flags, flag{word[:2], "true"}), "-"+word[2:]
			}
			name, value, hasValue = word[:2], strings.TrimPrefix(word[2:], "="), len(word) > 2
		}
		if !hasValue && isSwitch(name) {
			value = "true"
		} else if !hasValue && len(args) > 0 {
			value, args = args[0], args[1:]
		}
		flags = append(flags, flag{name, value})
	}
	return flags, args
}

func oneOf(names string) func(string) bool {
	return func(name string) bool { return slices.Contains(strings.Fields(names), name) }
}
