package mongo

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
)

// The questions that inspect answers.
const (
	askSettings = "settings"
	askMemory   = "memory"
)

// inspect returns the settings of the app's processes, or the connection strings in their memory.
// Only the memory shows a password that is written in source code or in a config file.
func inspect(question string, pids []int) (found []string) {
	from := settingsOf
	if question == askMemory {
		from = connectionStrings
	}
	for _, pid := range pids {
		found = append(found, from(strconv.Itoa(pid))...)
	}
	return found
}

// settingsOf returns a process's variables and arguments, and the lines of the .env in its folder.
func settingsOf(pid string) (settings []string) {
	for _, file := range []string{"environ", "cmdline"} {
		text, _ := os.ReadFile(filepath.Join("/proc", pid, file))
		settings = append(settings, strings.Split(string(text), "\x00")...)
	}
	dotenv, _ := os.ReadFile(filepath.Join("/proc", pid, "cwd", ".env"))
	for line := range strings.Lines(string(dotenv)) {
		name, value, _ := strings.Cut(line, "=")
		settings = append(settings, name+"="+strings.Trim(strings.TrimSpace(value), `"'`))
	}
	return settings
}

// maxScan bounds how much of one process's memory is searched.
const maxScan = 4 << 30

// connectionStrings returns what starts like a MongoDB URL in a process's memory.
func connectionStrings(pid string) (found []string) {
	regions, _ := os.ReadFile(filepath.Join("/proc", pid, "maps"))
	memory, err := os.Open(filepath.Join("/proc", pid, "mem"))
	if err != nil {
		return nil
	}
	defer memory.Close()
	const step = 1 << 20
	chunk, scanned := make([]byte, step+maxPassword), 0
	for region := range strings.Lines(string(regions)) {
		var start, end int64
		var access string
		fmt.Sscanf(region, "%x-%x %s", &start, &end, &access)
		for ; strings.HasPrefix(access, "r") && start < end && scanned < maxScan; start += step {
			n, _ := memory.ReadAt(chunk[:min(int64(len(chunk)), end-start)], start)
			scanned += n
			for _, rest := range bytes.Split(chunk[:n], []byte("mongodb"))[1:] {
				if head, _, ok := bytes.Cut(rest[:min(len(rest), maxPassword)], []byte("@")); ok {
					found = append(found, "mongodb"+string(head)+"@")
				}
			}
		}
	}
	return found
}
