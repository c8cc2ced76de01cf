package cli

import (
	"bufio"
	"context"
	"fmt"
	"os"
	"strings"
	"sync"
	"sync/atomic"

	"golang.org/x/term"

	"example.com/berth/schema"
)

// colour is an SGR code.
type colour string

const (
	bold   colour = "1"
	dim    colour = "2"
	red    colour = "31"
	green  colour = "32"
	yellow colour = "33"
	cyan   colour = "36"
)

// output is standard output or standard error.
type output struct {
	file       *os.File
	isTerminal bool
	coloured   bool
}

func newOutput(file *os.File) output {
	isTerminal := term.IsTerminal(int(file.Fd())) && os.Getenv("TERM") != "dumb"
	return output{file: file, isTerminal: isTerminal, coloured: isTerminal && os.Getenv("NO_COLOR") == ""}
}

// paint colours text for this output, if it takes colour.
func (o output) paint(c colour, text string) string {
	if !o.coloured || text == "" {
		return text
	}
	return "\x1b[" + string(c) + "m" + text + "\x1b[0m"
}

// terminal writes results, remarks and a progress line so that none garbles another.
// It writes what it is given: pass text from elsewhere through plain.
type terminal struct {
	out, err output
	// interactive says that there is a user to ask.
	interactive bool
	lines       *lineReader

	mu sync.Mutex
	// midLine says that the last result did not end its line.
	midLine     bool
	barShown    bool
	lastMessage string
	// unwritten is why part of a result was lost.
	unwritten error
}

func newTerminal() *terminal {
	return &terminal{
		out: newOutput(os.Stdout), err: newOutput(os.Stderr),
		interactive: term.IsTerminal(int(os.Stdin.Fd())) && term.IsTerminal(int(os.Stderr.Fd())),
		lines:       &lineReader{scanner: bufio.NewScanner(os.Stdin), read: make(chan *string, 1)},
	}
}

// lineReader reads standard input only while a question waits, so that it takes no keys from an editor.
type lineReader struct {
	scanner *bufio.Scanner
	reading atomic.Bool
	read    chan *string
}

// next returns a line, or nil at the end of the input or of ctx.
func (r *lineReader) next(ctx context.Context) *string {
	if r.reading.CompareAndSwap(false, true) {
		go func() {
			var line *string
			if r.scanner.Scan() {
				line = new(r.scanner.Text())
			}
			r.read <- line
		}()
	}
	select {
	case line := <-r.read:
		r.reading.Store(false)
		return line
	case <-ctx.Done():
		return nil
	}
}

// print writes a result.
func (t *terminal) print(text string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if text != "" {
		t.clearBar()
		if _, err := t.out.file.WriteString(text); err != nil {
			t.unwritten = fmt.Errorf("the output is incomplete: %w", err)
		}
		t.midLine = !strings.HasSuffix(text, "\n")
	}
}

func (t *terminal) outputError() error {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.unwritten
}

func (t *terminal) printf(format string, args ...any) { t.print(fmt.Sprintf(format, args...)) }

// endLine ends a result's unfinished line.
func (t *terminal) endLine() {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.midLine {
		_, _ = t.out.file.WriteString("\n")
		t.midLine = false
	}
}

// say writes one line that is not a result.
func (t *terminal) say(format string, args ...any) { t.remark(fmt.Sprintf(format, args...) + "\n") }

func (t *terminal) remark(text string) {
	t.endLine()
	t.mu.Lock()
	defer t.mu.Unlock()
	t.clearBar()
	_, _ = t.err.file.WriteString(text)
}

// ask reads one line from the user. It reports false if there is no user, or no answer comes.
func (t *terminal) ask(ctx context.Context, question string) (string, bool) {
	if !t.interactive {
		return "", false
	}
	t.remark(t.err.paint(bold, question) + " ")
	if line := t.lines.next(ctx); line != nil {
		return strings.TrimSpace(*line), true
	}
	t.remark("\n")
	return "", false
}

// confirm is true only for a yes from a user.
func (t *terminal) confirm(ctx context.Context, question string) bool {
	answer, _ := t.ask(ctx, question+" [y/N]")
	return strings.EqualFold(answer, "y") || strings.EqualFold(answer, "yes")
}

// showProgress draws a bar at a terminal. Elsewhere it writes one line for each step.
func (t *terminal) showProgress(value schema.ProgressValue) {
	message := oneLine(value.Message)
	if value.Kind == schema.ProgressEnd {
		t.endProgress()
		return
	}
	t.endLine()
	t.mu.Lock()
	defer t.mu.Unlock()
	if !t.err.isTerminal {
		if step, _, _ := strings.Cut(message, ": "); step != t.lastMessage {
			t.lastMessage = step
			_, _ = fmt.Fprintln(t.err.file, step)
		}
		return
	}
	if percent := value.Percentage; percent != nil {
		const width = 20
		filled := *percent * width / 100
		message = fmt.Sprintf("[%s%s] %3d%% %s", strings.Repeat("#", filled), strings.Repeat("-", width-filled), *percent, message)
	}
	if columns, _, err := term.GetSize(int(t.err.file.Fd())); err == nil && columns > 0 {
		message = shorten(message, columns-1)
	}
	t.barShown = true
	_, _ = t.err.file.WriteString("\r\x1b[K" + t.err.paint(dim, message))
}

func (t *terminal) endProgress() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.clearBar()
}

func (t *terminal) clearBar() {
	if t.barShown {
		t.barShown = false
		_, _ = t.err.file.WriteString("\r\x1b[K")
	}
}
