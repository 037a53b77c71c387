package ignore

import (
	"cmp"
	"net"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"provenflow/internal/model/dest"
)

// system is a kind of telemetry. docs/protocols.md has this table too.
type system struct {
	name string
	// requests matches "METHOD /path". body, if set, must hold too, as the path alone could be any service's.
	requests *regexp.Regexp
	body     func(*subject) bool
	// hosts take nothing but telemetry.
	hosts *regexp.Regexp
	// A collector is a destination that ends in one of usual, that one of variables names, or that was sent one of
	// requests. Connecting to one is no call, and neither are its probes, by which a client asks what it can do.
	usual, variables string
	probes           *regexp.Regexp
	status           int // of the reply in a replay, if not 200
}

var re = regexp.MustCompile

var systems = []*system{
	{name: "OpenTelemetry", requests: re(`^POST /opentelemetry\.proto\.collector\.`), hosts: re(`^otlp(\.[\w-]+)?\.nr-data\.net$`), usual: ":4317 :4318",
		variables: "OTEL_EXPORTER_OTLP_ENDPOINT OTEL_EXPORTER_OTLP_TRACES_ENDPOINT OTEL_EXPORTER_OTLP_METRICS_ENDPOINT OTEL_EXPORTER_OTLP_LOGS_ENDPOINT"},
	{name: "OpenTelemetry", requests: re(`^POST .*/v1/(traces|metrics|logs)$`), body: isOTLP},
	{name: "Sentry", requests: re(`^POST .*/api/\d+/(envelope|store)/$`), hosts: re(`\.ingest(\.\w+)?\.sentry\.io$`), variables: "SENTRY_DSN"},
	{name: "Datadog", requests: re(`^(POST|PUT) /(v0\.[1-7]/(traces|stats|pipeline_stats|config)$|telemetry/proxy/|evp_proxy/|profiling/v1/input$)`),
		hosts: re(`(intake(\.\w+)?|\.agent)(\.\w+\d)?\.datadoghq\.(com|eu)$`), usual: ":8126 /datadog/apm.socket", variables: "DD_TRACE_AGENT_URL", probes: re(`^GET /info$`)},
	{name: "Zipkin", requests: re(`^POST .*/api/v[12]/spans$`), usual: ":9411", variables: "OTEL_EXPORTER_ZIPKIN_ENDPOINT", status: 202},
	{name: "Jaeger", requests: re(`^POST /jaeger\.api_v2\.(CollectorService|SamplingManager)/`), usual: ":14250 :14268 :5778",
		variables: "JAEGER_ENDPOINT OTEL_EXPORTER_JAEGER_ENDPOINT", probes: re(`^GET (/api)?/sampling$`)},
	{name: "Jaeger", requests: re(`^POST .*/api/traces$`), body: func(c *subject) bool { return strings.Contains(c.header("Content-Type"), "thrift") }, status: 202},
	// 410 tells an agent to stop reporting.
	{name: "New Relic", requests: re(`^(POST|PUT) /agent_listener/invoke_raw_method$`), hosts: re(`^collector[\w.-]*\.(newrelic\.com|nr-data\.net)$`), status: 410},
	{name: "New Relic", hosts: re(`^(metric-api|log-api|trace-api|insights-collector)(\.\w+)?\.(newrelic\.com|nr-data\.net)$`), status: 202},
	{name: "Elastic APM", requests: re(`^POST .*/intake/v2/events$`), variables: "ELASTIC_APM_SERVER_URL", probes: re(`^(GET /$|(GET|POST) /config/v1/agents$)`), status: 202},
	{name: "Application Insights", hosts: re(`\.(in\.applicationinsights|livediagnostics\.monitor)\.azure\.com$|^(dc|rt)\.services\.visualstudio\.com$`)},
	{name: "Bugsnag", hosts: re(`^(notify|sessions)\.bugsnag\.com$`), status: 202},
	{name: "Rollbar", requests: re(`^POST /api/1/item/$`), body: func(c *subject) bool { return strings.HasPrefix(c.Destination, "api.rollbar.com:") }},
	{name: "Loki", requests: re(`^POST .*/loki/api/v1/push$`), status: 204},
	{name: "Prometheus Pushgateway", requests: re(`^(POST|PUT) /metrics/job(@base64)?/`), status: 202},
}

var otlpJSON = re(`^\s*\{\s*"resource_?(?i:spans|metrics|logs)"`)

func isOTLP(c *subject) bool {
	return strings.HasPrefix(c.header("Content-Type"), "application/x-protobuf") || otlpJSON.MatchString(c.Request.Get("body").Text)
}

func matches(pattern *regexp.Regexp, text string) bool {
	return pattern != nil && pattern.MatchString(text)
}

func findSystem(is func(*system) bool) *system {
	if i := slices.IndexFunc(systems, is); i >= 0 {
		return systems[i]
	}
	return nil
}

func systemNamed(name string) *system {
	return findSystem(func(s *system) bool { return s.name == name })
}

// systemAt is the one that has a destination's host to itself.
func (l *List) systemAt(destination string) *system {
	found, known := l.hosts.Load(destination)
	if !known {
		host, _, _ := net.SplitHostPort(destination)
		found = findSystem(func(s *system) bool { return matches(s.hosts, host) })
		l.hosts.Store(destination, found)
	}
	return found.(*system)
}

func systemUsuallyAt(destination string) *system {
	return findSystem(func(s *system) bool {
		return slices.ContainsFunc(strings.Fields(s.usual), func(ending string) bool { return strings.HasSuffix(destination, ending) })
	})
}

func systemOf(c *subject) *system {
	if c.method != "POST" && c.method != "PUT" {
		return nil
	}
	line := c.method + " " + c.path
	return findSystem(func(s *system) bool { return matches(s.requests, line) && (s.body == nil || s.body(c)) })
}

var assignment = re(`\b([A-Z][A-Z_]+)=["']?([^\s"']+)`)

// collectorsIn finds those that the app's variables and command name.
func collectorsIn(settings []string) map[string]*system {
	found := map[string]*system{}
	for _, setting := range settings {
		for _, match := range assignment.FindAllStringSubmatch(setting, -1) {
			if s := findSystem(func(s *system) bool { return slices.Contains(strings.Fields(s.variables), match[1]) }); s != nil {
				found[destinationOf(match[2])] = s
			}
		}
	}
	delete(found, "")
	return found
}

func destinationOf(address string) string {
	switch u, err := url.Parse(address); {
	case err != nil || !strings.Contains(address, "://"):
		return dest.Canonical(address)
	case u.Scheme == "unix":
		return "unix:" + u.Path
	default:
		return dest.Canonical(net.JoinHostPort(u.Hostname(), cmp.Or(u.Port(), map[string]string{"http": "80", "https": "443"}[u.Scheme])))
	}
}
