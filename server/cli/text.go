package cli

import (
	"fmt"
	"strings"
	"unicode"
)

// commandsTerminal reports whether a character can move the cursor, start an escape sequence or reorder a line.
func commandsTerminal(r rune) bool {
	return (unicode.IsControl(r) && r != '\n' && r != '\t') || unicode.Is(unicode.Bidi_Control, r)
}

// plain makes text from a box or a user safe for a terminal, by showing its control characters.
func plain(text string) string {
	var safe strings.Builder
	for _, r := range strings.ReplaceAll(text, "\r\n", "\n") {
		switch {
		case !commandsTerminal(r):
			safe.WriteRune(r)
		case r < ' ':
			safe.WriteRune('␀' + r)
		default:
			fmt.Fprintf(&safe, "<U+%04X>", r)
		}
	}
	return safe.String()
}

// oneLine is plain for a place with room for one line.
func oneLine(text string) string { return strings.Join(strings.Fields(plain(text)), " ") }

// shorten cuts text to a number of characters.
func shorten(text string, limit int) string {
	if runes := []rune(text); len(runes) > limit {
		return string(runes[:max(limit-1, 0)]) + "…"
	}
	return text
}

// escapeInJSON escapes the control characters that JSON allows in a string and a terminal would obey.
func escapeInJSON(encoded string) string {
	if !strings.ContainsFunc(encoded, commandsTerminal) {
		return encoded
	}
	var safe strings.Builder
	for _, r := range encoded {
		if commandsTerminal(r) {
			fmt.Fprintf(&safe, `\u%04x`, r)
		} else {
			safe.WriteRune(r)
		}
	}
	return safe.String()
}
