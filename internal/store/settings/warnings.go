package settings

import (
	"fmt"
	"slices"
	"strings"

	"gopkg.in/yaml.v3"
)

var honoured = []string{
	"command", "containerName", "mock.real", "mock.ignore", "mock.registry", "secrets.fields", "secrets.public", "test.healthUrl", "test.apiTimeout", "test.ignoreOrdering",
	"files.ignore", "files.include", "test.globalNoise.global.body", "test.globalNoise.global.header", "test.globalNoise.test-sets",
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
	"test.maxFlakyChecks": UseJudge, "retryPassing": UseJudge,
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
