package web

import (
	"cmp"
	"encoding/base64"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
)

func TestAccess(t *testing.T) {
	const token = "made-up-token"
	var (
		own    = Access{Listener: "127.0.0.1:7788"}
		shared = Access{Token: token, Listener: "[::]:7788", Hosts: []string{"Board.Example", ":7788"}}
		bearer = "Authorization: Bearer " + token
	)
	basic := func(login string) string {
		return "Authorization: Basic " + base64.StdEncoding.EncodeToString([]byte(login))
	}
	for name, c := range map[string]struct {
		access                     Access
		from, host, header, target string
		old                        bool
		want                       int
	}{
		"loopback":              {access: own, want: 200},
		"localhost":             {access: own, host: "LocalHost:9000", want: 200},
		"IPv6":                  {access: Access{Listener: "[::1]:7788"}, from: "[::1]:5000", host: "[::1]:7788", want: 200},
		"another machine":       {access: own, from: "192.0.2.1:5000", want: 403},
		"an open listener":      {access: Access{Listener: "[::]:7788"}, want: 403},
		"rebinding":             {access: own, host: "other.example:7788", want: 403},
		"a lookalike":           {access: own, host: "127.0.0.1.other.example", want: 403},
		"a public address":      {access: own, host: "192.0.2.1", want: 403},
		"Forwarded":             {access: own, header: "Forwarded: for=192.0.2.1", want: 403},
		"X-Forwarded-For":       {access: own, header: "X-Forwarded-For: 127.0.0.1", want: 403},
		"an empty one":          {access: own, header: "X-Forwarded-Host: ", want: 403},
		"X-Real-IP":             {access: own, header: "X-Real-IP: 192.0.2.1", want: 403},
		"Via":                   {access: own, header: "Via: 1.1 proxy", want: 403},
		"HTTP/1.0":              {access: own, old: true, want: 403},
		"an empty token":        {access: own, from: "192.0.2.1:5000", header: "Authorization: Bearer ", want: 403},
		"loopback needs it too": {access: shared, want: 401},
		"bearer":                {access: shared, from: "192.0.2.1:5000", host: "192.0.2.2:7788", header: bearer, want: 200},
		"bearer in lower case":  {access: shared, header: "Authorization: bearer " + token, want: 200},
		"basic":                 {access: shared, header: basic("anyone:" + token), want: 200},
		"as the user name":      {access: shared, header: basic(token + ":"), want: 401},
		"a prefix":              {access: shared, header: bearer[:len(bearer)-1], want: 401},
		"in the URL":            {access: shared, target: "/?token=" + token, want: 401},
		"an allowed name":       {access: shared, host: "board.example.:443", header: bearer, want: 200},
		"rebinding with it":     {access: shared, host: "other.example", header: bearer, want: 403},
		"no prompt elsewhere":   {access: shared, host: "other.example", want: 403},
	} {
		request := httptest.NewRequest(http.MethodGet, cmp.Or(c.target, "/"), nil)
		request.RemoteAddr = cmp.Or(c.from, "127.0.0.1:5000")
		request.Host = cmp.Or(c.host, "127.0.0.1:7788")
		if key, value, given := strings.Cut(c.header, ": "); given {
			request.Header.Set(key, value)
		}
		if c.old {
			request.ProtoMinor = 0
		}
		reply := httptest.NewRecorder()
		served := false
		c.access.Guard(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { served = true })).ServeHTTP(reply, request)
		prompts := reply.Header().Get("WWW-Authenticate") != ""
		if reply.Code != c.want || served != (c.want == 200) || prompts != (c.want == 401) {
			t.Errorf("%s: got %d, served %t, prompts %t; want %d", name, reply.Code, served, prompts, c.want)
		}
	}
}
