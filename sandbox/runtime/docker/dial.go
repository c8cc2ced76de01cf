package docker

import (
	"bytes"
	"context"
	"fmt"
	"io"

	"github.com/docker/docker/api/types"
	"github.com/docker/docker/api/types/container"
	"github.com/docker/docker/pkg/stdcopy"

	"example.com/berth/sandbox/link"
)

// DialGuest implements runtime.Runtime.
func (r *Runtime) DialGuest(ctx context.Context, box string) (io.ReadWriteCloser, error) {
	return r.dial(ctx, boxName(box))
}

// DialGate implements runtime.Runtime.
func (r *Runtime) DialGate(ctx context.Context, box string) (io.ReadWriteCloser, error) {
	return r.dial(ctx, gateName(box))
}

func (r *Runtime) dial(ctx context.Context, name string) (io.ReadWriteCloser, error) {
	if _, err := r.reach(ctx); err != nil {
		return nil, err
	}
	created, err := r.api.ContainerExecCreate(ctx, name, container.ExecOptions{
		Cmd: launch(link.AttachCommand, controlSocket), User: "0:0", AttachStdin: true, AttachStdout: true, AttachStderr: true,
	})
	if err != nil {
		return nil, r.unreachable(ctx, name, err)
	}
	attached, err := r.api.ContainerExecAttach(ctx, created.ID, container.ExecAttachOptions{})
	if err != nil {
		return nil, r.unreachable(ctx, name, err)
	}
	output, demultiplexed := io.Pipe()
	go func() {
		_, err := stdcopy.StdCopy(demultiplexed, io.Discard, attached.Reader)
		_ = demultiplexed.CloseWithError(err)
	}()
	return &execStream{PipeReader: output, attached: attached}, nil
}

// unreachable blames the engine if that is what has gone.
func (r *Runtime) unreachable(ctx context.Context, name string, cause error) error {
	if err := r.reachAnew(ctx); err != nil {
		return err
	}
	return fmt.Errorf("cannot reach the container %s: %w%s", name, cause, r.lastWords(ctx, name))
}

// lastWords is the end of a container's log, which says why its program exited.
func (r *Runtime) lastWords(ctx context.Context, name string) string {
	logs, err := r.api.ContainerLogs(ctx, name, container.LogsOptions{ShowStdout: true, ShowStderr: true, Tail: "5"})
	if err != nil {
		return ""
	}
	defer logs.Close()
	var text bytes.Buffer
	if n, _ := stdcopy.StdCopy(&text, &text, io.LimitReader(logs, 4096)); n == 0 {
		return ""
	}
	return "\nIts last output: " + string(bytes.TrimSpace(text.Bytes()))
}

type execStream struct {
	*io.PipeReader
	attached types.HijackedResponse
}

func (s *execStream) Write(data []byte) (int, error) { return s.attached.Conn.Write(data) }

func (s *execStream) Close() error {
	s.attached.Close()
	return s.PipeReader.Close()
}
