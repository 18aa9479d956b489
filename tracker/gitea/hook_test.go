package gitea_test

import (
	"errors"
	"net/http/httptest"
	"slices"
	"testing"

	sdk "code.gitea.io/sdk/gitea"

	"threadsmith/internal/fake/giteatest"
	"threadsmith/tracker"
	"threadsmith/tracker/gitea"
	"threadsmith/tracker/trackertest"
)

func TestHookSentAsAForm(t *testing.T) {
	t.Parallel()
	p := giteatest.New(t)
	var inbox trackertest.Inbox
	receiver := httptest.NewServer(&inbox)
	defer receiver.Close()
	got(p.Client(giteatest.Admin).CreateRepoHook(org, p.Repo, sdk.CreateHookOption{
		Type:   sdk.HookTypeGitea,
		Active: true,
		Events: []string{"issues"},
		Config: map[string]string{"url": receiver.URL, "content_type": "form", "secret": "secret"},
	}))
	id := p.Open(trackertest.Writer, tracker.Draft{Title: "Cart & 100%"})
	var deliveries []trackertest.Delivery
	trackertest.Eventually(t, "a delivery", func() bool { deliveries = inbox.Take(); return len(deliveries) > 0 })
	d := deliveries[0]
	adapter := p.Adapter(trackertest.Bridge)

	if touched, err := adapter.Hook(d.Header, d.Body, "secret"); err != nil || !slices.Equal(touched.Tickets, []string{id}) {
		t.Errorf("got %+v, %v", touched, err)
	}
	if _, err := adapter.Hook(d.Header, append(d.Body, '+'), "secret"); !errors.Is(err, tracker.ErrSignature) {
		t.Errorf("a changed body gave %v", err)
	}
	service := p.ConfigAs(trackertest.Bridge)
	service.Project = "acme/other"
	other, err := gitea.New(service)
	must(t, err)
	if touched, err := other.Hook(d.Header, d.Body, "secret"); err != nil || len(touched.Tickets) > 0 {
		t.Errorf("another project's delivery gave %+v, %v", touched, err)
	}
}
