package githubtest

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"strconv"
	"strings"
	"time"
)

const hourlyQuota = 5000

// object is JSON on its way out.
type object map[string]any

func (o object) with(more object) object {
	maps.Copy(o, more)
	return o
}

// call is a request that has logged in.
type call struct {
	*http.Request
	by   *account
	body []byte
}

func (c call) number(parameter string) int64 {
	number, _ := strconv.ParseInt(c.PathValue(parameter), 10, 64)
	return number
}

// input leaves at zero what it cannot read. The schema check reports it.
func input[T any](c call) (value T) {
	_ = json.Unmarshal(c.body, &value)
	return value
}

type reply struct {
	status int
	body   any
	header http.Header
}

func ok(body any) reply      { return reply{status: http.StatusOK, body: body} }
func created(body any) reply { return reply{status: http.StatusCreated, body: body} }
func notFound() reply        { return refusal(http.StatusNotFound, "Not Found") }

func refusal(status int, message string) reply {
	return reply{status: status, body: object{"message": message, "documentation_url": "https://docs.github.com/rest"}}
}

func invalid(message string) reply {
	r := refusal(http.StatusUnprocessableEntity, "Validation Failed")
	r.body.(object)["errors"] = []object{{"code": "custom", "message": message}}
	return r
}

type operation func(*Server, call) reply

// operations names each by its path in GitHub's OpenAPI description.
func operations() map[string]operation {
	const repo = " /repos/{owner}/{repo}"
	return map[string]operation{
		"GET /user/{account_id}": (*Server).getUser,

		"POST /app/installations/{installation_id}/access_tokens": (*Server).mintToken,

		"GET" + repo:                   func(s *Server, _ call) reply { return ok(s.repoJSON()) },
		"GET" + repo + "/installation": (*Server).getInstallation,
		"GET" + repo + "/collaborators/{username}/permission": (*Server).getPermission,

		"GET" + repo + "/issues":                                 (*Server).listIssues,
		"POST" + repo + "/issues":                                (*Server).createIssue,
		"GET" + repo + "/issues/comments":                        (*Server).listAllComments,
		"GET" + repo + "/issues/{issue_number}":                  onIssue((*Server).getIssue),
		"PATCH" + repo + "/issues/{issue_number}":                onIssue((*Server).editIssue),
		"GET" + repo + "/issues/{issue_number}/comments":         onIssue((*Server).listComments),
		"POST" + repo + "/issues/{issue_number}/comments":        onIssue((*Server).createComment),
		"POST" + repo + "/issues/{issue_number}/labels":          onIssue((*Server).addLabels),
		"DELETE" + repo + "/issues/{issue_number}/labels/{name}": onIssue((*Server).removeLabel),
		"GET" + repo + "/labels/{name}":                          (*Server).getLabel,
		"DELETE" + repo + "/labels/{name}":                       (*Server).deleteLabel,
		"POST" + repo + "/labels":                                (*Server).createLabel,

		"GET" + repo + "/issues/{issue_number}/parent":                  onIssue((*Server).getParent),
		"GET" + repo + "/issues/{issue_number}/dependencies/blocked_by": onIssue((*Server).listBlockers),
		"POST" + repo + "/pulls/{pull_number}/requested_reviewers":      onPull((*Server).requestReviewers),

		"GET" + repo + "/issues/comments/{comment_id}":            (*Server).getComment,
		"PATCH" + repo + "/issues/comments/{comment_id}":          (*Server).editComment,
		"POST" + repo + "/issues/comments/{comment_id}/reactions": (*Server).reactToComment,
		"POST" + repo + "/pulls/comments/{comment_id}/reactions":  (*Server).reactToRemark,
		"GET" + repo + "/pulls/{pull_number}/reviews/{review_id}": onPull((*Server).getReview),

		"GET" + repo + "/pulls":                        (*Server).listPulls,
		"POST" + repo + "/pulls":                       (*Server).createPull,
		"GET" + repo + "/pulls/{pull_number}":          onPull((*Server).getPull),
		"PATCH" + repo + "/pulls/{pull_number}":        onPull((*Server).editPull),
		"GET" + repo + "/pulls/{pull_number}/files":    onPull((*Server).listFiles),
		"POST" + repo + "/pulls/{pull_number}/reviews": onPull((*Server).createReview),

		"GET" + repo + "/commits/{ref}/status":       (*Server).getStatus,
		"GET" + repo + "/commits/{ref}/check-runs":   (*Server).listCheckRuns,
		"GET" + repo + "/actions/runs":               (*Server).listWorkflowRuns,
		"GET" + repo + "/actions/runs/{run_id}/jobs": (*Server).listJobs,
		"GET" + repo + "/actions/jobs/{job_id}/logs": (*Server).getLog,

		"GET" + repo + "/actions/runs/{run_id}":                    onRun((*Server).getRun),
		"POST" + repo + "/actions/runs/{run_id}/rerun":             onRun((*Server).rerun),
		"POST" + repo + "/actions/runs/{run_id}/rerun-failed-jobs": onRun((*Server).rerun),
	}
}

// rightFor names the right that an operation needs in a private repository, if it is one that a token can lack.
func rightFor(pattern string) string {
	level := "=write"
	if strings.HasPrefix(pattern, "GET ") {
		level = "=read"
	}
	for part, right := range map[string]string{
		"/actions/": "actions", "/check-runs": "checks", "/status": "statuses", "/pulls": "pull_requests", "/issues": "issues",
		"/labels": "issues",
	} {
		if strings.Contains(pattern, part) {
			return right + level
		}
	}
	return ""
}

// rest serves one operation, and checks both directions against the schema.
func (s *Server) rest(pattern string, handle operation) func(call) reply {
	return func(c call) reply {
		r := notFound()
		if needs := rightFor(pattern); needs != "" && needs == s.quirks.Lacks {
			r = refusal(http.StatusForbidden, "Resource not accessible by integration")
			r.header = http.Header{"X-Accepted-Github-Permissions": {needs}}
		} else if c.PathValue("repo") == "" || strings.EqualFold(c.PathValue("owner")+"/"+c.PathValue("repo"), Project) {
			r = handle(s, c)
		}
		if s.schemas != nil {
			if err := s.schemas.checkREST(pattern, c, r); err != nil {
				s.t.Errorf("%s %s breaks GitHub's OpenAPI description: %.1500v", c.Method, c.URL, err)
			}
		}
		return r
	}
}

// api does what is common to REST and GraphQL: logins, quota, ETags and the clock.
func (s *Server) api(resource string, handle func(call) reply) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		body, err := io.ReadAll(req.Body)
		if err != nil {
			return // The client has gone.
		}
		var r reply
		var text []byte
		s.do(func() {
			r = s.serveWithinQuota(resource, call{req, s.logins.authenticate(req), body}, handle)
			text, err = json.Marshal(r.body)
			if err != nil {
				s.t.Error(err)
			}
			maps.Copy(w.Header(), r.header)
			if req.Method == http.MethodGet && r.status == http.StatusOK {
				// As on GitHub, it covers the login and the body, and not Link.
				etag := fmt.Sprintf(`W/"%x"`, sha256.Sum256(append([]byte(req.Header.Get("Authorization")), text...)))
				w.Header().Set("ETag", etag)
				if req.Header.Get("If-None-Match") == etag {
					r.status = http.StatusNotModified
					text = nil
					w.Header().Del("Link")
				}
			}
			s.charge(w.Header(), resource, r.status)
			s.requests = append(s.requests, Request{req.Method, req.URL.RequestURI(), r.status})
		})
		w.Header().Set("Content-Type", "application/json; charset=utf-8")
		w.WriteHeader(r.status)
		_, _ = w.Write(text)
	})
}

func (s *Server) serveWithinQuota(resource string, c call, handle func(call) reply) reply {
	if !s.now().Before(s.reset) {
		s.setQuota(hourlyQuota)
	}
	const exceeded = "API rate limit exceeded"
	switch {
	case c.by == nil:
		return refusal(http.StatusUnauthorized, "Bad credentials")
	case s.left[resource] > 0:
		return handle(c)
	case resource == "graphql":
		return ok(object{"errors": []problem{{"RATE_LIMITED", exceeded}}})
	}
	return refusal(http.StatusForbidden, exceeded)
}

func (s *Server) charge(header http.Header, resource string, status int) {
	if status != http.StatusNotModified && status != http.StatusUnauthorized {
		s.left[resource] = max(0, s.left[resource]-1)
	}
	header.Set("Date", s.now().Format(http.TimeFormat))
	header.Set("X-RateLimit-Limit", strconv.Itoa(hourlyQuota))
	header.Set("X-RateLimit-Remaining", strconv.Itoa(s.left[resource]))
	header.Set("X-RateLimit-Reset", strconv.FormatInt(s.reset.Unix(), 10))
	header.Set("X-RateLimit-Resource", resource)
}

// SetQuota leaves that many requests, of 5,000, to REST and to GraphQL for the next hour.
func (s *Server) SetQuota(left int) { s.do(func() { s.setQuota(left) }) }

func (s *Server) setQuota(left int) {
	s.left = map[string]int{"core": left, "graphql": left}
	s.reset = s.now().Add(time.Hour)
}
