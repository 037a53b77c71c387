package container

import (
	"fmt"
	"os"

	"provenflow/internal/host/env"
)

// Main runs this package's own processes and never returns in them; in any other it returns at once.
func Main() {
	// The folder stays unnamed: a container's user may not be allowed to enter it again, and a project's may be gone.
	inherited := env.Env{Vars: os.Environ()}
	var err error
	switch {
	case len(os.Args) == 3 && os.Args[1] == agentArg:
		workDir, _ := os.Getwd()
		err = (&agent{env: inherited, workDir: workDir, log: os.Stdout}).serve(os.Args[2])
	case len(os.Args) == 1 && os.Args[0] == cleanerName:
		err = runCleaner(inherited, os.Stdin)
	default:
		return
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	os.Exit(0)
}
