package settings

import (
	"fmt"
	"slices"
	"strings"

	"gopkg.in/yaml.v3"
)

var honoured = []string{
	"command", "containerName", "mock.real", "mock.registry", "secrets.fields", "secrets.public", "test.healthUrl", "test.apiTimeout",
	"files.ignore", "files.include", "test.globalNoise.global.body", "test.globalNoise.global.header", "test.globalNoise.test-sets",
}

// harmless settings change no verdict whatever their value, or ask for what is always so.
var harmless = strings.Fields(`appName appId debug disableTele disableANSI inCi cmdType buildDelay dnsPort proxyPort incomingProxyPort
	serverPort keployContainer keployNetwork test.strictFailure test.freezeTime test.strictMockWindow record.sync record.recordBuffer`)

// keployDefaults are what Keploy writes into every keploy.yml, besides zeros: nobody asked for them.
var keployDefaults = map[string]string{
	"storageFormat": "yaml", "test.delay": "5", "test.healthPollTimeout": "1m0s", "test.host": "localhost", "test.ignoreOrdering": "true",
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

// warn adds a warning for each setting at or below key that asks for something we do not do.
func (s *Settings) warn(key string, value *yaml.Node) {
	if slices.Contains(honoured, key) || slices.Contains(harmless, key) {
		return
	}
	if value.Kind == yaml.MappingNode && replacements[key] == "" {
		for pair := range slices.Chunk(value.Content, 2) {
			s.warn(strings.TrimPrefix(key+"."+pair[0].Value, "."), pair[1])
		}
		return
	}
	usual, hasDefault := keployDefaults[key]
	switch {
	case len(value.Content) > 0:
	case hasDefault && strings.EqualFold(value.Value, usual):
		return
	case !hasDefault && slices.Contains([]string{"", "0", "0s", "false", "null", "~"}, strings.ToLower(value.Value)):
		return
	}
	warning := fmt.Sprintf("%s: line %d: %s is not honoured", s.Path, value.Line, key)
	if instead := replacements[key]; instead != "" {
		warning += ": " + instead
	}
	s.Warnings = append(s.Warnings, warning)
}
