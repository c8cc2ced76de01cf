package diffpull

import (
	"path"
	"strings"
)

// sensitiveNames match, at any depth and in any case, the files and directories that programs on the host run
// or obey without being asked.
var sensitiveNames = []string{
	// Editors
	".vscode", "*.code-workspace", ".idea", ".run", ".zed", ".helix", ".devcontainer", ".devcontainer.json",
	".exrc", ".vimrc", ".lvimrc", ".nvimrc", ".nvim.lua", ".lazy.lua", ".neoconf.json", ".dir-locals.el",
	// Git and its hook managers
	".gitattributes", ".gitmodules", ".lfsconfig", ".githooks", ".husky", ".huskyrc*", ".lintstagedrc*",
	".pre-commit-config.y*ml", "lefthook*.*", ".lefthook*", ".overcommit.yml", ".simple-git-hooks.*",
	// Hooks by name, since core.hooksPath can be any directory
	"pre-commit", "prepare-commit-msg", "commit-msg", "post-commit", "pre-merge-commit", "post-merge", "post-checkout",
	"pre-rebase", "post-rewrite", "pre-push", "reference-transaction", "post-index-change",
	// Shells and package managers
	".envrc", ".envrc.*", "mise.toml", "mise.*.toml", ".mise.toml", ".mise.*.toml", ".mise",
	".npmrc", ".yarnrc", ".yarnrc.yml", ".pnpmfile.cjs", ".cargo",
	// CI
	".gitlab-ci.yml", ".circleci", ".buildkite", ".travis.yml", ".drone.yml", ".woodpecker*", "jenkinsfile",
	"azure-pipelines.y*ml", "bitbucket-pipelines.yml",
	// Agents, and what Berth copies for them
	".claude", ".codex", ".cursor", ".cursorrules", ".gemini", ".opencode", "opencode.json*", ".devin", ".windsurf",
	".mcp.json", "agents.md", "claude.md", "claude.local.md", "gemini.md", ".worktreeinclude",
}

// sensitivePairs match a directory and a name directly in it.
var sensitivePairs = []string{
	".github/workflows", ".github/actions", ".github/hooks", ".github/copilot-instructions.md",
	".gitea/workflows", ".forgejo/workflows",
}

// IsSensitive reports whether the host may run or obey the file at name without asking.
func IsSensitive(name string) bool {
	// With a HEAD, a directory can pass for a bare repository, whose configuration git obeys.
	if path.Base(name) == "HEAD" {
		return true
	}
	parent := ""
	for part := range strings.SplitSeq(strings.ToLower(withoutInvisible(name)), "/") {
		if matchesAny(sensitiveNames, part) || matchesAny(sensitivePairs, parent+"/"+part) {
			return true
		}
		parent = part
	}
	return false
}

func matchesAny(patterns []string, name string) bool {
	for _, pattern := range patterns {
		if matched, _ := path.Match(pattern, name); matched {
			return true
		}
	}
	return false
}
