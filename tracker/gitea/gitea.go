// Package gitea is the Tracker and Host for Gitea.
package gitea

import (
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"threadsmith/config"
	"threadsmith/tracker"
	"threadsmith/tracker/internal/httpapi"
)

// Gitea is one repository on one server.
type Gitea struct {
	url, owner, name string
	token            string
	http             *http.Client
	labelling        sync.Mutex
	branches         branchIndex
	// arrived is nil until the repository has been read.
	arrived atomic.Pointer[time.Time]
}

var (
	_ tracker.Tracker = (*Gitea)(nil)
	_ tracker.Host    = (*Gitea)(nil)
	_ tracker.Reviews = (*Gitea)(nil)
	_ tracker.Hooked  = (*Gitea)(nil)
)

// New makes no request.
func New(service config.Service) (*Gitea, error) {
	owner, name, _ := strings.Cut(service.Project, "/")
	if owner == "" || name == "" || strings.Contains(name, "/") {
		return nil, fmt.Errorf("project %q is not of the form owner/repository", service.Project)
	}
	token, err := service.Token()
	if err != nil {
		return nil, err
	}
	client, err := httpapi.NewClient(httpapi.Options{URL: service.URL, CAFile: service.CAFile, Authorize: httpapi.Header("Authorization", "token "+token)})
	if err != nil {
		return nil, err
	}
	client.Transport = asciiJSON{client.Transport}
	return &Gitea{url: strings.TrimRight(service.URL, "/"), owner: owner, name: name, token: token, http: client}, nil
}

func (g *Gitea) page() string { return g.url + "/" + g.owner + "/" + g.name }

func idOf(number int64) string { return strconv.FormatInt(number, 10) }

// numberOf gives 0, which Gitea never finds, for anything but a number.
func numberOf(id string) int64 {
	number, _ := strconv.ParseInt(id, 10, 64)
	return number
}
