package gitlabtest

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"
)

// object is JSON. The fake spells out GitLab's field names itself, and shares no type with the adapter.
type object map[string]any

// call is one request that has logged in.
type call struct {
	*http.Request
	header http.Header
	who    user
	params params
	// item is the issue or merge request that the path names.
	item *item
}

type params struct {
	Title, Description, Body, Name, Color string
	Internal, Resolved, Confidential      bool
	Labels                                string
	AddLabels                             string `json:"add_labels"`
	RemoveLabels                          string `json:"remove_labels"`
	StateEvent                            string `json:"state_event"`
	SourceBranch                          string `json:"source_branch"`
	TargetBranch                          string `json:"target_branch"`
	ReviewerIDs                           []int  `json:"reviewer_ids"`
	Position                              *position

	Query     string
	Variables map[string]any
}

// handler returns a status, and a body that is JSON unless it is a []byte.
type handler func(c call) (int, any)

func refuse(status int, message string) (int, any) { return status, object{"message": message} }

func (p *Project) api() http.Handler {
	const project, issue, pull = "/api/v4/projects/{project}", "/issues/{issue}", "/merge_requests/{pull}"
	mux := http.NewServeMux()
	for pattern, handle := range map[string]handler{
		"POST /api/graphql": p.graphQL(),
		"GET /api/v4/user":  func(c call) (int, any) { return http.StatusOK, c.who.rest() },

		"GET " + project:                       p.getProject,
		"GET " + project + "/members/all":      p.listMembers,
		"GET " + project + "/labels":           p.listLabels,
		"DELETE " + project + "/labels/{name}": p.deleteLabel,
		"POST " + project + "/labels":          p.createLabel,
		"GET " + project + "/issues":           p.listIssues,
		"POST " + project + "/issues":          p.createIssue,
		"GET " + project + issue:               p.getItem,
		"PUT " + project + issue:               p.updateItem,
		"GET " + project + issue + "/notes":    p.listNotes,
		"POST " + project + issue + "/notes":   p.createNote,

		"GET " + project + "/merge_requests":                         p.listPulls,
		"POST " + project + "/merge_requests":                        p.createPull,
		"GET " + project + pull:                                      p.getItem,
		"PUT " + project + pull:                                      p.updateItem,
		"GET " + project + pull + "/versions":                        p.listVersions,
		"POST " + project + pull + "/notes":                          p.createNote,
		"POST " + project + pull + "/discussions":                    p.createDiscussion,
		"POST " + project + pull + "/discussions/{discussion}/notes": p.createNote,

		"PUT " + project + issue + "/notes/{note}":              p.updateNote,
		"POST " + project + issue + "/notes/{note}/award_emoji": p.award,
		"POST " + project + pull + "/notes/{note}/award_emoji":  p.award,
		"PUT " + project + pull + "/discussions/{discussion}":   p.resolveDiscussion,

		"POST " + project + "/uploads":                p.createUpload,
		"GET " + project + "/uploads/{secret}/{name}": p.getUpload,
		"GET " + project + issue + "/links":           p.listLinks,
		"GET " + project + issue + "/closed_by":       p.listClosingPulls,

		"GET " + project + "/pipelines/{pipeline}/jobs":                  p.listJobs,
		"GET " + project + "/pipelines/{pipeline}/bridges":               p.listJobs,
		"POST " + project + "/jobs/{job}/retry":                          p.retryJob,
		"GET " + project + "/repository/branches/{branch}":               p.getBranch,
		"GET " + project + "/repository/commits/{commit}":                p.getCommit,
		"GET " + project + "/repository/commits/{commit}/statuses":       p.listStatuses,
		"GET " + project + "/repository/commits/{commit}/merge_requests": p.listPulls,
		"GET " + project + "/jobs/{job}/trace":                           p.getTrace,
	} {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, req *http.Request) {
			status, body := p.serve(call{Request: req, header: w.Header()}, handle)
			raw, isRaw := body.([]byte)
			if !isRaw {
				w.Header().Set("Content-Type", "application/json")
				raw, _ = json.Marshal(body) // It holds nothing that JSON refuses.
			}
			w.WriteHeader(status)
			_, _ = w.Write(raw)
		})
	}
	return mux
}

func (p *Project) serve(c call, handle handler) (int, any) {
	var known bool
	c.who, known = holderOf(cmp.Or(c.Header.Get("Private-Token"), strings.TrimPrefix(c.Header.Get("Authorization"), "Bearer ")))
	if !known {
		return refuse(http.StatusUnauthorized, "401 Unauthorized")
	}
	switch name := c.PathValue("project"); {
	case name == "" || strings.EqualFold(name, p.path()) || name == strconv.Itoa(projectID):
	case !strings.EqualFold(name, Path):
		return refuse(http.StatusNotFound, "404 Project Not Found")
	case c.Method != http.MethodGet:
		return refuse(http.StatusMethodNotAllowed, "Non GET methods are not allowed for moved projects")
	default:
		c.header.Set("Location", p.URL+strings.Replace(c.URL.RequestURI(), url.PathEscape(name), strconv.Itoa(projectID), 1))
		return refuse(http.StatusMovedPermanently, "This resource has been moved permanently")
	}
	if !strings.HasPrefix(c.Header.Get("Content-Type"), "multipart/") {
		if err := json.NewDecoder(c.Body).Decode(&c.params); err != nil && err != io.EOF {
			return refuse(http.StatusBadRequest, err.Error())
		}
	}
	defer p.lock()()
	if p.quirks.ReadOnlyTokens && c.Method != http.MethodGet && c.params.Query == "" {
		const description = "The request requires higher privileges than provided by the access token."
		return http.StatusForbidden, object{"error": "insufficient_scope", "error_description": description, "scope": "api"}
	}
	c.item = cmp.Or(find(p.issues, c.PathValue("issue")), find(p.pulls, c.PathValue("pull")))
	if c.item == nil && c.PathValue("issue")+c.PathValue("pull") != "" {
		return refuse(http.StatusNotFound, "404 Not found")
	}
	return handle(c)
}

// paged serves one page of a list. What show turns to nil is dropped after paging, which leaves pages short.
func paged[T any](p *Project, c call, list []T, show func(T) object) (int, any) {
	const mostCounted = 10_000
	query := c.URL.Query()
	page, _ := strconv.Atoi(query.Get("page"))
	size, _ := strconv.Atoi(query.Get("per_page"))
	page = max(page, 1)
	size = min(cmp.Or(size, 20), 100)
	c.header.Set("X-Page", strconv.Itoa(page))
	c.header.Set("X-Per-Page", strconv.Itoa(size))
	c.header.Set("X-Next-Page", "")
	if len(list) <= mostCounted {
		c.header.Set("X-Total", strconv.Itoa(len(list)))
		c.header.Set("X-Total-Pages", strconv.Itoa(max(1, (len(list)+size-1)/size)))
	}
	if page*size < len(list) {
		query.Set("page", strconv.Itoa(page+1))
		c.header.Set("X-Next-Page", query.Get("page"))
		c.header.Set("Link", fmt.Sprintf(`<%s%s?%s>; rel="next"`, p.URL, c.URL.EscapedPath(), query.Encode()))
	}
	shown := []object{}
	for _, entry := range list[min((page-1)*size, len(list)):min(page*size, len(list))] {
		if visible := show(entry); visible != nil {
			shown = append(shown, visible)
		}
	}
	return http.StatusOK, shown
}

func matching[T any](list []T, keep func(T) bool) (kept []T) {
	for _, entry := range list {
		if keep(entry) {
			kept = append(kept, entry)
		}
	}
	return kept
}

// newestFirst is GitLab's default order.
func newestFirst(items []*item, keep func(*item) bool) (kept []*item) {
	for i := len(items) - 1; i >= 0; i-- {
		if !items[i].deleted && keep(items[i]) {
			kept = append(kept, items[i])
		}
	}
	return kept
}
