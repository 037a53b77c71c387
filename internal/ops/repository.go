package ops

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"provenflow/gate"
	"provenflow/internal/store/settings"
	"provenflow/internal/store/suite"
)

// commitPaths names all that CI reads, and what git must forget.
func (p *Project) commitPaths(sets []string) []string {
	paths := []string{p.Settings.Path, p.Suite.Path(suite.IgnoreFile)}
	if p.Suite.InRepo() {
		paths = append(paths, p.Suite.Path(suite.RegistryDir))
	}
	for _, set := range sets {
		for _, file := range append([]string{suite.TestsDir, suite.AssetsDir, suite.FilesDir}, listFiles...) {
			paths = append(paths, p.Suite.Path(set, file))
		}
	}
	return append(slices.DeleteFunc(paths, func(path string) bool { return !exists(path) }), p.removedPaths()...)
}

// removedPaths names the sets, and the files and folders right inside one, that git tracks and that are gone.
func (p *Project) removedPaths() (paths []string) {
	for _, file := range gitList(p.Suite.Dir, nil, "ls-files", "--deleted", "-z") {
		steps := strings.Split(file, "/")
		gone := p.Suite.Path(steps[0])
		if exists(gone) && len(steps) > 1 {
			gone = p.Suite.Path(steps[0], steps[1])
		}
		ignored := steps[0] == suite.ReportsDir || filepath.Base(gone) == suite.MocksFile || filepath.Base(gone) == suite.SecretFile
		if !ignored && !exists(gone) {
			paths = append(paths, gone)
		}
	}
	return slices.Compact(paths) // git lists them in order
}

// ignored finds the files at or below paths that git add would leave out. One that git tracks already is not among them.
func (p *Project) ignored(paths []string) (found gate.Ignored) {
	within := map[string][]string{} // by the folder in which git is asked, as keploy/ may be a link into another repository
	for _, path := range paths {
		dir := p.Suite.Dir
		if path == p.Settings.Path {
			dir = filepath.Dir(path)
		}
		name, _ := filepath.Rel(dir, path)
		within[dir] = append(within[dir], name)
	}
	holding := map[string]bool{}
	for _, dir := range slices.Sorted(maps.Keys(within)) {
		files := gitList(dir, nil, append([]string{"--literal-pathspecs", "ls-files", "--others", "--ignored", "--exclude-standard", "-z", "--"}, within[dir]...)...)
		if files = slices.DeleteFunc(files, suite.IsStray); len(files) == 0 {
			continue
		}
		for _, file := range files {
			found.Files = append(found.Files, filepath.Join(dir, file))
			for ; file != "."; file = filepath.Dir(file) {
				holding[filepath.Join(dir, file)] = true
			}
		}
		// Each match is a source, a line, a pattern and a path.
		for match := range slices.Chunk(gitList(dir, files, "check-ignore", "--verbose", "--stdin", "-z"), 4) {
			if rule := strings.Join(match[:len(match)-1], ":"); !slices.Contains(found.Rules, rule) {
				found.Rules = append(found.Rules, rule)
			}
		}
	}
	found.Paths = slices.DeleteFunc(slices.Clone(paths), func(path string) bool { return !holding[path] })
	return found
}

// gitList runs a git command that reads and writes lists with a NUL after each item. Outside a repository there are none.
func gitList(dir string, input []string, args ...string) []string {
	command := exec.Command("git", append([]string{"-C", dir}, args...)...)
	command.Stdin = strings.NewReader(strings.Join(input, "\x00"))
	out, _ := command.Output()
	return strings.FieldsFunc(string(out), func(r rune) bool { return r == 0 })
}

// repository returns the top of the git repository that we are in, and our folder from there.
func repository() (top, folder string) {
	here, _ := os.Getwd()
	for top = here; top != filepath.Dir(top); top = filepath.Dir(top) {
		if exists(filepath.Join(top, ".git")) {
			folder, _ = filepath.Rel(top, here)
			return top, filepath.ToSlash(folder)
		}
	}
	return here, "."
}

// relative writes a path from the current folder.
func relative(path string) string {
	here, _ := os.Getwd()
	if from, err := filepath.Rel(here, path); err == nil {
		return from
	}
	return path
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// checkOut writes a project's suite and settings, as a commit has them, to dir. The repository's index is not touched.
func checkOut(project, ref, dir string) error {
	git := func(in string, args ...string) (string, error) {
		command := exec.Command("git", append([]string{"-C", in}, args...)...)
		command.Env = append(os.Environ(), "GIT_INDEX_FILE="+filepath.Join(dir, "index"))
		out, err := command.Output()
		if exit, ok := errors.AsType[*exec.ExitError](err); ok {
			err = fmt.Errorf("git: %s", strings.TrimSpace(string(exit.Stderr)))
		}
		return string(out), err
	}
	gitDir, err := git(project, "rev-parse", "--absolute-git-dir")
	if err != nil {
		return fmt.Errorf("diff needs a git repository: %w", err)
	}
	commit, err := git(project, "rev-parse", "--verify", "--end-of-options", ref+"^{commit}")
	if err != nil {
		return Usagef("%q is not a commit of this repository", ref)
	}
	if text, err := git(project, "cat-file", "blob", strings.TrimSpace(commit)+":./"+settings.FileName); err == nil {
		if err := os.WriteFile(filepath.Join(dir, settings.FileName), []byte(text), 0o600); err != nil {
			return err
		}
	}
	folder, err := git(project, "rev-parse", "--verify", strings.TrimSpace(commit)+":./"+suite.Folder)
	if err != nil {
		return nil // the commit has no suite
	}
	into := filepath.Join(dir, suite.Folder)
	if err = os.Mkdir(into, 0o700); err == nil {
		_, err = git(into, "--git-dir", strings.TrimSuffix(gitDir, "\n"), "--work-tree", into, "-c", "core.sparseCheckout=false", "read-tree", "--reset", "-u", strings.TrimSpace(folder))
	}
	return err
}
