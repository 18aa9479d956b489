package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"time"

	"github.com/cenkalti/backoff/v5"
	"github.com/golang-jwt/jwt/v4"

	"threadsmith/internal/model"
	"threadsmith/internal/secrets"
)

// renewAhead is how long a token must still last to be sent.
const renewAhead = 2 * time.Minute

// loginFile is where an agent keeps a subscription's tokens.
type loginFile struct {
	// dir is under HOME, unless the operator's dirVariable says otherwise.
	dir, dirVariable, name string
	// only is the one entry that is used, in a file that also holds other services' tokens.
	only string
	// token and expiry are paths in the file. The expiry is in milliseconds. Without one, the token is a JWT and tells its own.
	token, expiry []string
	// hosts are what the program must reach to refresh the token.
	hosts []string
	// baseVariable points the program at another address for its model.
	baseVariable string
}

// folder is the operator's own.
func (f loginFile) folder() string {
	home, _ := os.UserHomeDir()
	// With no home this is a path that does not exist, and never one under the current folder.
	return cmp.Or(os.Getenv(f.dirVariable), filepath.Join(cmp.Or(home, "/nonexistent"), f.dir))
}

func (f loginFile) path() string {
	path := filepath.Join(f.folder(), f.name)
	resolved, _ := filepath.EvalSymlinks(path) // A missing file is found out when it is read.
	return cmp.Or(resolved, path)
}

// inHome is the file's place in an agent's home.
func (f loginFile) inHome() string { return filepath.Join(f.dir, f.name) }

// read returns nothing if there is no file. It makes the file's tokens known.
func (f loginFile) read(known *secrets.Set) (object, error) {
	once := func() (object, error) {
		data, err := os.ReadFile(f.path())
		switch {
		case errors.Is(err, fs.ErrNotExist):
			return nil, nil
		case err == nil && object(data).fields() == nil:
			return nil, fmt.Errorf("%s is not a JSON object", f.path())
		}
		return data, err
	}
	// The operator's own agent may be in the middle of writing it.
	content, err := backoff.Retry(context.Background(), once,
		backoff.WithBackOff(backoff.NewConstantBackOff(50*time.Millisecond)), backoff.WithMaxTries(3))
	addSecrets(known, content)
	return content, err
}

var secretField = regexp.MustCompile(`(?i)(token|key|secret|^access|^refresh)$`)

// addSecrets makes the tokens in a login known, at any depth, so that they are redacted.
func addSecrets(known *secrets.Set, content object) {
	for name, value := range content.fields() {
		if secretField.MatchString(name) {
			known.Add(object(value).text())
		}
		addSecrets(known, object(value))
	}
}

// lasts reports whether the token is good for a while yet. One of unknown age is, until the provider refuses it.
func (f loginFile) lasts(content object, while time.Duration) bool {
	var expiry time.Time
	var claims jwt.RegisteredClaims
	if f.expiry != nil && content.number(f.expiry...) > 0 {
		expiry = time.UnixMilli(int64(content.number(f.expiry...)))
	} else if _, _, err := jwt.NewParser().ParseUnverified(content.text(f.token...), &claims); err == nil && claims.ExpiresAt != nil {
		expiry = claims.ExpiresAt.Time
	}
	return expiry.IsZero() || time.Until(expiry) > while
}

// login is the operator's login as a model.Credential. The file is read for each request, since anyone may have refreshed it.
type login struct {
	file loginFile
	// owner is the run that uses it.
	owner *run
}

// openLogin returns no login if the file is missing or holds no token, and its content in any case.
func (r *run) openLogin(ctx context.Context, file loginFile) (*login, object, error) {
	content, err := file.read(r.known)
	if content.text(file.token...) == "" {
		return nil, content, err
	}
	l := &login{file: file, owner: r}
	content, err = l.current(ctx)
	if err != nil {
		return nil, nil, fmt.Errorf("%w; %s", err, r.agent.product.loginAdvice)
	}
	return l, content, nil
}

// current returns the file with a token that lasts for a while, or at least one that has not expired.
func (l *login) current(ctx context.Context) (object, error) {
	content, err := l.file.read(l.owner.known)
	if err != nil || l.file.lasts(content, renewAhead) {
		return content, err
	}
	if err := l.Renew(ctx, content.text(l.file.token...)); err != nil && !l.file.lasts(content, 0) {
		return nil, err
	}
	return l.file.read(l.owner.known)
}

// Authorize implements model.Credential.
func (l *login) Authorize(request *http.Request, body []byte) error {
	content, err := l.current(request.Context())
	if err != nil {
		return err
	}
	return model.Bearer(content.text(l.file.token...)).Authorize(request, body)
}
