//go:build linux

package container

import (
	"errors"
	"testing"
)

func TestADynamicBuildIsRefused(t *testing.T) {
	if _, err := readStatic("/usr/bin/env"); !errors.Is(err, errNotStatic) {
		t.Errorf("got %v, want %v", err, errNotStatic)
	}
}
