package servertest

import (
	"encoding/json"
	"path"
	"slices"
	"strings"
	"testing"

	"example.com/berth/schema"
)

type shape struct {
	Ref                  string `json:"$ref"`
	Type                 any
	Properties           map[string]*shape
	Required             []string
	Items                *shape
	AdditionalProperties *shape
}

// UnmarshalJSON takes a schema that is a boolean for one that says nothing.
func (s *shape) UnmarshalJSON(text []byte) error {
	if text[0] != '{' {
		return nil
	}
	type fields shape
	return json.Unmarshal(text, (*fields)(s))
}

type rpcMethod struct {
	Name   string
	Kind   string `json:"x-kind"`
	Params []struct {
		Name     string
		Required bool
		Schema   *shape
	}
	Result struct{ Schema *shape }
}

type openRPC struct {
	Methods    []rpcMethod
	Components struct{ Schemas map[string]*shape }
}

func (m rpcMethod) params() *shape {
	all := &shape{Properties: map[string]*shape{}}
	for _, param := range m.Params {
		if all.Properties[param.Name] = param.Schema; param.Required {
			all.Required = append(all.Required, param.Name)
		}
	}
	return all
}

// breaks lists the ways in which a program written against one description would fail against another.
func breaks(then, now openRPC) (found []string) {
	resolve := func(document openRPC, s *shape) *shape {
		if s != nil && s.Ref != "" {
			return document.Components.Schemas[path.Base(s.Ref)]
		}
		return s
	}
	var compare func(at string, old, current *shape, toServer bool)
	compare = func(at string, old, current *shape, toServer bool) {
		old, current = resolve(then, old), resolve(now, current)
		if old == nil || strings.Count(at, ".") > 12 { // A type may hold itself.
			return
		}
		if current == nil || missingFrom(current.Type, old.Type, "") != "" {
			found = append(found, at+" is gone or has another type")
			return
		}
		for name := range current.Properties {
			was, is := slices.Contains(old.Required, name), slices.Contains(current.Required, name)
			if was != is && is == toServer {
				found = append(found, at+"."+name+" has become required of the client, or optional for the server")
			}
		}
		for name, property := range old.Properties {
			compare(at+"."+name, property, current.Properties[name], toServer)
		}
		compare(at+".[]", old.Items, current.Items, toServer)
		compare(at+".*", old.AdditionalProperties, current.AdditionalProperties, toServer)
	}
	for _, old := range then.Methods {
		i := slices.IndexFunc(now.Methods, func(m rpcMethod) bool { return m.Name == old.Name && strings.Contains(m.Kind, old.Kind) })
		if i < 0 {
			found = append(found, old.Name+" is gone, or is sent in another way")
			continue
		}
		fromServer := strings.Contains(old.Kind, "from the server")
		compare(old.Name+" params", old.params(), now.Methods[i].params(), !fromServer)
		compare(old.Name+" result", old.Result.Schema, now.Methods[i].Result.Schema, fromServer)
	}
	return found
}

func TestABreakOfTheProtocolIsNoticed(t *testing.T) {
	for want, change := range map[string]func(*openRPC){
		"is gone, or is sent": func(d *openRPC) { d.Methods = d.Methods[1:] },
		"changes.[].path is":  func(d *openRPC) { delete(d.Components.Schemas["Change"].Properties, "path") },
		"action is gone":      func(d *openRPC) { d.Components.Schemas["ChangeAction"].Type = "integer" },
		"path has become":     func(d *openRPC) { d.Components.Schemas["Change"].Required = nil },
		"folder has become":   func(d *openRPC) { d.Components.Schemas["RepositorySource"].Required = []string{"folder"} },
	} {
		var then, now openRPC
		_, _ = json.Unmarshal(schema.OpenRPC, &then), json.Unmarshal(schema.OpenRPC, &now)
		change(&now)
		contains(t, strings.Join(breaks(then, now), "\n"), want)
	}
}
