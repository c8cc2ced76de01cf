package docker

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

// guestBinary is the Linux build of this program that a box runs.
type guestBinary struct {
	// file stays open, so that its bytes match the hash even after an upgrade has replaced it.
	file *os.File
	size int64
	hash string
}

var guestBinaries = map[string]func() (guestBinary, error){}

func init() {
	for engineName, arch := range map[string]string{"x86_64": "amd64", "amd64": "amd64", "aarch64": "arm64", "arm64": "arm64"} {
		guestBinaries[engineName] = sync.OnceValues(func() (guestBinary, error) { return openGuestBinary(arch) })
	}
}

func findGuestBinary(engineArch string) (guestBinary, error) {
	if open := guestBinaries[engineArch]; open != nil {
		return open()
	}
	return guestBinary{}, schema.Errorf(schema.KindEnvironmentUnavailable, "the engine runs on %s", engineArch).
		WithHint("Berth's boxes need an amd64 or arm64 engine.")
}

func openGuestBinary(arch string) (guestBinary, error) {
	path := "/proc/self/exe"
	if goruntime.GOOS != "linux" || goruntime.GOARCH != arch || !isStatic() {
		self, err := os.Executable()
		if err == nil {
			self, err = filepath.EvalSymlinks(self)
		}
		if err != nil {
			return guestBinary{}, err
		}
		path = filepath.Join(filepath.Dir(self), "berth-linux-"+arch)
	}
	file, err := os.Open(path)
	if err != nil {
		return guestBinary{}, schema.Errorf(schema.KindEnvironmentUnavailable, "the program for the box is missing: %w", err).
			WithHint("Build it with `make guests`, keep it beside berth, and restart the server.")
	}
	digest := sha256.New()
	size, err := io.Copy(digest, file)
	return guestBinary{file: file, size: size, hash: fmt.Sprintf("%x", digest.Sum(nil)[:8])}, err
}

func isStatic() bool {
	info, ok := debug.ReadBuildInfo()
	return ok && slices.Contains(info.Settings, debug.BuildSetting{Key: "CGO_ENABLED", Value: "0"})
}

func (b guestBinary) read() ([]byte, error) {
	data := make([]byte, b.size)
	_, err := b.file.ReadAt(data, 0)
	return data, err
}
