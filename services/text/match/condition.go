package match

import (
	"fmt"
	"slices"

	"github.com/expr-lang/expr"
	"github.com/expr-lang/expr/ast"
	"github.com/expr-lang/expr/types"
)

// compileCondition has Expr compile a part of an expression whose top operator is not and, or or not.
func compileCondition(node ast.Node) (predicate, error) {
	var fields fieldCollector
	ast.Walk(&node, &fields)
	// The fields are declared so that names such as count and type are not taken for Expr's built-in functions.
	env := types.Map{}
	for _, path := range fields.paths {
		env[path[0]] = types.Any
	}
	program, err := expr.Compile(node.String(), expr.Env(env), expr.AsBool())
	if err != nil {
		return nil, err
	}
	required := fields.paths
	if fields.handlesNil {
		required = nil
	}
	return func(object map[string]any) (bool, error) {
		for _, path := range required {
			if lookUp(object, path) == nil {
				return false, errMissingField
			}
		}
		value, err := expr.Run(program, object)
		if err != nil {
			return false, err
		}
		result, isBool := value.(bool)
		if !isBool {
			return false, fmt.Errorf("%s is not true or false", node)
		}
		return result, nil
	}, nil
}

// A fieldPath names a field of a nested object: a.b is {"a", "b"}.
type fieldPath []string

// A fieldCollector finds the fields that a condition reads, such as a and a.b for `a.b > 1`.
type fieldCollector struct {
	paths []fieldPath
	// handlesNil is set when the condition deals with missing fields itself, through nil or ??.
	handlesNil bool
}

// Visit implements [ast.Visitor]. A node is visited after its children,
// so the name of a function or a variable is first collected as a field, and then removed.
func (c *fieldCollector) Visit(node *ast.Node) {
	switch node := (*node).(type) {
	case *ast.NilNode:
		c.handlesNil = true
	case *ast.BinaryNode:
		if node.Operator == "??" {
			c.handlesNil = true
		}
	case *ast.CallNode:
		c.remove(pathOf(node.Callee))
	case *ast.VariableDeclaratorNode:
		c.remove(fieldPath{node.Name})
	default:
		if path := pathOf(node); path != nil {
			c.paths = append(c.paths, path)
		}
	}
}

// remove drops the paths that start with prefix. A nil prefix drops none.
func (c *fieldCollector) remove(prefix fieldPath) {
	if prefix == nil {
		return
	}
	c.paths = slices.DeleteFunc(c.paths, func(path fieldPath) bool {
		return len(path) >= len(prefix) && slices.Equal(path[:len(prefix)], prefix)
	})
}

// pathOf returns the path that a node such as `a.b` or `$env["pin number"]` reads, and nil for any other node.
// In Expr, $env is the whole object.
func pathOf(node ast.Node) fieldPath {
	switch node := node.(type) {
	case *ast.IdentifierNode:
		if node.Value != "$env" {
			return fieldPath{node.Value}
		}
	case *ast.MemberNode:
		name, isConstant := node.Property.(*ast.StringNode)
		if !isConstant {
			return nil
		}
		parent := pathOf(node.Node)
		if parent != nil || node.Node.String() == "$env" {
			return append(parent, name.Value)
		}
	}
	return nil
}

// lookUp returns the value at path, or nil if it is missing or null.
func lookUp(value any, path fieldPath) any {
	for _, name := range path {
		object, _ := value.(map[string]any)
		value = object[name]
	}
	return value
}
