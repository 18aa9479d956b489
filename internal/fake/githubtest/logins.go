package githubtest

import (
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/pem"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/golang-jwt/jwt/v4"

	"threadsmith/config"
	"threadsmith/tracker/trackertest"
)

const appID, installationID = 4711, 815

type account struct {
	id           int64
	login        string
	bot, deleted bool
	// role is write, maintain, triage or read.
	role string
}

func (a *account) restLogin() string {
	if a.bot {
		return a.login + "[bot]"
	}
	return a.login
}

func (a *account) pushes() bool { return a.bot || a.role == "write" || a.role == "maintain" }

type logins struct {
	people map[trackertest.Person]*account
	// key and tokenLife are set when Bridge is an app. minted holds its tokens.
	key       *rsa.PrivateKey
	tokenLife time.Duration
	minted    map[string]bool
}

func newLogins() logins {
	return logins{minted: map[string]bool{}, people: map[trackertest.Person]*account{
		trackertest.Bridge:   {id: 101, login: string(trackertest.Bridge), role: "write"},
		trackertest.Writer:   {id: 102, login: string(trackertest.Writer), role: "maintain"},
		trackertest.CI:       {id: 103, login: string(trackertest.CI), role: "write"},
		trackertest.Stranger: {id: 104, login: string(trackertest.Stranger), role: "triage"},
	}}
}

func tokenOf(who trackertest.Person) string { return "made-up-token-of-" + string(who) }

// UseActionsToken makes Bridge the bot that a workflow's token logs in as.
func (s *Server) UseActionsToken() {
	s.do(func() {
		s.logins.people[trackertest.Bridge] = &account{id: 41898282, login: "github-actions", bot: true}
	})
}

// UseApp makes Bridge a GitHub App, whose tokens are said to last for tokenLife. Only Bridge can then use Config.
func (s *Server) UseApp(tokenLife time.Duration) {
	key, err := rsa.GenerateKey(rand.Reader, 1024) // Quick to make, and it guards nothing.
	if err != nil {
		s.t.Fatal(err)
	}
	s.do(func() {
		s.logins.key = key
		s.logins.tokenLife = tokenLife
		s.logins.people[trackertest.Bridge] = &account{id: 105, login: string(trackertest.Bridge), bot: true}
	})
}

// ExpireTokens ends the tokens that the app has been given so far.
func (s *Server) ExpireTokens() { s.do(func() { clear(s.logins.minted) }) }

// Rename gives an account another login.
func (s *Server) Rename(who trackertest.Person, login string) {
	s.do(func() { s.logins.people[who].login = login })
}

// DeleteAccount leaves what an account wrote to a ghost.
func (s *Server) DeleteAccount(who trackertest.Person) {
	s.do(func() { s.logins.people[who].deleted = true })
}

func (s *Server) loginOf(who trackertest.Person, variable string) (service config.Service, secret string) {
	service = config.Service{Kind: "github", URL: s.URL, Project: Project, TokenEnv: variable}
	secret = tokenOf(who)
	s.do(func() {
		if who == trackertest.Bridge && s.logins.key != nil {
			service.TokenEnv = ""
			service.App = config.App{ID: appID, KeyEnv: variable}
			secret = string(pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(s.logins.key)}))
		}
	})
	return service, secret
}

func (l logins) holderOf(token string) *account {
	if l.minted[token] {
		return l.people[trackertest.Bridge]
	}
	for who, holder := range l.people {
		if token == tokenOf(who) && !holder.deleted && (who != trackertest.Bridge || l.key == nil) {
			return holder
		}
	}
	return nil
}

// authenticate wants the app's own signature for the app's own operations, and a token for all others.
func (l logins) authenticate(req *http.Request) *account {
	_, token, _ := strings.Cut(req.Header.Get("Authorization"), " ")
	if !strings.HasSuffix(req.Pattern, "/installation") && !strings.HasSuffix(req.Pattern, "/access_tokens") {
		return l.holderOf(token)
	}
	if l.key == nil {
		return nil
	}
	var claims jwt.RegisteredClaims
	publicKey := func(*jwt.Token) (any, error) { return &l.key.PublicKey, nil }
	_, err := jwt.ParseWithClaims(token, &claims, publicKey, jwt.WithValidMethods([]string{"RS256"}))
	if err != nil || claims.Issuer != strconv.Itoa(appID) {
		return nil
	}
	return l.people[trackertest.Bridge]
}

func (s *Server) mayUseGit(_, secret string) (may bool) {
	s.do(func() {
		holder := s.logins.holderOf(secret)
		may = holder != nil && holder.pushes()
	})
	return may
}

func (s *Server) getInstallation(call) reply {
	installation := s.links(s.URL, "access_tokens", "html", "repositories").with(object{
		"id": installationID, "app_id": appID, "app_slug": trackertest.Bridge, "target_id": 1, "target_type": "Organization",
		"single_file_name": nil, "repository_selection": "selected", "events": []string{}, "account": nil,
		"permissions": object{}, "created_at": s.now(), "updated_at": s.now(), "suspended_by": nil, "suspended_at": nil,
	})
	return ok(installation)
}

func (s *Server) mintToken(c call) reply {
	if c.number("installation_id") != installationID {
		return notFound()
	}
	if slices.ContainsFunc(input[struct{ Repositories []string }](c).Repositories, func(name string) bool { return name != s.repoName() }) {
		return invalid("There is at least one repository that does not exist or is not accessible to the parent installation.")
	}
	token := "made-up-token-" + rand.Text()
	s.logins.minted[token] = true
	return created(object{"token": token, "expires_at": time.Now().Add(s.logins.tokenLife).UTC().Truncate(time.Second)})
}

func (s *Server) getUser(c call) reply {
	for _, person := range s.logins.people {
		if person.id == c.number("account_id") && !person.deleted {
			return ok(s.userJSON(person).with(
				object{
					"user_view_type": "public", "name": nil, "company": nil, "blog": nil, "location": nil, "email": nil,
					"hireable": nil, "bio": nil,
					"public_repos": 0, "public_gists": 0, "followers": 0, "following": 0, "created_at": s.now(), "updated_at": s.now(),
				},
			))
		}
	}
	return notFound()
}

func (s *Server) getPermission(c call) reply {
	login := c.PathValue("username")
	for _, person := range s.logins.people {
		if strings.EqualFold(person.login, login) && !person.bot && !person.deleted {
			permission := "read"
			if person.pushes() {
				permission = "write"
			}
			role := object{"role_name": person.role}
			return ok(object{"permission": permission, "user": s.userJSON(person).with(role)}.with(role))
		}
	}
	return refusal(http.StatusNotFound, login+" is not a user")
}
