package gitea

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"time"

	sdk "code.gitea.io/sdk/gitea"

	"threadsmith/tracker/internal/httpapi"
)

// api makes a client per call, since the SDK keeps the context in the client.
func (g *Gitea) api(ctx context.Context) *sdk.Client {
	// With no version to ask for, none of these options can fail.
	client, _ := sdk.NewClient(g.url, sdk.SetHTTPClient(g.http), sdk.SetContext(ctx), sdk.SetGiteaVersion(""))
	return client
}

// call makes a request, below the repository, that the SDK cannot make. Its results are as the SDK's.
func call[T any](ctx context.Context, g *Gitea, method, path string, body []byte) (T, *sdk.Response, error) {
	address := g.url + "/api/v1/repos/" + url.PathEscape(g.repo.Owner()) + "/" + url.PathEscape(g.repo.Base()) + path
	return callAt[T](ctx, g, method, address, body)
}

func callAt[T any](ctx context.Context, g *Gitea, method, address string, body []byte) (value T, _ *sdk.Response, _ error) {
	req, err := http.NewRequestWithContext(ctx, method, address, bytes.NewReader(body))
	if err != nil {
		return value, nil, err
	}
	req.Header.Set("Content-Type", "application/json")
	resp, err := g.http.Do(req)
	if err != nil {
		return value, nil, err
	}
	defer resp.Body.Close()
	reply, err := io.ReadAll(resp.Body)
	switch {
	case err != nil, resp.StatusCode == http.StatusNoContent:
	case resp.StatusCode >= http.StatusMultipleChoices:
		err = errors.New(string(reply))
	default:
		err = json.Unmarshal(reply, &value)
	}
	return value, &sdk.Response{Response: resp}, err
}

// checked turns the results of an SDK call into a value and an error that names the request.
func checked[T any](value T, resp *sdk.Response, err error) (T, error) {
	return value, explain(resp, err)
}

func explain(resp *sdk.Response, err error) error {
	if resp == nil {
		return err
	}
	return httpapi.Explain(resp.Response, err)
}

const pageSize = 50

// allPages reads a list to its end, and returns each item once by its key. A server may cap pages below pageSize, so the total decides.
func allPages[T any](key func(T) int64, list func(sdk.ListOptions) ([]T, *sdk.Response, error)) ([]T, error) {
	var items []T
	seen := map[int64]bool{}
	var size, lastTotal int
	page := 1
	for {
		more, resp, err := list(sdk.ListOptions{Page: page, PageSize: pageSize})
		if err != nil {
			return nil, explain(resp, err)
		}
		for _, item := range more {
			if !seen[key(item)] {
				seen[key(item)] = true
				items = append(items, item)
			}
		}
		total, err := totalOf(resp)
		if err != nil {
			return nil, err
		}
		size = max(size, len(more))
		switch lost := lastTotal - total; {
		case lost > 0:
			// Rows have moved up onto pages that were already read, so those are read again.
			pagesBack := (lost + size - 1) / size
			page = max(1, page-pagesBack)
		case page*size >= total || size == 0:
			return items, nil
		default:
			page++
		}
		lastTotal = total
	}
}

// unpaged asks for a whole list in one reply, which Gitea's comment lists allow.
var unpaged = sdk.ListOptions{Page: -1}

// readUnpaged reads a list in one reply, and checks it against the total. It tries again when
// the list is short, as it also is when it grows between Gitea's listing and its counting.
func readUnpaged[T any](list func() ([]T, *sdk.Response, error)) ([]T, error) {
	for tries := 1; ; tries++ {
		items, resp, err := list()
		if err != nil {
			return nil, explain(resp, err)
		}
		total, err := totalOf(resp)
		switch {
		case err != nil:
			return nil, err
		case total <= len(items):
			return items, nil
		case tries == 5:
			return nil, fmt.Errorf("%s gave %d of %d entries", resp.Request.URL.Path, len(items), total)
		}
	}
}

func totalOf(resp *sdk.Response) (int, error) {
	total, err := strconv.Atoi(resp.Header.Get("X-Total-Count"))
	if err != nil {
		return 0, fmt.Errorf("the reply to %s has no X-Total-Count header, so it may be incomplete", resp.Request.URL.Path)
	}
	return total, nil
}

// issues lists tickets or pull requests, and gives the server's time at the first page.
func (g *Gitea) issues(ctx context.Context, query sdk.ListIssueOption) (issues []*sdk.Issue, at time.Time, err error) {
	index := func(issue *sdk.Issue) int64 { return issue.Index }
	issues, err = allPages(index, func(page sdk.ListOptions) ([]*sdk.Issue, *sdk.Response, error) {
		query.ListOptions = page
		issues, resp, err := g.api(ctx).ListRepoIssues(g.repo.Owner(), g.repo.Base(), query)
		if err == nil && at.IsZero() {
			at, err = httpapi.ServerTime(resp.Response)
		}
		return issues, resp, err
	})
	return issues, at, err
}

// checkRepo reads the repository, notes when it was migrated, and returns the server's time. Its error explains a wrong project.
func (g *Gitea) checkRepo(ctx context.Context) (time.Time, error) {
	repo, resp, err := g.api(ctx).GetRepo(g.repo.Owner(), g.repo.Base())
	err = explain(resp, err)
	if httpapi.HasStatus(err, http.StatusNotFound) {
		return time.Time{}, fmt.Errorf("%s does not exist, or is hidden from this token: %w", g.page(), err)
	} else if err != nil {
		return time.Time{}, err
	}
	g.migratedAt.Store(migrationTime(repo))
	return httpapi.ServerTime(resp.Response)
}
