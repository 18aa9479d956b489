package config

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"net"
	"os"
	"path/filepath"
	"reflect"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/robfig/cron/v3"

	"threadsmith/internal/textfile"
)

const (
	maxFileSize = 1 << 20
	// smallest is the least that a config can be, which errors show as a start.
	smallest = "projects: [{tracker: {kind: local}}]"
)

// loader holds what every part of one file is read against.
type loader struct {
	file  string
	kinds []Kind
}

// Load reads a config, fills in its defaults and checks it. Every error is an *Error.
func Load(file string, kinds []Kind) (*Config, error) {
	text, readErr := textfile.Read(file, maxFileSize)
	absolute, err := filepath.Abs(file)
	err = errors.Join(readErr, err)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		fix := "run `threadsmith init` in your repository to write one, or name yours with --config. " +
			"The smallest config is `" + smallest + "`"
		return nil, &Error{File: file, Problem: "there is no such file", Fix: fix}
	case err != nil:
		return nil, &Error{File: file, Problem: err.Error(), Fix: "name a readable YAML file with --config"}
	}
	errs := &firstError{file: file}
	for i, line := range strings.Split(text, "\n") {
		if !utf8.ValidString(line) || strings.ContainsRune(line, 0) {
			errs.add(i+1, "this line is not UTF-8 text", "save the file as UTF-8")
		}
	}
	// Text copied from a web page has no-break spaces, which YAML does not take for spaces.
	text = strings.ReplaceAll(text, "\u00a0", " ")
	root := location{errors: errs, node: parse(text, errs), line: 1}
	cfg := loader{file: absolute, kinds: kinds}.config(root)
	if errs.err != nil {
		return nil, errs.err
	}
	return cfg, nil
}

func (l loader) config(root location) *Config {
	cfg := defaultConfig()
	cfg.File = l.file
	if root.given() && root.node.shape != mapping {
		root.errors.add(root.line, "the file holds no keys", "start with `"+smallest+"`")
	}
	// An x- key is only there to hold an anchor.
	maps.DeleteFunc(root.node.fields, func(key string, _ *node) bool { return strings.HasPrefix(key, "x-") })

	root.decode(reflect.ValueOf(cfg).Elem())
	if len(cfg.Projects) == 0 {
		root.key("projects").fail("lists no project", "start with `"+smallest+"`, or delete the file and run `threadsmith init`")
	}
	if root.errors.err != nil {
		return nil
	}

	checkSchedule(root.key("schedule"), cfg.Schedule)
	atLeast(root.key("concurrency"), cfg.Concurrency, 1)
	checkAddresses(root, cfg)
	cfg.ListenTokenEnv = variable(root.key("listen_token_env"), cfg.ListenTokenEnv)
	cfg.StateDir = l.stateDir(root.key("state_dir"), cfg.StateDir)
	l.fleet(root.key("fleet"), &cfg.Fleet)

	locations := make([]location, len(cfg.Projects))
	for i := range cfg.Projects {
		own := root.key("projects").item(i)
		withDefaults := own.node.over(root.node.get("defaults"))
		locations[i] = own.inner(withDefaults, own.path)
		cfg.Projects[i] = l.project(locations[i], cfg.Schedule)
	}
	checkNames(locations, cfg.Projects)
	checkRoutes(locations, cfg.Projects)
	tidyRelated(locations, cfg.Projects)
	checkSecretsStayOut(locations, cfg)
	return cfg
}

func (l loader) stateDir(at location, dir string) string {
	if dir != "" {
		return l.path(at, dir)
	}
	cache, err := os.UserCacheDir()
	if err != nil {
		at.fail("has no default, as "+err.Error(), "set it to a folder for caches and logs")
	}
	return filepath.Join(cache, "threadsmith")
}

// path makes a path absolute, from the config's folder or the operator's home.
func (l loader) path(at location, path string) string {
	switch {
	case path == "":
		return ""
	case filepath.IsAbs(path):
		return filepath.Clean(path)
	case path == "~" || strings.HasPrefix(path, "~/"):
		home, err := os.UserHomeDir()
		if err != nil {
			at.fail("starts with ~, but "+err.Error(), "write the whole path")
		}
		return filepath.Join(home, path[1:])
	case strings.HasPrefix(path, "$"):
		at.fail("starts with a variable, which is not expanded", "write the whole path, or start it with ~/")
	}
	return filepath.Join(filepath.Dir(l.file), path)
}

func checkSchedule(at location, expression string) {
	const fix = `write five fields, such as "*/5 * * * *", or "@every 30s"`
	// The parser panics on a time zone with nothing after it.
	if strings.Contains(expression, "TZ=") && !strings.Contains(expression, " ") {
		at.fail("has only a time zone", fix)
		return
	}
	schedule, err := cron.ParseStandard(expression)
	if err != nil {
		at.fail(fmt.Sprintf("is not a cron expression (%v)", err), fix)
	} else if schedule.Next(time.Now()).IsZero() {
		at.fail("never comes due", "name a date that exists")
	}
}

func checkAddresses(root location, cfg *Config) {
	port := checkAddress(root.key("listen"), cfg.Listen)
	if cfg.HooksListen == "" {
		return
	}
	checkAddress(root.key("hooks_listen"), cfg.HooksListen)
	if cfg.HooksListen == cfg.Listen && port != 0 {
		root.key("hooks_listen").fail("is the same as listen", "choose another port, or remove it: listen serves webhooks too")
	}
}

func checkAddress(at location, address string) uint64 {
	host, digits, splitErr := net.SplitHostPort(address)
	port, err := strconv.ParseUint(digits, 10, 16)
	if splitErr != nil || err != nil || strings.ContainsAny(host, "/@ ") {
		at.fail("is not an address", "write host:port, such as 127.0.0.1:7788")
	}
	return port
}

func atLeast[N int | time.Duration](at location, value, least N) {
	if value < least {
		at.fail(fmt.Sprintf("cannot be %v", value), fmt.Sprintf("set it to %v or more", least))
	}
}
