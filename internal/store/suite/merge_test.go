package suite

import (
	"fmt"
	"slices"
	"strconv"
	"testing"

	"provenflow/internal/model/sensitive"
)

// withTests is a set in memory whose n tests have one route, and a needed secret each.
func withTests(s *Suite, n int) *Set {
	set := must(s.Load(first))
	set.Tests = nil
	for i := range n {
		name := fmt.Sprint("get-orders-", i+1)
		set.Tests = append(set.Tests, &Test{Name: name, MappedAs: name, file: name + ".yaml"})
		set.Secrets = append(set.Secrets, sensitive.Secret{Name: fmt.Sprint("token-", i+1), StandIn: fmt.Sprint("stand-in", i), Value: fmt.Sprint("the-real", i)})
	}
	set.revealed = set.Secrets
	return set
}

func TestMergeedTestsAndSecretsGetFreeNames(t *testing.T) {
	s := finished(t)
	set, later := withTests(s, 3), withTests(s, 2)
	set.Tests, later.revealed = slices.Delete(set.Tests, 1, 2), later.revealed[1:]
	if same := set.Merge(later, later.Tests, nil); !slices.Equal(same.Secrets, set.Secrets) || len(same.revealed) != 3 {
		t.Errorf("secrets that the set has were added again: %v", same.Secrets)
	}
	for i := range later.Secrets {
		later.Secrets[i].StandIn = fmt.Sprint("a-later-", i)
	}
	d := set.Merge(later, later.Tests, nil)
	got := fmt.Sprintln(d.Added[0].Name, d.Added[1].Name, d.Secrets[3].Name, len(d.revealed), d.revealed[3].Name)
	if got != "get-orders-2 get-orders-4 token-1_2 4 token-2_2\n" {
		t.Error(got)
	}
}

// The time per test should not depend on their number.
func BenchmarkDraft(b *testing.B) {
	s := finished(b)
	for _, n := range []int{2_000, 20_000} {
		set, half := withTests(s, n), map[string]bool{}
		for _, t := range set.Tests[n/2:] {
			half[t.Name] = true
		}
		for name, change := range map[string]func(){
			"graft": func() { set.Merge(set, set.Tests, nil) },
			"drop":  func() { must(0, set.Without(half).Commit()) },
		} {
			b.Run(name+"/"+strconv.Itoa(n), func(b *testing.B) {
				for b.Loop() {
					change()
				}
				b.ReportMetric(float64(b.Elapsed().Microseconds())/float64(b.N*n), "µs/test")
			})
		}
	}
}
