package schema

// RepositorySource says where a repository comes from: a folder or a URL.
type RepositorySource struct {
	Folder string `json:"folder,omitempty"`
	URL    string `json:"url,omitempty"`
	Ref    string `json:"ref,omitempty"`
	Name   string `json:"name,omitempty"`
}

// Repository is one top-level directory of the workspace.
type Repository struct {
	Name  string `json:"name"`
	Path  string `json:"path"`
	State string `json:"state"`
}
