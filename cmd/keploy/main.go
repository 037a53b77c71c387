// Keploy turns an app's real traffic into a regression suite that CI can trust.
//
// This package only reads the command line. Each command declares its flags and calls one operation
// below internal/ops, whose events go to the console.
package main

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"provenflow/internal/host/env"
	"provenflow/internal/ops"
	"provenflow/internal/sandbox/container"
	"provenflow/internal/sandbox/tap"
	"provenflow/internal/ui/console"
	"provenflow/internal/ui/text"
)

// commands are listed as the help shows them. To add one, declare it as quarantineCommand is, and put it here.
var commands = []*command{recordCommand, testCommand, mergeCommand, statusCommand, reportCommand, quarantineCommand,
	acceptCommand, refreshCommand, noiseCommand, deleteCommand, dedupCommand, diffCommand, newConfigCommand, compileConfigCommand,
	uploadCommand, downloadCommand, patchCommand, pruneCommand, exportCommand, importCommand, mcpCommand, skillCommand, versionCommand}

// The process's folder, variables and output, which nothing below this package takes for itself.
var (
	process = env.OfProcess()
	stdout  = console.New(os.Stdout, process)
)

func say(line string) { stdout.Print(text.Plain(line)...) }

func main() {
	tap.Main()
	container.Main()
	code, err := run(os.Args[1:])
	if err != nil {
		lines := strings.Split("keploy: "+err.Error(), "\n")
		console.New(os.Stderr, process).Print(text.Plain(lines...)...)
		code = max(code, ops.ExitRed)
		if errors.As(err, new(ops.UsageError)) {
			code = ops.ExitUsage
		}
	}
	os.Exit(code)
}

func run(args []string) (int, error) {
	if len(args) > 0 && args[0] == "help" {
		args = append(args[1:], "--help")
	}
	if len(args) > 0 && args[0] == "--version" {
		args[0] = "version"
	}
	at := leadingFlags(args)
	for _, c := range commands {
		if name := strings.Fields(c.name); len(args[at:]) >= len(name) && slices.Equal(args[at:at+len(name)], name) {
			return c.run(slices.Concat(args[:at], args[at+len(name):]))
		}
	}
	known := at == len(args) || slices.ContainsFunc(commands, func(c *command) bool { return strings.HasPrefix(c.name, args[at]+" ") })
	if known && (slices.Contains(args, "--help") || slices.Contains(args, "-h")) {
		fmt.Print(overview())
		return ops.ExitGood, nil
	}
	fmt.Fprintln(os.Stderr, overview())
	if at == len(args) {
		return ops.ExitUsage, ops.Usagef("name a command")
	}
	return ops.ExitUsage, ops.Usagef("%q is not a command", strings.Join(args[at:min(at+2, len(args))], " "))
}

// leadingFlags counts the words before the command's name, where the flags of all commands may stand.
func leadingFlags(args []string) (n int) {
	for n < len(args) && strings.HasPrefix(args[n], "-") {
		if args[n] == "-p" || args[n] == "--path" {
			n++
		}
		n++
	}
	return min(n, len(args))
}

func overview() string {
	help := "keploy turns an app's real traffic into a regression suite that CI can trust.\n\nCommands:\n"
	for _, c := range commands {
		help += fmt.Sprintf("  %-21s%s\n", c.name, c.summary)
	}
	return help + "\nExample:\n  " + recordCommand.example + "\n  " + testCommand.example + "\n\n" + switchHelp + "Each command has --help.\n"
}
