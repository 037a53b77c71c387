// Package testconfig says what of a response the gate checks. Calls are always checked.
package testconfig

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"provenflow/internal/match/compare"
)

const version = 1

// The built-in configs.
const (
	Standard   = "standard"
	Regression = "regression"
)

// The types of assertion.
const (
	status      = "httpStatusCode"
	contentType = "httpResponseContentType"
	schema      = "httpResponseSchema"
	headers     = "httpHeaders"
	body        = "httpResponseBody"
)

// checks says in a word or two what each type checks.
var checks = map[string]string{status: "status", contentType: "Content-Type", schema: "JSON field paths", headers: "header values", body: "body values"}

// Config is one test config.
type Config struct {
	Version    int         `json:"version"`
	Assertions []Assertion `json:"assertions"`
	Goals      struct {
		// PassAssertPct is the least share of tests that must meet every assertion.
		PassAssertPct *float64 `json:"passAssertPct,omitempty"`
	} `json:"goals"`
}

// Assertion is one check of each response.
type Assertion struct {
	Type   string `json:"type"`
	Config struct {
		MatchType toggle `json:"matchType,omitempty"`
		Ignore    paths  `json:"ignore,omitempty"`
		// AllowNew is read and has no effect: the schema always allows new fields.
		AllowNew toggle `json:"allowNew,omitempty"`
	} `json:"config"`

	ignored compare.Noise
}

// toggle is a boolean, with or without quotes.
type toggle bool

func (t *toggle) UnmarshalJSON(data []byte) error {
	on, err := strconv.ParseBool(strings.Trim(string(data), `"`))
	if err != nil {
		return fmt.Errorf(`%s is neither "true" nor "false"`, data)
	}
	*t = toggle(on)
	return nil
}

// paths is a list, or one string with commas.
type paths []string

func (p *paths) UnmarshalJSON(data []byte) error {
	var joined string
	if json.Unmarshal(data, &joined) != nil {
		return json.Unmarshal(data, (*[]string)(p))
	}
	*p = strings.FieldsFunc(joined, func(r rune) bool { return r == ',' || r == ' ' })
	return nil
}

// Builtin returns a built-in config, or nil.
func Builtin(name string) *Config {
	types := map[string][]string{Standard: {status, headers, body}, Regression: {status, contentType, schema}}[name]
	if types == nil {
		return nil
	}
	c := &Config{Version: version}
	c.Goals.PassAssertPct = new(100.0)
	for _, t := range types {
		c.Assertions = append(c.Assertions, Assertion{Type: t})
	}
	return c
}

// Parse reads a config. A key that it does not know is an error, since it may have asked for a check.
func Parse(data []byte) (*Config, error) {
	c := &Config{Version: version}
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.DisallowUnknownFields()
	err := decoder.Decode(c)
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		return nil, fmt.Errorf("line %d: %w", 1+bytes.Count(data[:syntax.Offset], []byte("\n")), err)
	}
	switch goal := c.Goals.PassAssertPct; {
	case c.Version != version:
		return nil, fmt.Errorf("its version is %d, and this keploy reads %d", c.Version, version)
	case err != nil:
		return nil, fmt.Errorf("not a test config: %s", strings.TrimPrefix(err.Error(), "json: "))
	case len(bytes.TrimSpace(data[decoder.InputOffset():])) > 0:
		return nil, errors.New("text follows the config")
	case len(c.Assertions) == 0:
		return nil, errors.New("it has no assertions, so no response could fail")
	case goal != nil && (*goal < 0 || *goal > 100):
		return nil, errors.New("goals.passAssertPct must be from 0 to 100")
	}
	for i := range c.Assertions {
		if err := c.Assertions[i].compile(); err != nil {
			return nil, fmt.Errorf("assertions[%d]: %w", i, err)
		}
	}
	return c, nil
}

func (a *Assertion) compile() (err error) {
	root := map[string]string{schema: "body", body: "body", headers: "header"}[a.Type]
	switch {
	case checks[a.Type] == "":
		return fmt.Errorf("type %q is unknown: use one of %s", a.Type, strings.Join(slices.Sorted(maps.Keys(checks)), ", "))
	case bool(a.Config.MatchType) && a.Type != schema:
		return fmt.Errorf("matchType belongs to %s", schema)
	case len(a.Config.Ignore) > 0 && root == "":
		return fmt.Errorf("%s has no field to ignore", a.Type)
	}
	ignored := map[string][]string{}
	for _, path := range a.Config.Ignore {
		if strings.Trim(path, ".") == "" {
			return errors.New("ignore holds an empty path")
		}
		if !strings.HasPrefix(path, root+".") && !strings.HasPrefix(path, root+"[") {
			path = root + "." + path
		}
		ignored[path] = nil
	}
	a.ignored, err = compare.ParseNoise(ignored)
	return err
}

// Format writes the config's file.
func (c *Config) Format() []byte {
	data, _ := json.MarshalIndent(c, "", "  ") // it holds nothing that fails to encode
	return append(data, '\n')
}

// String lists what the config checks.
func (c *Config) String() string {
	var parts []string
	for _, a := range c.Assertions {
		part := checks[a.Type]
		if a.Config.MatchType {
			part += " and types"
		}
		if len(a.Config.Ignore) > 0 {
			part += " (but not " + strings.Join(a.Config.Ignore, ", ") + ")"
		}
		parts = append(parts, part)
	}
	return strings.Join(parts, ", ")
}
