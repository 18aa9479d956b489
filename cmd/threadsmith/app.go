package main

import (
	"io"
	"log/slog"
	"os"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/spf13/cobra"

	"threadsmith/config"
	"threadsmith/internal/secrets"
	"threadsmith/internal/setup"
	"threadsmith/scanner"
	"threadsmith/tracker/quota"
)

// app is one run of the program.
type app struct {
	stdin io.Reader
	// stdout and stderr mask every known secret.
	stdout, stderr io.Writer
	// rawOut is the stream behind stdout, which can be asked whether it is a terminal.
	rawOut  io.Writer
	screen  *screen
	log     *slog.Logger
	secrets *secrets.Set
	quotas  *quota.Set

	// configFile, project and json hold the flags of those names, and configNamed says whether --config was given.
	configFile, project string
	configNamed, json   bool
	// config is nil until loadConfig.
	config *config.Config
	// opened holds the projects of that config which have been opened, and opening guards it.
	opened  map[string]*scanner.Project
	opening sync.Mutex

	// drains is set by the commands that let jobs finish once draining is closed.
	drains   atomic.Bool
	draining chan struct{}
}

func newApp(stdin io.Reader, stdout, stderr io.Writer) *app {
	a := &app{stdin: stdin, rawOut: stdout, secrets: new(secrets.Set), quotas: new(quota.Set), draining: make(chan struct{})}
	a.screen = newScreen(stderr, a.secrets)
	a.stdout = &masked{out: above{a.screen, stdout}, secrets: a.secrets}
	a.stderr = &masked{out: above{a.screen, stderr}, secrets: a.secrets}
	a.log = slog.New(progress{out: a.stderr})
	return a
}

func (a *app) jsonFlag(command *cobra.Command) *cobra.Command {
	command.Flags().BoolVar(&a.json, "json", false, "print JSON")
	return command
}

func (a *app) projectFlag(command *cobra.Command) *cobra.Command {
	command.Flags().StringVar(&a.project, "project", "", "use only the project with this `name` in the config")
	_ = command.RegisterFlagCompletionFunc("project", a.completeProjects)
	return command
}

// findConfig settles which file is the config, unless --config has.
func (a *app) findConfig(command *cobra.Command) {
	a.configNamed = command.Flags().Changed("config")
	if !a.configNamed {
		a.configFile = setup.FindConfig(command.Context(), a.configFile)
	}
}

// loadConfig also has the output mask every secret that the config names.
func (a *app) loadConfig() (err error) {
	a.config, err = config.Load(a.configFile, kinds())
	if err != nil {
		return err
	}
	a.opened = map[string]*scanner.Project{}
	for _, name := range a.config.SecretVariables() {
		a.secrets.Add(strings.TrimSpace(os.Getenv(name)))
	}
	return nil
}
