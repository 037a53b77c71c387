package settings

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"gopkg.in/yaml.v3"
)

var honoured = []string{
	"command", "containerName", "mock.real", "mock.ignore", "mock.registry", "record.reset", "secrets.fields", "secrets.public", "test.healthUrl", "test.apiTimeout", "test.ignoreOrdering", "test.minKept",
	"files.ignore", "files.include", "test.globalNoise.global", "test.globalNoise.global.body", "test.globalNoise.global.header", "test.globalNoise.test-sets",
}

// harmless settings change no verdict whatever their value, or ask for what is always so.
var harmless = strings.Fields(`appName appId debug disableTele disableANSI inCi cmdType buildDelay dnsPort proxyPort incomingProxyPort
	serverPort keployContainer keployNetwork test.strictFailure test.freezeTime test.strictMockWindow record.sync record.recordBuffer`)

// keployDefaults are what Keploy writes into every keploy.yml, besides zeros: nobody asked for them.
var keployDefaults = map[string]string{
	"storageFormat": "yaml", "test.delay": "5", "test.healthPollTimeout": "1m0s", "test.host": "localhost",
	"test.mocking": "true", "test.maxFailAttempts": "5", "test.maxFlakyChecks": "1", "record.testCaseNaming": "descriptive",
	"contract.driven": "consumer", "contract.mappings.self": "s1", "mock.name": "default", "mock.onMiss": "fail",
}

// What takes the place of the settings, and flags, that would let a run pass unproven.
const (
	UseReal       = "list what stays live under mock.real in keploy.yml"
	UseQuarantine = "use keploy quarantine SET/TEST --reason TEXT"
	UseJudge      = "use keploy test --judge"
)

var replacements = map[string]string{
	"bypassRules": UseReal, "passThroughPorts": UseReal, "record.globalPassthrough": UseReal, "test.mocking": UseReal, "test.fallBackOnMiss": UseReal,
	"test.mustPass": UseQuarantine, "test.maxFailAttempts": UseQuarantine, "test.ignoredTests": UseQuarantine,
	"test.selectedTests": "every set runs, unless you name some with -t", "record.filters": "every request is recorded; remove tests with keploy delete",
	"test.fallbackOnMiss": UseReal, "test.maxFlakyChecks": UseJudge, "retryPassing": UseJudge,
	"record.delay": "use --auto-replay-delay", "test.delay": "the tests start when the app listens; use --delay to wait longer",
}

// checkKeys goes through the settings below parent. One of ours that is written with dots
// or in another case is an error: a recording without it may leak, or call the wrong service.
func (s *Settings) checkKeys(parent string, mapping *yaml.Node) error {
	for pair := range slices.Chunk(mapping.Content, 2) {
		key, value := strings.TrimPrefix(parent+"."+pair[0].Value, "."), pair[1]
		at := slices.IndexFunc(honoured, func(ours string) bool { return strings.EqualFold(ours, key) })
		switch {
		case at >= 0 && !isZero(value) && (honoured[at] != key || strings.Contains(pair[0].Value, ".")):
			nested := strings.ReplaceAll(honoured[at], ".", ": {") + ": …" + strings.Repeat("}", strings.Count(key, "."))
			return fmt.Errorf("line %d: write %s as %s", pair[0].Line, key, nested)
		case key == "test.globalNoise.global" || key == "test.globalNoise.test-sets":
			s.checkNoise(key, value)
		case at >= 0, slices.Contains(harmless, key):
		case value.Kind == yaml.MappingNode && replacements[key] == "" && !strings.Contains(pair[0].Value, "."):
			if err := s.checkKeys(key, value); err != nil {
				return err
			}
		default:
			s.warn(key, value)
		}
	}
	return nil
}

// noiseParts are those of a response.
var noiseParts = []string{"status", "body", "header", "trailer"}

// checkNoise warns of a part that no response has. Its fields have empty lists, which would pass for asking nothing.
func (s *Settings) checkNoise(key string, mapping *yaml.Node) {
	for pair := range slices.Chunk(mapping.Content, 2) {
		if name := key + "." + pair[0].Value; key == "test.globalNoise.test-sets" {
			s.checkNoise(name, pair[len(pair)-1])
		} else if part := strings.ToLower(pair[0].Value); !slices.Contains(noiseParts, part) && part != "*" && !strings.HasPrefix(part, "mock-") {
			s.warn(name, pair[len(pair)-1])
		}
	}
}

// warnOfOtherFiles names the settings that Keploy reads and we do not.
func (s *Settings) warnOfOtherFiles(project string) {
	for _, name := range []string{"keploy.yaml", filepath.Base(s.env.Abs(project)) + "." + FileName} {
		if _, err := os.Stat(s.env.Abs(filepath.Join(project, name))); err == nil {
			s.Warnings = append(s.Warnings, fmt.Sprintf("%s is not read: move its settings to %s", filepath.Join(project, name), s.Path))
		}
	}
}

func isZero(value *yaml.Node) bool {
	return len(value.Content) == 0 && slices.Contains([]string{"", "0", "0s", "false", "null", "~"}, strings.ToLower(value.Value))
}

// warn adds a warning if a setting asks for something that we do not do.
func (s *Settings) warn(key string, value *yaml.Node) {
	usual, hasDefault := keployDefaults[key]
	switch {
	case len(value.Content) > 0:
	case hasDefault && strings.EqualFold(value.Value, usual):
		return
	case !hasDefault && isZero(value):
		return
	}
	warning := fmt.Sprintf("%s: line %d: %s is not honoured", s.Path, value.Line, key)
	if instead := replacements[key]; instead != "" {
		warning += ": " + instead
	}
	s.Warnings = append(s.Warnings, warning)
}
