// Package guestbinary finds the build of this program that a box runs.
package guestbinary

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	goruntime "runtime"
	"runtime/debug"
	"slices"
	"strings"
	"sync"

	"github.com/cespare/xxhash/v2"

	"example.com/berth/schema"
)

// Binary is a build of this program that a box runs.
type Binary struct {
	// file stays open, so that its bytes match the hash even after an upgrade has replaced it.
	file *os.File
	size int64
	Hash string
}

type platform struct{ system, arch string }

var (
	archOf = map[string]string{"x86_64": "amd64", "amd64": "amd64", "aarch64": "arm64", "arm64": "arm64"}
	// makeTarget builds the guests of each system.
	makeTarget = map[string]string{"linux": "guests", "windows": "guests-windows", "darwin": "guests-darwin"}

	mu     sync.Mutex
	opened = map[platform]Binary{}
)

// Find returns the Linux build for a processor, named as Go or uname would.
func Find(engineArch string) (Binary, error) { return FindFor("linux", engineArch) }

// FindFor returns the build for a system, named as Go would, and a processor, named as Go, uname or Windows would.
func FindFor(system, processor string) (Binary, error) {
	wanted := platform{system, archOf[strings.ToLower(processor)]}
	if wanted.arch == "" || makeTarget[system] == "" {
		return Binary{}, schema.Errorf(schema.KindEnvironmentUnavailable, "the box would run %s on %s", system, processor).
			WithHint("Berth's boxes need Linux, Windows or macOS on amd64 or arm64.")
	}
	mu.Lock()
	defer mu.Unlock()
	if binary, ok := opened[wanted]; ok {
		return binary, nil
	}
	binary, err := wanted.open()
	if err == nil {
		opened[wanted] = binary
	}
	return binary, err
}

func (p platform) locate() (string, error) {
	isSelf := p == platform{goruntime.GOOS, goruntime.GOARCH}
	if p.system == "linux" {
		// A box may have another C library, or none.
		if isSelf = isSelf && isStatic(); isSelf {
			return "/proc/self/exe", nil
		}
	}
	self, err := os.Executable()
	if err == nil {
		self, err = filepath.EvalSymlinks(self)
	}
	if err != nil || isSelf {
		return self, err
	}
	name := "berth-" + p.system + "-" + p.arch
	if p.system == "windows" {
		name += ".exe"
	}
	return filepath.Join(filepath.Dir(self), name), nil
}

func (p platform) open() (Binary, error) {
	path, err := p.locate()
	if err != nil {
		return Binary{}, err
	}
	file, err := os.Open(path)
	if err != nil {
		return Binary{}, schema.Errorf(schema.KindEnvironmentUnavailable, "the program for the box is missing: %w", err).
			WithHint("Build it with `make %s`, and keep it beside berth.", makeTarget[p.system])
	}
	digest := xxhash.New() // It only tells builds apart, and every server that starts a box waits for it.
	size, err := io.Copy(digest, file)
	return Binary{file: file, size: size, Hash: fmt.Sprintf("%x", digest.Sum(nil))}, err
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
