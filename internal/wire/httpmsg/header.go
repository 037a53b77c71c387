package httpmsg

import (
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"provenflow/internal/model/tree"
)

var hopByHop = []string{"Connection", "Keep-Alive", "Proxy-Connection", "Te", "Trailer", "Transfer-Encoding", "Upgrade", "Http2-Settings"}

// EndToEnd returns a copy of header without what describes one connection.
func EndToEnd(header http.Header) http.Header {
	kept := make(http.Header, len(header))
	maps.Copy(kept, header)
	for _, name := range hopByHop {
		delete(kept, name)
	}
	return kept
}

// HeaderTree is an object by name, of a string each, or a list if the header is repeated.
func HeaderTree(header http.Header) tree.Node {
	fields := make([]tree.Node, 0, len(header))
	for name, values := range header {
		switch len(values) {
		case 0:
		case 1:
			fields = append(fields, tree.Str(values[0]).As(name))
		default:
			fields = append(fields, tree.Strings(values).As(name))
		}
	}
	slices.SortFunc(fields, func(a, b tree.Node) int { return strings.Compare(a.Key, b.Key) })
	return tree.Obj(fields...)
}

// HeaderOf is the inverse of HeaderTree.
func HeaderOf(n tree.Node) http.Header {
	header := make(http.Header, len(n.Kids))
	for _, field := range n.Kids {
		for _, value := range tree.Values(field) {
			header.Add(field.Key, value.Text)
		}
	}
	return header
}

// MediaType returns the Content-Type in lower case, without parameters.
func MediaType(header http.Header) string {
	name, _, _ := strings.Cut(header.Get("Content-Type"), ";")
	return strings.ToLower(strings.TrimSpace(name))
}

var (
	runtimeHeaders = []string{
		"Content-Length", "Expect", "Accept-Encoding", "Grpc-Accept-Encoding", "Connect-Accept-Encoding", "Grpc-Timeout", "Connect-Timeout-Ms",
		"X-Goog-Api-Client", "Amz-Sdk-Request", "X-Client-Os", "X-Client-Cpu", "X-Client-Ver",
		"X-Stainless-Os", "X-Stainless-Arch", "X-Stainless-Runtime", "X-Stainless-Runtime-Version", "X-Stainless-Package-Version",
	}
	runtimeEndings = []string{"-Client-Meta", "-Telemetry", "-User-Agent", "-Useragent"}
)

// ofRuntime reports a header in which a client library tells of itself, its
// machine, its timings or how it would like the bytes moved.
func ofRuntime(name string) bool {
	return slices.Contains(runtimeHeaders, name) || slices.ContainsFunc(runtimeEndings, func(ending string) bool { return strings.HasSuffix(name, ending) })
}

// product reduces a User-Agent to its first name: the rest is versions and platforms.
func product(userAgent string) string {
	name, _, _ := strings.Cut(userAgent, " ")
	name, _, _ = strings.Cut(name, "/")
	if name == "undici" { // what Node called itself before version 20
		return "node"
	}
	return WithoutVersions(name)
}

var version = regexp.MustCompile(`\d+(\.\d+)+[\w+~-]*`)

// WithoutVersions blanks the version numbers in the name of a piece of software.
func WithoutVersions(software string) string { return version.ReplaceAllLiteralString(software, "*") }
