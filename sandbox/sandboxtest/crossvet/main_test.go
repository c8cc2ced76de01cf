package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestFaultsAreFoundOnlyForTheirSystem(t *testing.T) {
	dir := t.TempDir()
	for name, text := range map[string]string{
		"go.mod":            "module example.com/m\ngo 1.26\n",
		"m.go":              "package m\n",
		"m_windows_test.go": "package m\nfunc f() { missing() }\n",
		"m_darwin.go":       "package m\nimport \"fmt\"\nfunc f() { fmt.Printf(\"%d\", \"text\") }\n",
	} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	for platform, want := range map[string]string{"windows/amd64": "undefined: missing", "darwin/arm64": "wrong type string", "linux/amd64": ""} {
		findings, err := check(dir, platform)
		if got := strings.Join(findings, "\n"); err != nil || !strings.Contains(got, want) || (got == "") != (want == "") {
			t.Errorf("%s: %v and %q, want %q", platform, err, got, want)
		}
	}
}
