package repos

import (
	"fmt"
	"strconv"
	"strings"
	"unicode/utf8"
)

const (
	maxLines      = 100
	maxLineLength = 500
)

// printable makes one short, harmless line of a name or message from the box or the disk.
func printable(text string) string {
	if len(text) > maxLineLength {
		text = strings.ToValidUTF8(text[:maxLineLength], "") + "…"
	}
	if !utf8.ValidString(text) || strings.ContainsFunc(text, func(r rune) bool { return !strconv.IsGraphic(r) }) {
		return strconv.QuoteToGraphic(text)
	}
	return text
}

func printableLines(text string) string {
	lines := abridged(strings.Split(text, "\n"))
	for i, line := range lines {
		lines[i] = printable(line)
	}
	return strings.Join(lines, "\n")
}

func abridged(lines []string) []string {
	if len(lines) <= maxLines {
		return lines
	}
	return append(lines[:maxLines:maxLines], fmt.Sprintf("and %d more", len(lines)-maxLines))
}

func indented(lines []string) string { return "\n  " + strings.Join(lines, "\n  ") }
