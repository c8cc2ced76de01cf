package shell

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"time"

	"example.com/berth/sandbox/guest/console"
	"example.com/berth/sandbox/guest/workspace"
	"example.com/berth/sandbox/link"
	"example.com/berth/schema"
)

const (
	// readPatience is how long a program may leave input unread while more is waiting.
	readPatience = 5 * time.Second
	// longestLine is what Linux keeps of a line that is typed. It drops the rest silently.
	longestLine = 4095
	ctrlC       = "\x03"
	ctrlD       = "\x04"
)

var screenSize = link.TerminalSize{Columns: 120, Rows: 40}

// streams are the input and output of a shell's commands. write, endInput and resetInput are called one at a time.
type streams interface {
	// connect gives bash the input as descriptor 3 and the output as 4.
	connect(bash *exec.Cmd)
	output() *os.File
	write(text string) error
	endInput() error
	// resetInput keeps what one command left unread, or its end of input, from the next.
	resetInput() error
	interrupt(bash *exec.Cmd) error
	close()
}

func openStreams(w *workspace.Workspace, mode schema.ShellMode) (streams, error) {
	if mode == schema.ShellPipe {
		return openPipes(w)
	}
	terminal, err := console.NewTerminal(w, screenSize)
	return &typist{Terminal: terminal}, err
}

func feed(input *os.File, text string) error {
	sent, err := console.Feed(input, text, readPatience)
	if errors.Is(err, os.ErrDeadlineExceeded) {
		return fmt.Errorf("the command is not reading its input: only the first %d of %d bytes were sent", sent, len(text))
	}
	return err
}

// typist is the streams of terminal mode.
type typist struct {
	*console.Terminal
	// typed is the length of the line that has no Enter yet.
	typed int
}

func (t *typist) connect(bash *exec.Cmd) {
	bash.ExtraFiles = []*os.File{t.Inner, t.Inner}
	bash.Env = append(bash.Env, console.TermVariable)
	console.Control(bash, 3)
}

func (t *typist) output() *os.File { return t.Outer }

var enter = strings.NewReplacer("\r\n", "\r", "\n", "\r")

func (t *typist) write(text string) error {
	text = enter.Replace(text)
	typed := 0
	if byLine, _ := t.Modes(); byLine {
		before := t.typed
		for line := range strings.SplitSeq(text, "\r") {
			if typed, before = before+len(line), 0; typed > longestLine {
				return schema.Errorf(schema.KindLimitExceeded, "a terminal takes lines of up to %d bytes, so nothing was sent", longestLine).
					WithHint("Use a file, or a shell in pipe mode.")
			}
		}
	}
	t.typed = typed
	return feed(t.Outer, text)
}

func (t *typist) endInput() error {
	keys := ctrlD
	if t.typed > 0 { // the first only hands the line over
		keys += ctrlD
	}
	t.typed = 0
	return feed(t.Outer, keys)
}

func (t *typist) resetInput() error {
	t.DiscardInput()
	t.typed = 0
	return nil
}

func (t *typist) interrupt(*exec.Cmd) error {
	if _, signals := t.Modes(); signals {
		return t.InterruptForeground()
	}
	return feed(t.Outer, ctrlC)
}

func (t *typist) close() { t.Close() }

// pipes is the streams of pipe mode.
type pipes struct {
	stdin, stdout *os.File
	// input is nil after the end of input. unread is a second reading end of its pipe.
	input, unread *os.File
	outlet        *os.File
}

func openPipes(w *workspace.Workspace) (_ *pipes, err error) {
	p := &pipes{}
	if p.stdin, p.input, err = os.Pipe(); err == nil {
		p.outlet, p.stdout, err = os.Pipe()
	}
	if err == nil {
		p.unread, err = console.Reopen(p.stdin, os.O_RDONLY)
	}
	if err == nil { // so that commands can open /dev/stdin and /dev/stdout
		err = errors.Join(p.stdin.Chown(w.UID, w.GID), p.stdout.Chown(w.UID, w.GID))
	}
	if err != nil {
		p.close()
	}
	return p, err
}

func (p *pipes) connect(bash *exec.Cmd) {
	bash.ExtraFiles = []*os.File{p.stdin, p.stdout}
	bash.Env = append(bash.Env, "TERM=dumb")
}

func (p *pipes) output() *os.File { return p.outlet }

func (p *pipes) write(text string) error {
	if p.input == nil {
		return schema.Errorf(schema.KindBadState, "this command's input has been closed")
	}
	return feed(p.input, text)
}

func (p *pipes) endInput() error {
	_ = p.input.Close()
	p.input = nil
	return nil
}

func (p *pipes) resetInput() (err error) {
	console.Discard(p.unread)
	if p.input == nil {
		p.input, err = console.Reopen(p.unread, os.O_WRONLY)
	}
	return err
}

func (*pipes) interrupt(bash *exec.Cmd) error { return console.InterruptGroup(bash) }

func (p *pipes) close() {
	for _, file := range []*os.File{p.stdin, p.stdout, p.input, p.unread, p.outlet} {
		_ = file.Close()
	}
}
