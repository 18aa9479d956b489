package config

import (
	"slices"
	"testing"
)

func TestAListUnderDefaultsRelatesProjectsToEachOther(t *testing.T) {
	inShop(t)
	cfg := mustLoad(t, `defaults: {related: [API, shop, api]}
projects:
  - {name: shop, tracker: {kind: local, path: shop}}
  - {name: api, tracker: {kind: local, path: api}}
`)
	shop, api := cfg.Projects[0].Related, cfg.Projects[1].Related
	if !slices.Equal(shop, []string{"api"}) || !slices.Equal(api, []string{"shop"}) {
		t.Errorf("shop is related to %q, and api to %q", shop, api)
	}
}
