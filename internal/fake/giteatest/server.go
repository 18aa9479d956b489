// Package giteatest gives tests fresh projects on a real Gitea server, which
// starts when it is first needed and ends with the test process.
//
// server.go runs that server. A Project comes from New (project.go), NewLean
// (lean.go) or Seeded (seed.go). desk.go and forge.go are what people do to its
// tickets and pull requests, through the API or, in browser.go, through its pages.
package giteatest

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	sdk "code.gitea.io/sdk/gitea"
	"github.com/cenkalti/backoff/v5"

	"threadsmith/internal/testneed"
	"threadsmith/tracker/trackertest"
)

// Admin runs the server, and owns the organisation that holds every project.
const Admin trackertest.Person = "keeper"

// Organisation holds every project.
const Organisation = "acme"

// Password logs any of the accounts in to the server's pages.
const Password = "only-for-tests"

const settings = `I_AM_BEING_UNSAFE_RUNNING_AS_ROOT = true
WORK_PATH = %[1]s
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = %[2]d
ROOT_URL = http://127.0.0.1:%[2]d/
DISABLE_SSH = true
OFFLINE_MODE = true
LFS_START_SERVER = true
[database]
DB_TYPE = sqlite3
SQLITE_JOURNAL_MODE = WAL
SQLITE_TIMEOUT = 60000
[security]
INSTALL_LOCK = true
PASSWORD_HASH_ALGO = pbkdf2$1$16
[repository]
; Without Actions, which would look through the repository at every comment.
DEFAULT_REPO_UNITS = repo.code,repo.issues,repo.pulls
[log]
LEVEL = Warn
[indexer]
ISSUE_INDEXER_TYPE = db
[queue]
TYPE = channel
LENGTH = 100000
[picture]
DISABLE_GRAVATAR = true
ENABLE_FEDERATED_AVATAR = false
[cron.update_checker]
ENABLED = false
[webhook]
ALLOWED_HOST_LIST = loopback
`

// watchdog waits for its input to close, which it does however the test process ends.
const watchdog = `"$0" -c "$1/app.ini" web >"$1/log" 2>&1 &
trap '' INT TERM HUP
read -r _
kill -9 $!
wait
rm -rf "$1"`

type server struct {
	dir, url string
	accounts map[trackertest.Person]account
	projects atomic.Int64
	// watchdogInput is kept here so that the garbage collector does not close it.
	watchdogInput *os.File
}

type account struct {
	id    int64
	token string
	// browser is logged in to the server's pages.
	browser func() (*http.Client, error)
}

var shared = sync.OnceValues(start)

func sharedServer(t testing.TB) *server {
	t.Helper()
	testneed.Program(t, "gitea")
	s, err := shared()
	if err != nil {
		t.Fatalf("starting Gitea: %v", err)
	}
	return s
}

func start() (*server, error) {
	dir, err := os.MkdirTemp("", "giteatest")
	if err != nil {
		return nil, err
	}
	s := &server{dir: dir, accounts: map[trackertest.Person]account{}}
	if err := s.launch(); err != nil {
		return nil, errors.Join(err, os.RemoveAll(dir))
	}
	if err := s.populate(); err != nil {
		log, _ := os.ReadFile(filepath.Join(dir, "log"))
		return nil, fmt.Errorf("%w\n%s", err, log)
	}
	return s, nil
}

func (s *server) command(program string, args ...string) *exec.Cmd {
	cmd := exec.Command(program, args...)
	cmd.Env = []string{"HOME=" + s.dir, "PATH=" + os.Getenv("PATH"), "USER=git", "GOGC=400"}
	return cmd
}

func (s *server) run(args ...string) error {
	out, err := s.command("gitea", append([]string{"-c", filepath.Join(s.dir, "app.ini")}, args...)...).CombinedOutput()
	if err != nil {
		return fmt.Errorf("gitea %s: %w\n%s", args[0], err, out)
	}
	return nil
}

func (s *server) launch() error {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	s.url = "http://" + listener.Addr().String()
	err = os.WriteFile(filepath.Join(s.dir, "app.ini"), fmt.Appendf(nil, settings, s.dir, listener.Addr().(*net.TCPAddr).Port), 0o600)
	if err := errors.Join(err, listener.Close()); err != nil {
		return err
	}
	input, writeEnd, err := os.Pipe()
	if err != nil {
		return err
	}
	cmd := s.command("sh", "-c", watchdog, "gitea", s.dir)
	cmd.Stdin = input
	s.watchdogInput = writeEnd
	return errors.Join(cmd.Start(), input.Close())
}

func (s *server) populate() error {
	admin := s.client(sdk.SetBasicAuth(string(Admin), Password))
	answers := func() error {
		_, _, err := s.client().ServerVersion()
		return err
	}
	if err := eventually(answers); err != nil {
		return err
	}
	login := []string{"--username", string(Admin), "--password", Password, "--email", "keeper@example.com"}
	if err := s.run(append([]string{"admin", "user", "create", "--admin"}, login...)...); err != nil {
		return err
	}
	for _, who := range []trackertest.Person{Admin, trackertest.Bridge, trackertest.Writer, trackertest.CI, trackertest.Stranger} {
		if who != Admin {
			user := sdk.CreateUserOption{
				Username:           string(who),
				Email:              string(who) + "@example.com",
				Password:           Password,
				MustChangePassword: new(false),
			}
			if _, _, err := admin.AdminCreateUser(user); err != nil {
				return err
			}
		}
		if err := s.logIn(who); err != nil {
			return err
		}
	}
	_, _, err := admin.CreateOrg(sdk.CreateOrgOption{Name: Organisation})
	return err
}

// scopes are those that the manual asks for.
func scopes(who trackertest.Person) []sdk.AccessTokenScope {
	if who != trackertest.Bridge {
		return []sdk.AccessTokenScope{"all"}
	}
	return []sdk.AccessTokenScope{"write:issue", "write:repository", "read:user", "read:organization"}
}

func (s *server) logIn(who trackertest.Person) error {
	client := s.client(sdk.SetBasicAuth(string(who), Password))
	user, _, err := client.GetMyUserInfo()
	if err != nil {
		return err
	}
	token, _, err := client.CreateAccessToken(sdk.CreateAccessTokenOption{Name: "tests", Scopes: scopes(who)})
	if err != nil {
		return err
	}
	s.accounts[who] = account{user.ID, token.Token, sync.OnceValues(func() (*http.Client, error) { return s.browse(who) })}
	// Adapters read tokens from the environment, and parallel tests cannot call t.Setenv.
	return os.Setenv(tokenVariable(who), token.Token)
}

func tokenVariable(who trackertest.Person) string {
	return "GITEATEST_TOKEN_" + strings.ToUpper(strings.ReplaceAll(string(who), "-", "_"))
}

func (s *server) client(options ...sdk.ClientOption) *sdk.Client {
	// With no version to ask for, none of these options can fail.
	client, _ := sdk.NewClient(s.url, append(options, sdk.SetGiteaVersion(""))...)
	return client
}

// eventually waits for what Gitea does in the background.
func eventually(try func() error) error {
	_, err := backoff.Retry(context.Background(), func() (struct{}, error) { return struct{}{}, try() },
		backoff.WithBackOff(backoff.NewConstantBackOff(50*time.Millisecond)), backoff.WithMaxElapsedTime(2*time.Minute))
	return err
}
