package main

import (
	"os"
	"path/filepath"
	"testing"
)

func TestGeneratedFilesAreCurrent(t *testing.T) {
	files, err := generate("../..")
	if err != nil {
		t.Fatal(err)
	}
	for path, want := range files {
		if got, err := os.ReadFile(filepath.Join("../..", path)); err != nil || string(got) != want {
			t.Errorf("%s is stale or missing (%v); run `make generate`", path, err)
		}
	}
}
