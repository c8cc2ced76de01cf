package main

import (
	"fmt"
	"strings"

	"example.com/berth/schema"
)

// page is text that is written line by line.
type page struct{ strings.Builder }

func (p *page) line(format string, args ...any) {
	p.WriteString(strings.TrimRight(fmt.Sprintf(format, args...), " ") + "\n")
}

var typeScript = notation{
	simple: map[shape]string{shapeAny: "unknown", shapeInteger: "number"},
	named:  "%s", list: "%s[]", object: "Record<string, %s>", orNullType: "%s | null",
}

func (p *protocol) typeScript() string {
	var out page
	comment := func(indent, text string) {
		if text != "" {
			out.line("%s/** %s */", indent, strings.ReplaceAll(text, "*/", `*\/`))
		}
	}
	out.line("// %s\n\nexport const protocolVersion = %d;", notice, schema.ProtocolVersion)
	for _, defined := range p.sorted() {
		out.line("")
		comment("", defined.comment)
		switch {
		case defined.values != nil:
			out.line("export type %s = %s;", defined.name, quoted(defined.values, `"`, " | "))
		case defined.fields == nil:
			out.line("export type %s = Record<string, never>;", defined.name)
		default:
			out.line("export interface %s {", defined.name)
			for _, f := range defined.fields {
				comment("  ", f.comment)
				out.line("  %s: %s;", f.marked(), typeScript.write(f.wireType))
			}
			out.line("}")
		}
	}
	for _, table := range []struct {
		name                  string
		fromServer, isRequest bool
	}{{"Requests", false, true}, {"Notifications", false, false}, {"ServerRequests", true, true}, {"ServerNotifications", true, false}} {
		out.line("\nexport interface %s {", table.name)
		for _, m := range p.methods {
			if m.FromServer != table.fromServer || (m.result != nil) != table.isRequest {
				continue
			}
			comment("  ", m.Summary)
			if table.isRequest {
				out.line("  %q: { params: %s; result: %s };", m.Name, m.params.name, typeScript.write(*m.result))
			} else {
				out.line("  %q: { params: %s };", m.Name, m.params.name)
			}
		}
		out.line("}")
	}
	return out.String()
}

var lua = notation{named: "berth.%s", list: "%s[]", object: "table<string, %s>", orNullType: "%s?"}

func (p *protocol) lua() string {
	var out page
	out.line("---@meta\n-- %s", notice)
	for _, defined := range p.sorted() {
		out.line("\n--- %s", defined.comment)
		if defined.values != nil {
			out.line("---@alias berth.%s %s", defined.name, quoted(defined.values, `"`, "|"))
			continue
		}
		out.line("---@class berth.%s", defined.name)
		for _, f := range defined.fields {
			out.line("%s", strings.TrimSuffix(fmt.Sprintf("---@field %s %s # %s", f.marked(), lua.write(f.wireType), f.comment), " # "))
		}
	}
	out.line("\n---@alias berth.Method")
	for _, m := range p.methods {
		out.line("---| %q # %s", m.Name, m.params.name)
	}
	return out.String()
}
