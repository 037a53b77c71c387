package agent

import (
	"context"
	"errors"
	"fmt"

	"provenflow/internal/model/trigger"
	"provenflow/internal/ops"
	"provenflow/internal/ops/browse"
	"provenflow/internal/ops/curate"
	"provenflow/internal/ops/mocks"
	"provenflow/internal/ops/recording"
	"provenflow/internal/ops/session"
	"provenflow/internal/ops/testrun"
	"provenflow/internal/ui/format"
)

type none = struct{}

type setInput struct {
	Set string `json:"test_set"`
}

type testInput struct {
	setInput
	Test string `json:"test_case"`
}

func (in testInput) target() string { return in.Set + "/" + in.Test }

type mockInput struct {
	setInput
	Mock string `json:"mock_id"`
}

type pageInput struct {
	Offset int `json:"offset,omitempty" jsonschema:"next_offset of the page before"`
}

func (s *server) addTools() {
	add(s, "status", "The suite's phase, its caveats, and what to do next.", reads, s.status)
	add(s, "runTests", "Run the gate: replay every test that is not quarantined. Only phase verified_green or ci_wired is a pass.", runs, s.runTests)
	add(s, "startRecording", "Start the app against its live dependencies. Each request that you then send to it becomes a test. "+
		"With from, send a set's recorded requests again instead, replace those tests, and return when done.", writes, s.startRecording)
	add(s, "stopRecording", "End the recording, and judge the new tests.", runs, s.stopRecording)
	add(s, "listTestReports", "The latest gate runs, newest first.", reads, func(context.Context, none) (string, error) { return query(s, listReports) })
	add(s, "getTestReportFull", "Why a gate run failed. Each cause is one change in the app, with its tests. Each failure has a class: value_drift, shape_drift, mock_drift, new_call or no_response. "+
		"A diff lacks expected or actual if that side lacks the field.", reads, s.getReport)
	add(s, "listRecordings", "The test sets or, with test_set, its tests.", reads, s.listRecordings)
	add(s, "getTestCase", "A test's YAML.", reads, func(_ context.Context, in testInput) (string, error) {
		return query(s, func(p *ops.Project) (string, error) { return browse.ShowTest(p, in.target()) })
	})
	add(s, "updateTestCase", "Change a test for an intended change in the app. Give one of accept, noise, response and obsolete.", writes, s.updateTest)
	add(s, "acceptCauses", "Take intended changes that need no new reply: the latest run's causes whose remedy is accept. Never do so to hide a regression.", writes, s.acceptCauses)
	add(s, "refresh", "Take intended changes that need new replies: run record.reset, which wipes the local databases, and send the tests to them.", writes, s.refresh)
	add(s, "listMocks", "The recorded calls of a set, or of one test.", reads, s.listMocks)
	add(s, "getMock", "A mock's YAML, as patchMock takes it.", reads, func(_ context.Context, in mockInput) (string, error) {
		return query(s, func(p *ops.Project) (string, error) { return browse.ShowMock(p, in.Set, in.Mock) })
	})
	add(s, "patchMock", "Replace a mock. It is validated and uploaded.", writes, s.patchMock)
	add(s, "quarantine", "Keep a test from running. Never do so to hide a regression.", writes, s.quarantine)
	add(s, "deleteTestCase", "Delete a test with its mocks, also one whose file is gone. Never do so to hide a regression.", writes, func(_ context.Context, in testInput) (string, error) {
		return s.do(func(p *ops.Project) error { return curate.Delete(p, []string{in.target()}) })
	})
	add(s, "delete_recording", "Delete a test set, unless it is the last.", writes, s.deleteRecording)
}

func (s *server) status(context.Context, none) (string, error) {
	return query(s, func(p *ops.Project) (string, error) {
		block, err := p.Status()
		if err != nil {
			return "", err
		}
		data, err := format.StatusJSON(block)
		return string(data), err
	})
}

type runInput struct {
	Command string   `json:"command,omitempty" jsonschema:"shell line that starts the app; default: command in keploy.yml"`
	Sets    []string `json:"test_sets,omitempty" jsonschema:"default: all"`
	All     bool     `json:"all,omitempty" jsonschema:"run quarantined tests too"`
	Config  string   `json:"test_config,omitempty" jsonschema:"default: standard"`
	Judge   bool     `json:"judge,omitempty" jsonschema:"instead of the gate, lift the quarantines of tests that now pass"`
}

func (s *server) runTests(ctx context.Context, in runInput) (string, error) {
	if in.Judge {
		if err := s.allow(writes); err != nil {
			return "", err
		}
	}
	var code int
	reply, err := s.do(func(p *ops.Project) (err error) {
		code, err = testrun.Test(ctx, p, testrun.Options{App: session.App{Command: in.Command}, Sets: in.Sets, All: in.All, Config: in.Config, Judge: in.Judge})
		return err
	})
	if err == nil { // a red run is an answer, not a failure of the tool
		reply += fmt.Sprintf("exit code %d\n", code)
	}
	return reply, err
}

func (s *server) listRecordings(_ context.Context, in struct {
	Set string `json:"test_set,omitempty"`
	pageInput
}) (string, error) {
	if in.Set == "" {
		return page(s, "test_sets", in.pageInput, browse.ListSets)
	}
	return page(s, "tests", in.pageInput, func(p *ops.Project) ([]browse.TestInfo, error) { return browse.ListTests(p, in.Set) })
}

func (s *server) listMocks(_ context.Context, in struct {
	setInput
	Test string `json:"test_case,omitempty"`
	pageInput
}) (string, error) {
	return page(s, "mocks", in.pageInput, func(p *ops.Project) ([]browse.MockInfo, error) { return browse.ListMocks(p, in.Set, in.Test) })
}

const pageSize = 50

// page answers with a part of a list.
func page[T any](s *server, name string, in pageInput, list func(*ops.Project) ([]T, error)) (string, error) {
	return query(s, func(p *ops.Project) (map[string]any, error) {
		all, err := list(p)
		start := min(max(in.Offset, 0), len(all))
		end := min(start+pageSize, len(all))
		part := map[string]any{name: append([]T{}, all[start:end]...), "total": len(all)}
		if end < len(all) {
			part["next_offset"] = end
		}
		return part, err
	})
}

type updateInput struct {
	testInput
	Accept   bool     `json:"accept,omitempty" jsonschema:"expect the latest run's response; refused if a call was wrong"`
	Noise    []string `json:"noise,omitempty" jsonschema:"stop comparing these fields, such as body.items.price or header.X-Node"`
	Response *struct {
		Status int               `json:"status,omitempty"`
		Header map[string]string `json:"header,omitempty"`
		Body   *string           `json:"body,omitempty"`
	} `json:"response,omitempty" jsonschema:"expect these parts; the others stay"`
	Obsolete *bool `json:"obsolete,omitempty" jsonschema:"true skips the test, for an endpoint that is gone; false runs it again"`
}

func (s *server) updateTest(ctx context.Context, in updateInput) (string, error) {
	var edits []func(*ops.Project) error
	if in.Accept {
		edits = append(edits, func(p *ops.Project) error { return curate.Accept(ctx, p, session.App{}, []string{in.target()}) })
	}
	if len(in.Noise) > 0 {
		edits = append(edits, func(p *ops.Project) error { return curate.Noise(p, in.target(), in.Noise) })
	}
	if r := in.Response; r != nil {
		edit := trigger.Edit{Status: r.Status, Header: r.Header, Body: r.Body}
		edits = append(edits, func(p *ops.Project) error { return curate.SetResponse(p, in.target(), edit) })
	}
	if in.Obsolete != nil {
		edits = append(edits, func(p *ops.Project) error { return curate.SetObsolete(p, in.target(), *in.Obsolete) })
	}
	if len(edits) != 1 {
		return "", errors.New("give exactly one of accept, noise, response and obsolete")
	}
	return s.do(edits[0])
}

func (s *server) acceptCauses(ctx context.Context, in struct {
	Causes []int `json:"causes" jsonschema:"their numbers"`
}) (string, error) {
	if len(in.Causes) == 0 {
		return "", errors.New("give the number of each cause")
	}
	return s.command(func(p *ops.Project) (int, error) { return curate.AcceptCauses(ctx, p, session.App{}, in.Causes) })
}

func (s *server) refresh(ctx context.Context, in struct {
	Sets   []string `json:"test_sets,omitempty" jsonschema:"default: all"`
	Accept bool     `json:"accept,omitempty" jsonschema:"also take the responses that changed"`
}) (string, error) {
	return s.command(func(p *ops.Project) (int, error) {
		return recording.Refresh(ctx, p, recording.RefreshOptions{Sets: in.Sets, Accept: in.Accept})
	})
}

// do is command for an operation with no exit code.
func (s *server) do(operation func(*ops.Project) error) (string, error) {
	return s.command(func(p *ops.Project) (int, error) { return ops.ExitGood, operation(p) })
}

func (s *server) patchMock(_ context.Context, in struct {
	mockInput
	YAML string `json:"mock_yaml" jsonschema:"the whole document from getMock, edited"`
}) (string, error) {
	return s.do(func(p *ops.Project) error { return mocks.Patch(p, in.Set, in.Mock, []byte(in.YAML)) })
}

func (s *server) quarantine(_ context.Context, in struct {
	testInput
	Reason string `json:"reason" jsonschema:"one line of at most 200 bytes"`
}) (string, error) {
	return s.command(func(p *ops.Project) (int, error) { return curate.Quarantine(p, in.target(), in.Reason) })
}

func (s *server) deleteRecording(_ context.Context, in setInput) (string, error) {
	return s.do(func(p *ops.Project) error { return curate.DeleteSet(p, in.Set) })
}
