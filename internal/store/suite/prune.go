package suite

import (
	"fmt"
	"os"
	"path"
	"strings"
)

// Prune removes from RegistryDir, which earlier releases wrote, what no set needs from it, and returns
// the paths. In any doubt about what a set needs, it removes nothing.
func (s *Suite) Prune() (removed []string, err error) {
	needed, err := s.neededInRepo()
	if err != nil {
		return nil, fmt.Errorf("nothing was pruned: %w", err)
	}
	entries, err := s.list(RegistryDir)
	if err != nil {
		return nil, err
	}
	for _, entry := range entries {
		name := path.Join(RegistryDir, entry.Name())
		hash := strings.Replace(stem(entry.Name()), "-", ":", 1)
		if ours := validHash.MatchString(hash) && name == registryFile(hash) || strings.HasPrefix(entry.Name(), stagedPrefix); !ours || needed[hash] {
			continue
		}
		if err := s.inside(name, func(root *os.Root) error { return root.Remove(name) }); err != nil {
			return removed, err
		}
		removed = append(removed, s.Path(name))
	}
	if len(entries) > 0 && len(removed) == len(entries) {
		err = s.inside(RegistryDir, func(root *os.Root) error { return root.Remove(RegistryDir) })
	}
	return removed, err
}

func (s *Suite) neededInRepo() (map[string]bool, error) {
	sets, err := s.SetNames()
	if err != nil {
		return nil, err
	}
	needed := map[string]bool{}
	for _, set := range sets {
		config, w, err := s.mocksState(set)
		if err != nil {
			return nil, err
		}
		hash := config.MockRegistry.Mock
		if !config.Uploaded() && !w.exists {
			if mappings, err := s.loadMappings(&Set{Name: set, Config: config, suite: s}); err != nil || mappings.Format > 0 {
				return nil, s.inFile(path.Join(set, ConfigFile), fmt.Errorf("it names no mocks, and there is no %s: restore it from git, or delete the set", MocksFile))
			}
		}
		moved := false
		if hash != "" && config.MockRegistry.Folder == "" && !s.InRepo() {
			if moved, err = s.Registry.Has(hash); err != nil {
				return nil, err
			}
		}
		needed[hash] = !moved
	}
	return needed, nil
}
