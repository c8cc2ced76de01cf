package files

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"time"

	"example.com/berth/diffpull"
	"example.com/berth/diffpull/scan"
	"example.com/berth/sandbox/link"
)

// unpacker writes an upload to a directory in transit. It writes only below directories that it made itself,
// so no link in the upload is ever followed.
type unpacker struct {
	service *Service
	params  link.UploadParams
	transit string
	made    map[string]bool
	cache   *scan.Folder
	buffer  []byte

	current string
	written fs.FileInfo // of the current file, unless it is a link
}

func (s *Service) startUnpacking(params link.UploadParams) (link.Unpacker, error) {
	dir, err := s.vacantDir(params.Repository)
	if err != nil {
		return nil, err
	}
	u := &unpacker{
		service: s, params: params, transit: s.transitDir(), made: map[string]bool{".": true},
		cache: s.scanner.Open(dir, scan.Listing{}), buffer: make([]byte, 128<<10),
	}
	if err := os.Mkdir(u.transit, 0o755); err != nil {
		return nil, err
	}
	return u, s.workspace.Own(u.transit)
}

func (u *unpacker) Directory(name string) error {
	if u.made[name] {
		return nil
	}
	target, err := u.prepare(name)
	if err != nil {
		return err
	}
	if err := os.Mkdir(target, 0o755); err != nil {
		return unpackError(name, err)
	}
	u.made[name] = true
	return u.service.workspace.Own(target)
}

// prepare makes the directories above name and returns where it goes.
func (u *unpacker) prepare(name string) (string, error) {
	if !filepath.IsLocal(name) || path.Clean(name) != name {
		return "", fmt.Errorf("%.200q is not a path inside a repository", name)
	}
	return u.transit + "/" + name, u.Directory(path.Dir(name))
}

func (u *unpacker) File(header link.FileHeader, content io.Reader) error {
	target, err := u.prepare(header.Path)
	if err != nil {
		return err
	}
	u.current, u.written = header.Path, nil
	if header.Kind == diffpull.Link {
		err = writeLink(target, content)
	} else {
		err = u.writeFile(target, header, content)
	}
	if err == nil {
		err = u.service.workspace.Own(target)
	}
	if err == nil && header.Kind != diffpull.Link {
		u.written, err = os.Lstat(target)
	}
	return unpackError(header.Path, err)
}

func writeLink(target string, content io.Reader) error {
	text, err := io.ReadAll(io.LimitReader(content, scan.MaxPathLength))
	if err != nil {
		return err
	}
	return os.Symlink(string(text), target)
}

func (u *unpacker) writeFile(target string, header link.FileHeader, content io.Reader) error {
	// The agent owns the copy, so it must be able to read it whoever owned the original.
	perm := header.Perm&^0o111 | 0o400
	if header.Kind == diffpull.Executable {
		perm |= header.Perm | 0o100
	}
	file, err := os.OpenFile(target, os.O_WRONLY|os.O_CREATE|os.O_EXCL, perm)
	if err != nil {
		return err
	}
	// Hiding the file's ReadFrom keeps it from making a new buffer for every file.
	_, err = io.CopyBuffer(struct{ io.Writer }{file}, content, u.buffer)
	if err := errors.Join(err, file.Close()); err != nil {
		return err
	}
	return os.Chtimes(target, time.Time{}, header.ModTime)
}

func (u *unpacker) Keep(hash diffpull.Hash) {
	if u.written != nil && !hash.IsZero() {
		u.cache.RememberWritten(u.current, u.written, hash)
	}
}

func (u *unpacker) Discard() error { return os.Remove(u.transit + "/" + u.current) }

func (u *unpacker) Finish(ctx context.Context) error {
	if u.params.CommitAll {
		if err := u.service.commitAll(ctx, u.transit); err != nil {
			return err
		}
	}
	u.cache.SaveCache()
	if err := ctx.Err(); err != nil {
		return err
	}
	return u.service.arrive(u.transit, u.params.Repository)
}

func (u *unpacker) Close() { _ = os.RemoveAll(u.transit) }

// commitAll gives a folder that arrived without history a commit to work from.
func (s *Service) commitAll(ctx context.Context, dir string) error {
	git := s.scanner.Git
	// Status 1 means that some paths were passed over, as a nested repository without a commit is.
	_, err := git.Line(ctx, dir, "-c", "core.safecrlf=false", "add", "--all", "--force", "--ignore-errors")
	if err != nil && !scan.ExitedWith(err, 1) {
		return err
	}
	_, err = git.Line(ctx, dir, "-c", "user.name=Berth", "-c", "user.email=berth@localhost", "-c", "gc.auto=0",
		"commit", "--quiet", "--allow-empty", "--no-verify", "--message=Copy of the folder")
	if err != nil {
		return err
	}
	return s.recordTips(ctx, dir)
}

func unpackError(name string, err error) error {
	if err == nil {
		return nil
	}
	if failure, ok := errors.AsType[*fs.PathError](err); ok {
		err = failure.Err // Its path is the one in transit.
	}
	return fmt.Errorf("write %q in the box: %w", name, err)
}
