// Package variables reads the variables that a user gives a box.
package variables

import (
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"

	"example.com/berth/sandbox/link"
)

var validName = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]*$`)

// Check refuses a name that no shell takes, or that the box's home or its way to the gate depends on.
func Check(name string) error {
	switch {
	case !validName.MatchString(name):
		return fmt.Errorf("%.50q is not the name of a variable", name)
	case name == "HOME" || strings.HasPrefix(name, "BERTH_") || slices.Contains([]string{"http_proxy", "https_proxy", "no_proxy"}, strings.ToLower(name)):
		return fmt.Errorf("%s is set by Berth", name)
	}
	return nil
}

// Literal is a variable whose value names no other.
func Literal(name, value string) link.Variable {
	return link.Variable{Name: name, Value: strings.ReplaceAll(value, "$", "$$")}
}

var quoted = regexp.MustCompile(`^(?:"(.*?)"|'(.*?)')(?:\s+#.*)?$`)

// Parse reads lines of NAME=value, as in a .env file. An error never repeats a value.
func Parse(text string) (all []link.Variable, err error) {
	for i, line := range strings.Split(strings.TrimPrefix(text, "\ufeff"), "\n") {
		if line = strings.TrimSpace(line); line == "" || line[0] == '#' {
			continue
		}
		name, value, ok := strings.Cut(strings.TrimPrefix(line, "export "), "=")
		if !ok || strings.ContainsRune(line, 0) {
			return nil, fmt.Errorf("line %d is not NAME=value", i+1)
		}
		name = strings.TrimSpace(name)
		if err := Check(name); err != nil {
			return nil, fmt.Errorf("line %d: %w", i+1, err)
		}
		bare, _, _ := strings.Cut(value, " #")
		value = strings.TrimSpace(value)
		switch inner := quoted.FindStringSubmatch(value); {
		case inner != nil && value[0] == '\'':
			all = append(all, Literal(name, inner[2]))
		case inner != nil:
			all = append(all, link.Variable{Name: name, Value: inner[1]})
		case strings.HasPrefix(value, `"`) || strings.HasPrefix(value, "'"):
			return nil, fmt.Errorf("line %d: a quote must end where the value does, on the same line", i+1)
		default:
			all = append(all, link.Variable{Name: name, Value: strings.TrimSpace(bare)})
		}
	}
	return all, nil
}

// Apply adds variables to an environment, in which later entries win.
func Apply(env []string, variables []link.Variable) []string {
	for _, variable := range variables {
		env = append(env, variable.Name+"="+os.Expand(variable.Value, func(name string) string {
			if name == "$" {
				return name
			}
			value, _ := Lookup(env, name)
			return value
		}))
	}
	return env
}

// Lookup finds a variable in such an environment.
func Lookup(env []string, name string) (string, bool) {
	for _, entry := range slices.Backward(env) {
		if value, ok := strings.CutPrefix(entry, name+"="); ok {
			return value, true
		}
	}
	return "", false
}
