package main

import (
	"regexp"
	"strings"
)

var (
	markdown = notation{named: "[%s](#%s)", list: "list of %s", object: "map of %s", orNullType: "%s or null"}
	anchor   = regexp.MustCompile(`\]\(#\w+\)`)
)

func (p *protocol) markdown() string {
	var out page
	cell := strings.NewReplacer("|", `\|`).Replace
	out.line("<!-- %s -->\n\n# Protocol reference\n", notice)
	out.line("Every method and type of `berth serve`. [The protocol](protocol.md) has the rules that they share. `?` marks an optional field.")
	out.line("\n## Methods\n\n| Method | Sent as | Params | Result | What it does |\n|---|---|---|---|---|")
	for _, m := range p.methods {
		result := ""
		if m.result != nil {
			result = markdown.write(*m.result)
		}
		out.line("| `%s` | %s | %s | %s | %s |", m.Name, m.kind(), markdown.write(m.params), result, cell(m.Summary))
	}
	out.line("\n## Types")
	for _, defined := range p.sorted() {
		out.line("\n### %s\n\n%s", defined.name, defined.comment)
		if defined.values != nil {
			out.line("\nOne of %s.", quoted(defined.values, "`", ", "))
		}
		if defined.fields != nil {
			out.line("\n| Field | Type | Meaning |\n|---|---|---|")
		}
		for _, f := range defined.fields {
			out.line("| `%s` | %s | %s |", f.marked(), markdown.write(f.wireType), cell(f.comment))
		}
	}
	return anchor.ReplaceAllStringFunc(out.String(), strings.ToLower)
}
