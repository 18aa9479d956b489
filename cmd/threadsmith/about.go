package main

import (
	"cmp"
	"runtime"
	"runtime/debug"
	"strings"

	"github.com/spf13/cobra"

	"threadsmith/config"
	"threadsmith/markers"
)

// version is the tag or commit that Go recorded in the program.
func version() string {
	var built string
	if info, known := debug.ReadBuildInfo(); known {
		built = info.Main.Version
	}
	return cmp.Or(built, "(devel)") + " " + runtime.Version() + " " + runtime.GOOS + "/" + runtime.GOARCH
}

func (a *app) schemaCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "schema",
		Short:   "Print the config's JSON Schema, which lists every key",
		Example: "  threadsmith schema > threadsmith.schema.json",
		Args:    cobra.NoArgs,
		RunE:    func(*cobra.Command, []string) error { return a.printJSON(config.Schema(kinds())) },
	}
}

// addCompletion offers markers and projects, and gives the library's own commands their examples.
func (a *app) addCompletion(root *cobra.Command) {
	root.CompletionOptions.SetDefaultShellCompDirective(cobra.ShellCompDirectiveNoFileComp)
	_ = root.MarkPersistentFlagFilename("config", "yaml", "yml")
	root.InitDefaultHelpCmd()
	root.InitDefaultCompletionCmd()
	for _, command := range root.Commands() {
		switch command.Name() {
		case "post":
			command.ValidArgsFunction = completeMarkers
		case "replay":
			command.ValidArgsFunction = cobra.FixedCompletions(nil, cobra.ShellCompDirectiveDefault)
		case "help":
			command.Example = "  threadsmith help post"
		case "completion":
			command.Example = "  source <(threadsmith completion bash)"
			for _, shell := range command.Commands() {
				extension := strings.Replace(shell.Name(), "powershell", "ps1", 1)
				shell.Example = "  threadsmith completion " + shell.Name() + " > threadsmith." + extension
			}
		}
	}
}

func completeMarkers(_ *cobra.Command, args []string, _ string) (names []cobra.Completion, _ cobra.ShellCompDirective) {
	if len(args) == 1 {
		for _, spec := range markers.Table() {
			names = append(names, cobra.CompletionWithDesc(strings.ToLower(string(spec.Kind)), spec.Meaning))
		}
	}
	return names, cobra.ShellCompDirectiveNoFileComp
}

func (a *app) completeProjects(command *cobra.Command, _ []string, _ string) (names []cobra.Completion, _ cobra.ShellCompDirective) {
	a.findConfig(command)
	if a.loadConfig() == nil {
		for _, project := range a.config.Projects {
			names = append(names, project.Name)
		}
	}
	return names, cobra.ShellCompDirectiveNoFileComp
}
