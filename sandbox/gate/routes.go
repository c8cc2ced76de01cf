package gate

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"net/http/httputil"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"example.com/berth/sandbox/link"
)

// maxErrorBody is how much of an upstream's error is passed on.
const maxErrorBody = 1 << 20

// route sends a request to the upstream that its first path segment names, with the real credential.
func (p *policy) route(w http.ResponseWriter, r *http.Request) {
	name, _, _ := strings.Cut(strings.TrimPrefix(r.URL.Path, "/"), "/")
	route, ok := p.routes[name]
	upstream, err := url.Parse(route.Upstream)
	switch {
	case !ok && name == link.ModelRoute:
		w.Header().Set("X-Should-Retry", "false")
		refuse(w, http.StatusUnauthorized, "the agent is not connected; run `berth connect`")
		return
	case !ok || err != nil:
		refuse(w, http.StatusNotFound, "no such route")
		return
	case r.Method == http.MethodTrace || leavesRoute(r.URL.Path):
		// TRACE would echo the credential, and .. would take it to other paths of the host.
		refuse(w, http.StatusForbidden, "this request is not allowed on a route")
		return
	}
	proxy := httputil.ReverseProxy{
		Rewrite: func(p *httputil.ProxyRequest) {
			rest := strings.TrimPrefix(p.In.URL.Path, "/"+name)
			p.Out.URL.Path, p.Out.URL.RawPath = rest, strings.TrimPrefix(p.In.URL.RawPath, "/"+name)
			p.SetURL(upstream)
			// Without Accept-Encoding, an error's body is plain text that can be searched for the credential.
			for _, header := range []string{"Authorization", "X-Api-Key", "Accept-Encoding"} {
				p.Out.Header.Del(header)
			}
			for header, value := range route.Headers {
				p.Out.Header.Set(header, value)
			}
		},
		ModifyResponse: func(response *http.Response) error { return censor(response, route) },
		Transport:      p.upstream,
		FlushInterval:  -1,
		ErrorLog:       quiet,
		ErrorHandler: func(w http.ResponseWriter, _ *http.Request, err error) {
			refuse(w, http.StatusBadGateway, fmt.Sprintf("cannot reach %s: %v", upstream.Host, err))
		},
	}
	// An upstream may answer before it has read the whole request.
	_ = http.NewResponseController(w).EnableFullDuplex()
	proxy.ServeHTTP(w, r)
}

func leavesRoute(path string) bool {
	return slices.Contains(strings.FieldsFunc(path, func(r rune) bool { return r == '/' || r == '\\' || r == ';' }), "..")
}

// censor removes the credential from the headers and from an error's body: some providers quote the key that they reject.
func censor(response *http.Response, route link.Route) error {
	var pairs []string
	for _, value := range route.Headers {
		if secret := value[strings.LastIndexByte(value, ' ')+1:]; len(secret) >= 6 {
			pairs = append(pairs, secret, "[credential]")
		}
	}
	hide := strings.NewReplacer(pairs...)
	for _, values := range response.Header {
		for i := range values {
			values[i] = hide.Replace(values[i])
		}
	}
	if response.StatusCode < http.StatusMultipleChoices || response.Request.Method == http.MethodHead {
		return nil
	}
	if response.StatusCode == http.StatusUnauthorized {
		// The box cannot refresh a credential that it does not have, so retries would only delay the news.
		response.Header.Set("X-Should-Retry", "false")
	}
	body, err := io.ReadAll(io.LimitReader(response.Body, maxErrorBody))
	_ = response.Body.Close()
	body = []byte(hide.Replace(string(body)))
	response.Body, response.ContentLength = io.NopCloser(bytes.NewReader(body)), int64(len(body))
	response.Header.Set("Content-Length", strconv.Itoa(len(body)))
	return err
}
