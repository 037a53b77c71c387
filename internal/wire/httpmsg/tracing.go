package httpmsg

import (
	"slices"
	"strings"

	"provenflow/internal/model/tree"
)

// A tracer adds these to every call, with new ids, its sampling decision and the app's release.
var (
	traceHeaders = []string{"Traceparent", "Tracestate", "Sentry-Trace", "B3", "Uber-Trace-Id", "X-Amzn-Trace-Id", "X-Cloud-Trace-Context",
		"Grpc-Trace-Bin", "Elastic-Apm-Traceparent", "Newrelic", "Sw8", "Sw8-X", "X-Ot-Span-Context"}
	traceBeginnings = []string{"X-Datadog-", "X-B3-", "X-Newrelic-", "Ot-Tracer-", "X-Instana-"}
	// tracersBaggage begins the entries of Baggage that tracers put there. The others are the app's own.
	tracersBaggage = []string{"sentry-", "dd.", "_dd.", "otel.", "ot-", "newrelic."}
)

func beginsWithAny(text string, beginnings []string) bool {
	return slices.ContainsFunc(beginnings, func(beginning string) bool { return strings.HasPrefix(text, beginning) })
}

// withoutTracing returns the values of a header that are compared. Of Baggage those are the app's own entries, sorted.
func withoutTracing(name string, values []string) []string {
	if slices.Contains(traceHeaders, name) || beginsWithAny(name, traceBeginnings) {
		return nil
	} else if name != "Baggage" {
		return values
	}
	var own []string
	for entry := range strings.SplitSeq(strings.Join(values, ","), ",") {
		if entry = strings.TrimSpace(entry); entry != "" && !beginsWithAny(entry, tracersBaggage) {
			own = append(own, entry)
		}
	}
	if slices.Sort(own); len(own) == 0 {
		return nil
	}
	return []string{strings.Join(own, ",")}
}

// WithoutTracing brings a stored request that still has a tracer's headers to the form that Request.Tree gives.
func WithoutTracing(request tree.Node) tree.Node {
	stored := request.Get("header")
	if !request.Get("method").Exists() || !slices.ContainsFunc(stored.Kids, func(field tree.Node) bool {
		return field.Key == "Baggage" || withoutTracing(field.Key, []string{""}) == nil
	}) {
		return request
	}
	header := HeaderOf(stored)
	for name, values := range header {
		header[name] = withoutTracing(name, values)
	}
	fields := slices.Clone(request.Kids)
	fields[slices.IndexFunc(fields, func(field tree.Node) bool { return field.Key == "header" })] = HeaderTree(header).OmitEmpty().As("header")
	return tree.Obj(fields...)
}
