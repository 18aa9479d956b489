package agent

// An agent may hand a question to a sub-agent of its own, which reads and reports back. A sub-agent shares its agent's
// sandbox, so where the files are writable, only its lack of tools keeps it from changing them.

// claudeSubagents defines the only kind that Claude Code has here.
const claudeSubagents = `{"reader": {
	"description": "Searches and reads the repository, and reports back. It cannot run commands or change files.",
	"prompt": "Answer the question by reading the repository. Be brief, and give the paths and lines that bear your answer out.",
	"tools": ["Read", "Grep", "Glob"]
}}`

// openCodeSubagents leaves OpenCode the kind that explores, less its shell.
const openCodeSubagents = `{"agent": {
	"general": {"disable": true},
	"explore": {"permission": {"*": "deny", "bash": "deny", "webfetch": "deny", "read": "allow", "grep": "allow", "glob": "allow"}}
}}`
