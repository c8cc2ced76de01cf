package main

import (
	"go/ast"
	"go/parser"
	"go/token"
	"path/filepath"
	"strconv"
	"strings"
)

// source is what reflection cannot tell about the wire types.
type source struct {
	// comments are by "Type" and "Type.Field".
	comments map[string]string
	// values are the string constants of each type.
	values map[string][]string
}

func readSource(dir string) (source, error) {
	found := source{comments: map[string]string{}, values: map[string][]string{}}
	paths, err := filepath.Glob(filepath.Join(dir, "*.go"))
	if err != nil {
		return found, err
	}
	for _, path := range paths {
		if strings.HasSuffix(path, "_test.go") {
			continue
		}
		file, err := parser.ParseFile(token.NewFileSet(), path, nil, parser.ParseComments)
		if err != nil {
			return found, err
		}
		for _, declaration := range file.Decls {
			if group, ok := declaration.(*ast.GenDecl); ok {
				found.add(group)
			}
		}
	}
	return found, nil
}

func (s source) add(group *ast.GenDecl) {
	for _, spec := range group.Specs {
		switch spec := spec.(type) {
		case *ast.TypeSpec:
			s.comments[spec.Name.Name] = text(group.Doc)
			if object, ok := spec.Type.(*ast.StructType); ok {
				for _, field := range object.Fields.List {
					for _, name := range field.Names {
						s.comments[spec.Name.Name+"."+name.Name] = text(field.Doc)
					}
				}
			}
		case *ast.ValueSpec:
			named, isNamed := spec.Type.(*ast.Ident)
			for _, value := range spec.Values {
				if literal, ok := value.(*ast.BasicLit); ok && isNamed && group.Tok == token.CONST && literal.Kind == token.STRING {
					unquoted, _ := strconv.Unquote(literal.Value)
					s.values[named.Name] = append(s.values[named.Name], unquoted)
				}
			}
		}
	}
}

func text(comment *ast.CommentGroup) string { return strings.Join(strings.Fields(comment.Text()), " ") }
