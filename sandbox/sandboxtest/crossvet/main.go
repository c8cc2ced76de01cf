// Crossvet type-checks this module and its tests for other systems, and runs the analyzers of `go vet` on them.
// `go vet` itself would first compile every dependency for each system, which takes minutes. This reads only their declarations.
//
// Usage, in the module's root: crossvet GOOS/GOARCH...
package main

import (
	"errors"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/tools/go/analysis/checker"
	"golang.org/x/tools/go/analysis/suite/vet"
	"golang.org/x/tools/go/packages"
)

func main() {
	status := 0
	for _, platform := range os.Args[1:] {
		findings, err := check(".", platform)
		if err != nil {
			findings = []string{err.Error()}
		}
		for _, finding := range findings {
			fmt.Fprintf(os.Stderr, "%s: %s\n", platform, finding)
			status = 1
		}
	}
	os.Exit(status)
}

func check(dir, platform string) (findings []string, err error) {
	roots, err := load(dir, platform)
	if err != nil {
		return nil, err
	}
	for p := range packages.Postorder(roots) {
		ours := p.Module != nil && p.Module.Main
		for _, fault := range p.Errors {
			// Without their bodies, dependencies have type errors of no meaning, such as unused imports.
			if ours || fault.Kind != packages.TypeError {
				findings = append(findings, fault.Error())
			}
		}
		if p.IllTyped = false; !ours {
			p.Syntax, p.TypeErrors = nil, nil
		}
	}
	if findings == nil {
		findings, err = analyze(roots)
	}
	slices.Sort(findings)
	return slices.Compact(findings), err // A package is loaded with its tests and without.
}

func load(dir, platform string) ([]*packages.Package, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	system, processor, _ := strings.Cut(platform, "/")
	roots, err := packages.Load(&packages.Config{
		Mode: packages.LoadAllSyntax | packages.NeedModule, Dir: dir, Tests: true,
		Env: append(os.Environ(), "GOOS="+system, "GOARCH="+processor, "CGO_ENABLED=0"),
		ParseFile: func(files *token.FileSet, name string, source []byte) (*ast.File, error) {
			// The generated main function of a test is in the build cache, without an extension.
			if strings.HasPrefix(name, dir+string(filepath.Separator)) || filepath.Ext(name) == "" {
				return parser.ParseFile(files, name, source, parser.ParseComments)
			}
			file, err := parser.ParseFile(files, name, source, parser.SkipObjectResolution)
			for _, declaration := range file.Decls {
				if function, ok := declaration.(*ast.FuncDecl); ok {
					function.Body = nil
				}
			}
			return file, err
		},
	}, "./...")
	if err == nil && len(roots) == 0 {
		err = errors.New("no packages were found; run this in the module's root, with a platform that `go tool dist list` names")
	}
	return roots, err
}

func analyze(roots []*packages.Package) (findings []string, err error) {
	graph, err := checker.Analyze(vet.Suite, roots, nil)
	if err != nil {
		return nil, err
	}
	for _, action := range graph.Roots {
		if action.Err != nil {
			findings = append(findings, fmt.Sprintf("%s: %v", action, action.Err))
		}
		for _, diagnostic := range action.Diagnostics {
			findings = append(findings, fmt.Sprintf("%s: %s", action.Package.Fset.Position(diagnostic.Pos), diagnostic.Message))
		}
	}
	return findings, nil
}
