package openapi

import (
	"path"
	"strings"

	"github.com/labstack/echo/v4"
)

// lenientKey is an extension field of an operation. It marks one that has rules of its own for its query, as Frankfurter's do.
const lenientKey = "x-lenient"

// Route is an HTTP method in upper case, and a path in echo's syntax.
type Route struct{ Method, Path string }

// Query describes the query parameters of a route.
type Query struct {
	Names []string
	// MayBeEmpty lists those that have allowEmptyValue.
	MayBeEmpty []string
}

// QueryParameters returns the query parameters that each of the routes takes.
// A route that is lenient, or that the document lacks, has no entry.
func QueryParameters(routes []*echo.Route) (map[Route]Query, error) {
	doc, err := load(routes)
	if err != nil {
		return nil, err
	}
	shared, _ := doc.Components["parameters"].(object)
	queries := map[Route]Query{}
	for openAPIPath, item := range doc.Paths {
		for method, value := range item {
			operation, isOperation := value.(object)
			routePaths := echoPaths(openAPIPath, item)
			if !isOperation || operation[lenientKey] == true || !hasRoute(routes, method, routePaths) {
				continue
			}
			for _, routePath := range routePaths {
				queries[Route{strings.ToUpper(method), routePath}] = queryOf(operation, shared)
			}
		}
	}
	return queries, nil
}

// queryOf describes an operation's query parameters. shared has those that it may refer to.
func queryOf(operation, shared object) (query Query) {
	parameters, _ := operation["parameters"].([]any)
	for _, value := range parameters {
		parameter := value.(object)
		if reference, ok := parameter["$ref"].(string); ok {
			parameter = shared[path.Base(reference)].(object)
		}
		if parameter["in"] == "query" {
			query.Names = append(query.Names, parameter["name"].(string))
		}
		if parameter["allowEmptyValue"] == true {
			query.MayBeEmpty = append(query.MayBeEmpty, parameter["name"].(string))
		}
	}
	return query
}
