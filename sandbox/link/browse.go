package link

import "example.com/berth/schema"

// The guest's calls for looking at a box. A path is absolute, or relative to the workspace root.
const (
	ListDirectory Method[string, schema.Listing] = "browse/list"
	ReadFile      Method[string, FileBytes]      = "browse/read"
	SearchFiles   Method[string, schema.Matches] = "browse/search"
	// FindFile answers with the first of several paths that exists.
	FindFile Method[[]string, schema.Location] = "browse/find"
)

// FileBytes is a file and its absolute path.
type FileBytes struct {
	Path string `json:"path"`
	Data []byte `json:"data"`
}
