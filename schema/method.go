// Package schema is the single definition of the protocol between editors and `berth serve`.
// Its doc comments are published: `make generate` copies them into the reference and the clients' types.
package schema

import (
	_ "embed" // for the OpenRPC document
	"reflect"
	"slices"
	"strings"
)

// ProtocolVersion changes only if a program written for an earlier version would break.
const ProtocolVersion = 1

// OpenRPC is the generated description of every method.
//
//go:embed openrpc.json
var OpenRPC []byte

// Method is a method with params P and result R.
type Method[P, R any] struct{ Spec }

// Spec describes a method without its Go types.
type Spec struct {
	Name    string
	Summary string
	Params  reflect.Type
	// Result is nil for a method that is only ever a notification.
	Result reflect.Type
	// Changes marks a request that may also be sent as a notification.
	Changes    bool
	FromServer bool
}

// Empty is an object with no fields.
type Empty struct{}

var specs []Spec

// Specs lists every method, by name.
func Specs() []Spec {
	return slices.SortedFunc(slices.Values(specs), func(a, b Spec) int { return strings.Compare(a.Name, b.Name) })
}

func declare[P, R any](spec Spec) Method[P, R] {
	spec.Params = reflect.TypeFor[P]()
	specs = append(specs, spec)
	return Method[P, R]{spec}
}

// query declares a request that only reads.
func query[P, R any](name, summary string) Method[P, R] {
	return declare[P, R](Spec{Name: name, Summary: summary, Result: reflect.TypeFor[R]()})
}

// command declares a request that changes something.
func command[P, R any](name, summary string) Method[P, R] {
	return declare[P, R](Spec{Name: name, Summary: summary, Result: reflect.TypeFor[R](), Changes: true})
}

// clientNotification declares a notification to the server.
func clientNotification[P any](name, summary string) Method[P, Empty] {
	return declare[P, Empty](Spec{Name: name, Summary: summary})
}

// serverNotification declares a notification to the client.
func serverNotification[P any](name, summary string) Method[P, Empty] {
	return declare[P, Empty](Spec{Name: name, Summary: summary, FromServer: true})
}

// serverRequest declares a request to the client.
func serverRequest[P, R any](name, summary string) Method[P, R] {
	return declare[P, R](Spec{Name: name, Summary: summary, Result: reflect.TypeFor[R](), FromServer: true})
}
