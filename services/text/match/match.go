// Package match tests JSON objects against an expression in the Expr language (expr-lang.org).
//
// It adds SQL's three-valued logic to Expr: a condition on a missing or null field is neither true nor false. So neither
// `a != 1` nor `not (a > 1)` matches an object without a, and `a > 1 or b > 1` needs only one of the two fields.
//
// This file evaluates and, or and not. condition.go hands the conditions between those operators to Expr.
package match

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/expr-lang/expr/ast"
	"github.com/expr-lang/expr/parser"
)

// errMissingField stands for "unknown", the result of a condition on a field that the object lacks.
var errMissingField = errors.New("a field is missing")

// A predicate is a compiled part of an expression. Its boolean has no meaning when it returns an error.
type predicate func(object map[string]any) (bool, error)

// Expression is a compiled expression. It is safe for concurrent use.
type Expression struct{ predicate predicate }

// Compile returns an error for an expression that does not parse, or whose result cannot be true or false.
func Compile(source string) (*Expression, error) {
	tree, err := parser.Parse(source)
	if err != nil {
		return nil, fmt.Errorf("the expression %q: %s", source, firstLine(err))
	}
	compiled, err := compile(tree.Node)
	if err != nil {
		return nil, fmt.Errorf("the expression %q: %s", source, firstLine(err))
	}
	return &Expression{predicate: compiled}, nil
}

// firstLine drops the excerpt of the source that Expr puts under an error message.
func firstLine(err error) string {
	line, _, _ := strings.Cut(err.Error(), "\n")
	return line
}

// compile handles the logical operators itself, because Expr's have no "unknown".
func compile(node ast.Node) (predicate, error) {
	switch node := node.(type) {
	case *ast.UnaryNode:
		if node.Operator == "not" || node.Operator == "!" {
			return compileNot(node)
		}
	case *ast.BinaryNode:
		if slices.Contains([]string{"and", "&&", "or", "||"}, node.Operator) {
			return compileAndOr(node)
		}
	}
	return compileCondition(node)
}

func compileNot(node *ast.UnaryNode) (predicate, error) {
	operand, err := compile(node.Node)
	if err != nil {
		return nil, err
	}
	return func(object map[string]any) (bool, error) {
		result, err := operand(object)
		return !result, err
	}, nil
}

func compileAndOr(node *ast.BinaryNode) (predicate, error) {
	left, err := compile(node.Left)
	if err != nil {
		return nil, err
	}
	right, err := compile(node.Right)
	if err != nil {
		return nil, err
	}
	// One operand with the decisive value decides the result, even if the other is unknown: true for or, and false for and.
	decisive := node.Operator == "or" || node.Operator == "||"
	return func(object map[string]any) (bool, error) {
		leftResult, leftErr := left(object)
		if leftErr == nil && leftResult == decisive {
			return decisive, nil
		}
		rightResult, rightErr := right(object)
		if rightErr == nil && rightResult == decisive {
			return decisive, nil
		}
		if leftErr != nil {
			return false, leftErr
		}
		return !decisive, rightErr
	}, nil
}

// Matches tests a JSON object. It returns an error when a field's type does not suit the expression.
func (e *Expression) Matches(data []byte) (bool, error) {
	var object map[string]any
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	if err := decoder.Decode(&object); err != nil {
		return false, err
	}
	convertNumbers(object)
	matches, err := e.predicate(object)
	if errors.Is(err, errMissingField) {
		return false, nil
	}
	if err != nil {
		return false, fmt.Errorf("the expression cannot be applied: %s", firstLine(err))
	}
	return matches, nil
}

// convertNumbers replaces each json.Number in value, changing maps and slices in place.
// Whole numbers become integers, so that long ids compare exactly and % works.
func convertNumbers(value any) any {
	switch value := value.(type) {
	case json.Number:
		if integer, err := strconv.Atoi(value.String()); err == nil {
			return integer
		}
		float, _ := value.Float64() // a number out of range gives an infinity, which still compares correctly
		return float
	case map[string]any:
		for name, member := range value {
			value[name] = convertNumbers(member)
		}
	case []any:
		for i, element := range value {
			value[i] = convertNumbers(element)
		}
	}
	return value
}
