// Generate writes what is derived from package schema. Run it from the repository's root, as `make generate`.
package main

import (
	"log"
	"os"
	"path/filepath"
)

const notice = "Code generated from schema/ by `make generate`. DO NOT EDIT."

func main() {
	files, err := generate(".")
	if err != nil {
		log.Fatal(err)
	}
	for path, content := range files {
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			log.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(content), 0o644); err != nil {
			log.Fatal(err)
		}
	}
}

// generate returns the content of each generated file, by its path from root.
func generate(root string) (map[string]string, error) {
	source, err := readSource(filepath.Join(root, "schema"))
	if err != nil {
		return nil, err
	}
	protocol := describe(source)
	document, err := protocol.openRPC()
	return map[string]string{
		"schema/openrpc.json":                 document,
		"editors/vscode/src/protocol.ts":      protocol.typeScript(),
		"editors/nvim/lua/berth/protocol.lua": protocol.lua(),
		"docs/protocol-reference.md":          protocol.markdown(),
	}, err
}
