package replay

import (
	"fmt"
	"hash/maphash"
	"regexp"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"provenflow/internal/match/derive"
	"provenflow/internal/match/secret"
	"provenflow/internal/model/call"
	"provenflow/internal/model/learned"
	"provenflow/internal/model/tree"
	"provenflow/internal/sandbox/launch"
	"provenflow/internal/store/report"
	"provenflow/internal/store/suite"
	"provenflow/internal/wire/protocols"
)

// This file brings what a step sent and made before package derive.

func isValueCheck(c learned.Check) bool { return c.Is.OfValue() && c.In != learned.Request }

func allChecks(set *suite.Set) []learned.Check {
	checks := slices.Clone(set.StartupChecks)
	for _, t := range set.Tests {
		checks = append(checks, t.Checks...)
	}
	return checks
}

// settingsOf lists what the app at a site may take its keys from.
func (r *round) settingsOf(site *launch.Site) *derive.Settings {
	return derive.NewSettings(slices.Concat(r.opts.Settings, site.Settings, r.set.Config.Env), allChecks(r.set))
}

// resign gives each JWT from before the recording the signature that the app's key gives it now.
func (r *round) resign() {
	for _, t := range r.set.Tests {
		for _, c := range t.Checks {
			if c.In != learned.Request || c.Is != learned.SignedJWT {
				continue
			}
			if recorded, live := derive.Resign(c, t.Trigger.Driver.Request(t.Trigger), r.settings); live != "" {
				r.session.Replace(recorded, live)
			} else if !slices.Contains(r.unset, c.Key) {
				r.unset = append(r.unset, c.Key)
			}
		}
	}
}

// traffic is for a step that has kept its calls.
func (r *round) traffic(s *step) *derive.Test {
	t := &derive.Test{Settings: r.settings, Machine: r.session.Machine.ID}
	own, hidden := map[string][]tree.Node{}, map[string][]tree.Node{}
	for _, rule := range slices.Concat(s.Learned, s.account.Scope.Learned()) {
		switch live := tree.Str(r.session.Live(rule.Value)).As(rule.At); {
		case rule.Form == learned.Secret:
			own[rule.In] = append(own[rule.In], live)
		case rule.Form.Unique() && r.computed()[rule.Value]:
			hidden[rule.In] = append(hidden[rule.In], live)
		}
	}
	if s.sent.Exists() {
		t.Messages = append(t.Messages, derive.Message{Name: learned.Request, Live: s.sent})
	}
	for _, a := range r.ledger.Arrivals(s.account) {
		if mock, live := a.Mock, a.Live; live != nil && !a.Floats {
			request := live.Request
			if credentials := protocols.All.Of(live).Credentials; credentials != nil {
				request = credentials.Unmask(live, func(tree.Node) bool { return true })
			}
			twin := fmt.Sprint(maphash.String(twinSeed, mock.Destination+mock.Request.String()))
			t.Messages = append(t.Messages,
				derive.Message{Name: mock.Name, Live: request, Recorded: mock.Request, Twin: twin, Own: own[mock.Name], Hidden: hidden[mock.Name]},
				derive.Message{Name: mock.Name + learned.Reply, Live: live.Reply, Twin: twin + learned.Reply})
		}
	}
	if s.got.Exists() {
		t.Messages = append(t.Messages, derive.Message{Name: learned.Response, Live: s.got, Recorded: s.want(), Hidden: hidden[""]})
	}
	return t
}

var (
	twinSeed     = maphash.MakeSeed()
	computedName = regexp.MustCompile(`(?i)pass|hash|digest|sig|hmac`)
)

// computedValues has the stand-ins of what the recording hid as a hash or a signature.
func computedValues(set *suite.Set) map[string]bool {
	values := map[string]bool{}
	for _, s := range set.Secrets {
		if computedName.MatchString(s.Name) {
			values[s.StandIn], values[s.Value] = true, true
		}
	}
	return values
}

// verifyValues runs once the app has stopped, on every core, as a password's hash is slow on purpose.
func (r *round) verifyValues() {
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for _, s := range r.withStartup() {
		if !s.account.KeepsCalls || s.account.Ended.IsZero() || !r.counts(s) {
			continue
		}
		traffic := r.traffic(s)
		group.Go(func() error {
			for _, c := range s.Checks {
				if !isValueCheck(c) || s.ignores(c) {
					continue
				}
				switch traffic.Verify(c) {
				case derive.Broken:
					s.broken = append(s.broken, c)
				case derive.Unknown:
					s.unverified = append(s.unverified, c)
				}
			}
			if r.proposes(s.Name) && s.sameStatus() {
				s.proposed, s.freed = traffic.Propose()
			}
			return nil
		})
	}
	group.Wait()
}

// ignores reports whether the user's noise covers a check's field, or what that is a part of.
func (s *step) ignores(c learned.Check) bool {
	return s.recorded.Noise.Covers(strings.TrimPrefix(c.In+"."+strings.ReplaceAll(c.At, "[]", "[0]"), "."), tree.Node{})
}

// describeBroken adds a step's broken checks to its result, each as a difference in its call or in the response.
func (r *round) describeBroken(s *step, t *TestResult) {
	for _, c := range s.broken {
		diff := report.Diff{Path: c.At, Field: c.At}
		switch c.Is {
		case learned.Pings:
			diff.Path, diff.Field, diff.Expected, diff.Actual = "pings", "pings", report.Value("an exchange with "+c.Of), "none"
		case learned.Fresh:
			diff.Expected, diff.Actual = "a new value for each request", "the same one each time"
		default:
			want, got := derive.Describe(c)
			diff.Expected, diff.Actual = report.Value(want), report.Value(got)
		}
		at := slices.IndexFunc(s.Mocks, func(mock *call.Call) bool { return mock.Name == c.In })
		if at < 0 {
			t.Diffs, t.Response = append(t.Diffs, diff), nil // no other response would mend it
		} else if !slices.ContainsFunc(t.Misses, func(m report.Miss) bool { return m.Nearest != nil && m.Nearest.Mock == c.In }) {
			t.Misses = append(t.Misses, r.faulty(s.Mocks[at], diff))
		}
	}
}

// learnChecks takes back the checks that the unchanged app has broken, and adds those that a step's first whole round proposes.
// It reports whether it took any back.
func (l *learner) learnChecks(r *round, s *step) (dropped bool) {
	checks := slices.Clone(s.Checks)
	add := func(c learned.Check) {
		if !slices.Contains(checks, c) {
			checks = append(checks, c)
		}
	}
	for _, c := range slices.Concat(s.broken, s.doubted) {
		checks = slices.DeleteFunc(checks, func(other learned.Check) bool { return other == c })
		if c.Is.OfValue() && c.Is != learned.Unverified {
			add(learned.Check{In: c.In, At: c.At, Is: learned.Unverified})
		}
	}
	if r.proposes(s.Name) {
		for _, c := range s.proposed {
			if !slices.ContainsFunc(s.Checks, func(known learned.Check) bool { return known.Is.OfValue() && known.In == c.In && known.At == c.At }) {
				add(c)
			}
		}
		l.add(s, s.freed...)
		l.searched[s.Name] = !r.apart && len(r.ledger.Unmade(s.account)) == 0
	}
	if r.apart {
		for _, c := range r.proposePings(s) {
			add(c)
		}
	}
	if !slices.Equal(checks, s.Checks) {
		s.Checks = checks
		l.markChanged(s)
	}
	return len(s.broken) > 0
}

// proposeResigning comes before the first round.
func (l *learner) proposeResigning() {
	settings := derive.NewSettings(slices.Concat(l.opts.Settings, l.set.Config.Env), nil)
	revealing := secret.Revealing(protocols.All, l.set.Secrets, nil)
	issued := map[string]bool{}
	appIssues := func(signed string) bool {
		if _, known := issued[signed]; !known {
			issued[signed] = slices.ContainsFunc(l.set.Tests, func(t *suite.Test) bool {
				return tree.Holds(signed, t.Trigger.Reply) || slices.ContainsFunc(t.Mocks, func(mock *call.Call) bool { return tree.Holds(signed, mock.Reply) })
			})
		}
		return issued[signed]
	}
	for _, t := range l.set.Tests {
		if !tree.Holds("eyJ", t.Trigger.Request) {
			continue
		}
		for _, c := range derive.Resignable(t.Trigger.Driver.Request(revealing.Trigger(t.Trigger)), settings, appIssues) {
			if !slices.Contains(t.Checks, c) {
				t.Checks, l.changed[t] = append(slices.Clip(t.Checks), c), true
			}
		}
	}
}
