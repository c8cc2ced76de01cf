// Package guestbinary finds the build of this program that a box runs.
package guestbinary

import (
	"crypto/sha256"
	"fmt"
	"io"
	"os"
	"path/filepath"
	goruntime "runtime"
	"runtime/debug"
	"slices"
	"sync"

	"example.com/berth/schema"
)

// Binary is the Linux build of this program that a box runs.
type Binary struct {
	// file stays open, so that its bytes match the hash even after an upgrade has replaced it.
	file *os.File
	size int64
	Hash string
}

var builds = map[string]func() (Binary, error){}

func init() {
	for engineName, arch := range map[string]string{"x86_64": "amd64", "amd64": "amd64", "aarch64": "arm64", "arm64": "arm64"} {
		builds[engineName] = sync.OnceValues(func() (Binary, error) { return open(arch) })
	}
}

// Find returns the build for a processor, named as Go or uname would.
func Find(engineArch string) (Binary, error) {
	if build := builds[engineArch]; build != nil {
		return build()
	}
	return Binary{}, schema.Errorf(schema.KindEnvironmentUnavailable, "the engine runs on %s", engineArch).
		WithHint("Berth's boxes need an amd64 or arm64 engine.")
}

func open(arch string) (Binary, error) {
	path := "/proc/self/exe"
	if goruntime.GOOS != "linux" || goruntime.GOARCH != arch || !isStatic() {
		self, err := os.Executable()
		if err == nil {
			self, err = filepath.EvalSymlinks(self)
		}
		if err != nil {
			return Binary{}, err
		}
		path = filepath.Join(filepath.Dir(self), "berth-linux-"+arch)
	}
	file, err := os.Open(path)
	if err != nil {
		return Binary{}, schema.Errorf(schema.KindEnvironmentUnavailable, "the program for the box is missing: %w", err).
			WithHint("Build it with `make guests`, keep it beside berth, and restart the server.")
	}
	digest := sha256.New()
	size, err := io.Copy(digest, file)
	return Binary{file: file, size: size, Hash: fmt.Sprintf("%x", digest.Sum(nil)[:8])}, err
}

func isStatic() bool {
	info, ok := debug.ReadBuildInfo()
	return ok && slices.Contains(info.Settings, debug.BuildSetting{Key: "CGO_ENABLED", Value: "0"})
}

// Read returns the program.
func (b Binary) Read() ([]byte, error) {
	data := make([]byte, b.size)
	_, err := b.file.ReadAt(data, 0)
	return data, err
}
