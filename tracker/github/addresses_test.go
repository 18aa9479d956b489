package github

import (
	"testing"

	"threadsmith/config"
)

func TestAddresses(t *testing.T) {
	t.Setenv("TOKEN", "made-up")
	public := [3]string{"https://github.com", "https://api.github.com/", "https://api.github.com/graphql"}
	server := [3]string{"https://git.example.com:8443", "https://git.example.com:8443/api/v3/", "https://git.example.com:8443/api/graphql"}
	for given, want := range map[string][3]string{
		"https://github.com":                  public,
		"http://www.GitHub.com/":              public,
		"https://api.github.com":              public,
		"https://acme.ghe.com":                {"https://acme.ghe.com", "https://api.acme.ghe.com/", "https://api.acme.ghe.com/graphql"},
		"https://git.example.com:8443":        server,
		"https://git.example.com:8443/api/v3": server,
	} {
		g, err := New(config.Service{URL: given, Project: "acme/shop.js", TokenEnv: "TOKEN"}, nil)
		if err != nil {
			t.Fatal(err)
		}
		if got := [3]string{g.server, g.rest.BaseURL.String(), g.graph.URL}; got != want {
			t.Errorf("%s gave %q", given, got)
		}
		refs := map[string]bool{
			"Acme/shop.js#12": true,
			want[0] + "/acme/shop.js/issues/12#issuecomment-1": true,
			"acme/blog#12": false,
		}
		for ref, ours := range refs {
			if id, ok := g.TicketID(ref); ok != ours || ours && id != "12" {
				t.Errorf("TicketID(%q) = %q, %v", ref, id, ok)
			}
		}
	}
	for _, project := range []string{"", "shop", "acme/shop/more", "acme/..", "acme/shop?x"} {
		if _, err := New(config.Service{URL: public[0], Project: project, TokenEnv: "TOKEN"}, nil); err == nil {
			t.Errorf("the project %q was accepted", project)
		}
	}
}
