package main

import (
	"encoding/json"
	"strconv"

	"github.com/google/jsonschema-go/jsonschema"

	"example.com/berth/schema"
)

type contentDescriptor struct {
	Name        string             `json:"name"`
	Description string             `json:"description,omitempty"`
	Required    bool               `json:"required,omitempty"`
	Schema      *jsonschema.Schema `json:"schema"`
}

type rpcMethod struct {
	Name           string              `json:"name"`
	Description    string              `json:"description"`
	Kind           string              `json:"x-kind"`
	ParamStructure string              `json:"paramStructure"`
	Params         []contentDescriptor `json:"params"`
	Result         *contentDescriptor  `json:"result,omitempty"`
}

func (p *protocol) openRPC() (string, error) {
	var methods []rpcMethod
	for _, m := range p.methods {
		described := rpcMethod{Name: m.Name, Description: m.Summary, Kind: m.kind(), ParamStructure: "by-name", Params: []contentDescriptor{}}
		for _, f := range p.definitions[m.params.name].fields {
			described.Params = append(described.Params, contentDescriptor{f.name, f.comment, !f.optional, f.jsonSchema()})
		}
		if m.result != nil {
			described.Result = &contentDescriptor{Name: "result", Schema: m.result.jsonSchema()}
		}
		methods = append(methods, described)
	}
	schemas := map[string]*jsonschema.Schema{}
	for name, defined := range p.definitions {
		schemas[name] = defined.jsonSchema()
	}
	document, err := json.MarshalIndent(map[string]any{
		"openrpc":    "1.3.2",
		"info":       map[string]string{"title": "Berth", "version": strconv.Itoa(schema.ProtocolVersion), "description": notice},
		"methods":    methods,
		"components": map[string]any{"schemas": schemas},
	}, "", "  ")
	return string(document) + "\n", err
}

func (d *definition) jsonSchema() *jsonschema.Schema {
	described := &jsonschema.Schema{Type: "object", Description: d.comment, Properties: map[string]*jsonschema.Schema{}}
	if d.values != nil {
		// Examples rather than an enum: later versions add values.
		described.Type, described.Properties = "string", nil
		for _, value := range d.values {
			described.Examples = append(described.Examples, value)
		}
	}
	for _, f := range d.fields {
		property := f.jsonSchema()
		property.Description = f.comment
		described.Properties[f.name], described.PropertyOrder = property, append(described.PropertyOrder, f.name)
		if !f.optional {
			described.Required = append(described.Required, f.name)
		}
	}
	return described
}

func (t wireType) jsonSchema() *jsonschema.Schema {
	described := &jsonschema.Schema{Type: string(t.shape)}
	switch t.shape {
	case shapeAny:
		described.Type = ""
	case shapeNamed:
		described = &jsonschema.Schema{Ref: "#/components/schemas/" + t.name}
	case shapeList:
		described.Items = t.element.jsonSchema()
	case shapeMap:
		described.AdditionalProperties = t.element.jsonSchema()
	default:
	}
	if t.nullable {
		return &jsonschema.Schema{OneOf: []*jsonschema.Schema{described, {Type: "null"}}}
	}
	return described
}
