package main

import (
	"maps"
	"reflect"
	"slices"
	"strings"

	"example.com/berth/schema"
)

// shape is the kind of a type on the wire. The simple ones have JSON Schema's names.
type shape string

const (
	shapeAny     shape = "any"
	shapeString  shape = "string"
	shapeInteger shape = "integer"
	shapeNumber  shape = "number"
	shapeBoolean shape = "boolean"
	shapeList    shape = "array"
	shapeMap     shape = "object"
	shapeNamed   shape = "named"
)

type wireType struct {
	shape shape
	// name is for shapeNamed, and element for lists and maps.
	name     string
	element  *wireType
	nullable bool
}

// definition is an object, or a string with known values.
type definition struct {
	name, comment string
	fields        []field
	values        []string
}

type field struct {
	name, comment string
	optional      bool
	wireType
}

type method struct {
	schema.Spec
	params wireType
	// result is nil for a notification.
	result *wireType
}

// kind says who sends a method, and how.
func (m method) kind() string {
	switch {
	case m.FromServer && m.result == nil:
		return "notification from the server"
	case m.FromServer:
		return "request from the server"
	case m.result == nil:
		return "notification"
	case m.Changes:
		return "request or notification"
	default:
		return "request"
	}
}

type protocol struct {
	source      source
	methods     []method
	definitions map[string]*definition
}

func describe(source source) *protocol {
	p := &protocol{source: source, definitions: map[string]*definition{}}
	for _, spec := range schema.Specs() {
		described := method{Spec: spec, params: p.typeOf(spec.Params)}
		if spec.Result != nil {
			described.result = new(p.typeOf(spec.Result))
			described.result.nullable = spec.Result.Kind() == reflect.Pointer
		}
		p.methods = append(p.methods, described)
	}
	p.typeOf(reflect.TypeFor[schema.ErrorData]())
	return p
}

func (p *protocol) sorted() []*definition {
	return slices.SortedFunc(maps.Values(p.definitions), func(a, b *definition) int { return strings.Compare(a.name, b.name) })
}

func (p *protocol) typeOf(t reflect.Type) wireType {
	switch kind := t.Kind(); {
	case kind == reflect.Map:
		return wireType{shape: shapeMap, element: new(p.typeOf(t.Elem()))}
	case schema.IsOpaque(t):
		return wireType{shape: shapeAny}
	case kind == reflect.Pointer:
		return p.typeOf(t.Elem())
	case kind == reflect.Struct || len(p.source.values[t.Name()]) > 0:
		p.define(t)
		return wireType{shape: shapeNamed, name: t.Name()}
	case kind == reflect.String || (kind == reflect.Slice && t.Elem().Kind() == reflect.Uint8):
		return wireType{shape: shapeString}
	case kind == reflect.Slice:
		return wireType{shape: shapeList, element: new(p.typeOf(t.Elem()))}
	case kind == reflect.Bool:
		return wireType{shape: shapeBoolean}
	case kind == reflect.Float64:
		return wireType{shape: shapeNumber}
	default:
		return wireType{shape: shapeInteger}
	}
}

func (p *protocol) define(t reflect.Type) {
	if p.definitions[t.Name()] != nil {
		return
	}
	defined := &definition{name: t.Name(), comment: p.source.comments[t.Name()], values: p.source.values[t.Name()]}
	p.definitions[t.Name()] = defined
	if t.Kind() != reflect.Struct {
		return
	}
	for _, member := range schema.Fields(t) {
		defined.fields = append(defined.fields, field{
			name: member.Name, comment: p.source.comments[member.Owner.Name()+"."+member.Go.Name],
			optional: member.Optional, wireType: p.typeOf(member.Go.Type),
		})
	}
}

// notation is how one language writes types. Each format has one %s.
type notation struct {
	simple                          map[shape]string
	named, list, object, orNullType string
}

func (n notation) write(t wireType) string {
	fill := func(format, with string) string { return strings.ReplaceAll(format, "%s", with) }
	written := n.simple[t.shape]
	switch {
	case t.shape == shapeNamed:
		written = fill(n.named, t.name)
	case t.shape == shapeList:
		written = fill(n.list, n.write(*t.element))
	case t.shape == shapeMap:
		written = fill(n.object, n.write(*t.element))
	case written == "":
		written = string(t.shape)
	}
	if t.nullable {
		return fill(n.orNullType, written)
	}
	return written
}

func (f field) marked() string {
	if f.optional {
		return f.name + "?"
	}
	return f.name
}

func quoted(values []string, quote, separator string) string {
	return quote + strings.Join(values, quote+separator+quote) + quote
}
