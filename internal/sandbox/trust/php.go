package trust

import (
	"bytes"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"provenflow/internal/host/env"
)

// libcurl reads no variable, and PHP-FPM hides them all from its workers. So PHP gets one more folder of settings.
const phpVariable = "PHP_INI_SCAN_DIR"

// phpSettings are where distributions and the Docker image keep PHP's, each overriding those before.
var phpSettings = strings.Fields(`/etc/php.ini /etc/php.d/*.ini /etc/php*/php.ini /etc/php*/conf.d/*.ini /etc/php/*/*/php.ini /etc/php/*/*/conf.d/*.ini
	/usr/local/etc/php/php.ini /usr/local/etc/php/conf.d/*.ini`)

var phpRoots = regexp.MustCompile(`(?m)^[ \t]*(?:openssl\.cafile|curl\.cainfo)[ \t]*=[ \t]*["']?([^"';\r\n]*[^"';\s])`)

// phpSource is the file that PHP's own settings name, or else what OpenSSL reads.
func phpSource(e env.Env, openssl source) source {
	patterns := slices.Clone(phpSettings)
	if own := pathOf(e, e.Get("PHPRC")); own != "" {
		patterns = append(patterns, own, own+"/php.ini")
	}
	for _, folder := range filepath.SplitList(e.Get(phpVariable)) {
		if folder != "" {
			patterns = append(patterns, e.Abs(folder)+"/*.ini")
		}
	}
	from := openssl
	for _, pattern := range patterns {
		text := readAll(pattern)
		for line := range bytes.Lines(text) {
			if line = bytes.TrimSpace(line); len(line) > 0 && line[0] != ';' { // nearly all of a php.ini is comments
				if match := phpRoots.FindSubmatch(line); match != nil {
					from = source{file: e.Abs(string(match[1]))}
				}
			}
		}
	}
	return from
}

// writePHP makes a folder whose settings name a store, and returns the value of phpVariable that adds it.
func writePHP(e env.Env, folder, store string) (string, error) {
	if err := os.Mkdir(folder, 0o755); err != nil {
		return "", err
	}
	quoted := `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`, `$`, `\$`).Replace(store) + `"`
	err := os.WriteFile(folder+"/keploy-ca.ini", []byte("openssl.cafile="+quoted+"\ncurl.cainfo="+quoted+"\n"), 0o644)
	// An empty entry stands for the folder that PHP was built with, and an empty value for none.
	if own, set := e.Lookup(phpVariable); !set || own != "" {
		folder = own + ":" + folder
	}
	return folder, err
}
