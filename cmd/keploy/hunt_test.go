package main_test

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

var (
	huntFlag    = flag.Bool("hunt", false, "hunt for mutants that pass the gate")
	mutantsFlag = flag.Int("mutants", 0, "try this many mutants of each app, and not the number in its scenario")
	seedFlag    = flag.Uint64("seed", 1, "the seed that chooses the mutants")
	onlyFlag    = flag.String("only", "", "try only the mutants with these numbers, separated by commas")
)

const (
	huntMark   = "HUNT  "
	huntFormat = "%d mutants, %d caught, %d with no change in behaviour, %d survivors"
)

// huntFigures counts what became of the mutants.
type huntFigures struct{ caught, equal, survivors int }

func (f huntFigures) mutants() int { return f.caught + f.equal + f.survivors }

func (f huntFigures) String() string {
	return fmt.Sprintf(huntFormat, f.mutants(), f.caught, f.equal, f.survivors)
}

// add reads the figures in a scenario's output, which has none if it failed before its first mutant.
func (f *huntFigures) add(output string) {
	_, line, _ := strings.Cut(output, huntMark)
	var caught, equal, survivors int
	fmt.Sscanf(line, huntFormat, new(int), &caught, &equal, &survivors)
	f.caught, f.equal, f.survivors = f.caught+caught, f.equal+equal, f.survivors+survivors
}

// TestMutants runs testdata/hunts/*.txtar. It measures: a survivor is printed, and fails nothing.
func TestMutants(t *testing.T) {
	if file := os.Getenv(scenarioVar); file != "" {
		runScenario(t, file, trialTimeout)
		return
	}
	if !*huntFlag {
		t.Skip("run by make mutants")
	}
	stage, ran := newStage(t), false
	stage.progress = os.Stdout
	files, _ := filepath.Glob(stage.path("testdata/hunts/*.txtar"))
	var total huntFigures
	for _, file := range files {
		app := strings.TrimSuffix(filepath.Base(file), ".txtar")
		t.Run(app, func(t *testing.T) {
			ran = true
			scenario := filepath.Join("testdata/hunts", app+".txtar")
			if err := stage.prepareHunt(app, scenario); err != nil {
				t.Fatal(err)
			}
			total.add(spawnScenario(t, stage, scenario, "-test.run=^TestMutants$",
				fmt.Sprint("-mutants=", *mutantsFlag), fmt.Sprint("-seed=", *seedFlag), "-only="+*onlyFlag))
		})
	}
	if !ran {
		t.Fatal("testdata/hunts has no app of that name")
	}
	fmt.Println(huntMark + total.String())
}

// prepareHunt starts the scenario of an app that has a trial with that trial's lines, up to its session.
// Any other app is the sample shop.
func (s *stage) prepareHunt(app, scenario string) error {
	trial, err := os.ReadFile(s.path("testdata/trials", app+".txtar"))
	if os.IsNotExist(err) {
		if err := s.prepare(scenario); err != nil {
			return err
		}
		return s.exportCompiler("./orders")
	} else if err != nil {
		return err
	}
	rest, err := os.ReadFile(s.path(scenario))
	if err != nil {
		return err
	}
	setUp, _, _ := strings.Cut(string(trial), "\nsession\n")
	return os.WriteFile(s.path(scenario), append([]byte(setUp+"\n"), rest...), 0o644)
}

// exportCompiler puts Go's compiler and linker in go/, with the compiled packages that an app imports.
// A scenario may be unable to read our Go caches, and these two alone are quicker than the go command.
func (s *stage) exportCompiler(app string) error {
	const script = `mkdir "$0"
		cp "$(go tool -n compile)" "$(go tool -n link)" "$0"
		CGO_ENABLED=0 go list -trimpath -deps -export -f '{{.ImportPath}} {{.Export}}' "$1" >"$0/list"
		while read -r package archive; do
			[ -n "$archive" ] || continue
			cp "$archive" "$0"
			echo "packagefile $package=$0/${archive##*/}"
		done <"$0/list" >"$0/importcfg"
		chmod -R a+rX "$0"`
	return runIn(filepath.Join(repoRoot, "testdata/apps"), "sh", "-ec", script, s.path("go"), app)
}
