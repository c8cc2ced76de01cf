// Package textdiff compares and merges texts line by line. It works on bytes, so line endings, a byte order mark,
// a missing final newline and any encoding survive exactly.
package textdiff

import "strings"

// Texts past either limit are not compared by line.
const (
	MaxSize  = 8 << 20
	MaxLines = 500_000
)

// IsText reports whether content can be compared by line: it holds no NUL and is within the limits.
func IsText(content string) bool {
	return len(content) <= MaxSize && !strings.Contains(content, "\x00") && strings.Count(content, "\n") <= MaxLines
}

// Lines splits text after each newline, keeping the terminators.
func Lines(text string) []string {
	lines := strings.SplitAfter(text, "\n")
	if lines[len(lines)-1] == "" {
		return lines[:len(lines)-1]
	}
	return lines
}

// Span is the half-open range of lines from Start to End, counted from 0.
type Span struct {
	Start, End int
}

// Len is the number of lines in the span.
func (s Span) Len() int { return s.End - s.Start }

// Of returns the span's part of lines.
func (s Span) Of(lines []string) []string { return lines[s.Start:s.End] }
