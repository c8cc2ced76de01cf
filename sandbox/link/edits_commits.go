package link

// The guest's calls that move commits. Each concerns the repository at the top of a directory in the workspace.
const (
	// SendCommits answers with a PackedTip, and then a git pack as one body.
	SendCommits Service[SendCommitsParams] = "commits/send"
	// ListCommits answers with the box's recent commits, so that the host can leave them out of a pack.
	ListCommits Method[string, []string] = "commits/list"
	// ReceiveCommits takes a git pack as one body, and answers with a ReceivedCommits.
	ReceiveCommits Service[ReceiveCommitsParams] = "commits/receive"
)

// HostRemote is the name under which the box sees the branches of the user's folder.
const HostRemote = "host"

// SendCommitsParams asks for the history of a repository's HEAD.
type SendCommitsParams struct {
	Repository string `json:"repository"`
	// Have lists commits whose history the host has. The box need not know them.
	Have []string `json:"have"`
	// Message, if it is set, is that of one more commit, which holds any uncommitted work.
	Message string `json:"message,omitempty"`
}

// PackedTip describes the pack that follows it.
type PackedTip struct {
	// Commit is empty if there is none, and no pack follows then.
	Commit          string `json:"commit"`
	LeftUncommitted bool   `json:"leftUncommitted,omitempty"`
}

// ReceiveCommitsParams describes the commit that the user's folder has checked out.
type ReceiveCommitsParams struct {
	Repository string `json:"repository"`
	Commit     string `json:"commit"`
	// Branch is empty for a detached HEAD.
	Branch string `json:"branch,omitempty"`
	// Advance allows moving the box's own branch to the commit, where that is a fast-forward. Files never change.
	Advance bool `json:"advance,omitempty"`
}

// ReceivedCommits says what became of the host's commits.
type ReceivedCommits struct {
	Advanced bool `json:"advanced,omitempty"`
}

// HostRef is where the box keeps the host's branch, as in "host/main".
func HostRef(branch string) string {
	if branch == "" {
		branch = "detached"
	}
	return HostRemote + "/" + branch
}
