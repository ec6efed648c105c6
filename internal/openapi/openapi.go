// Package openapi serves /openapi.json, and knows from it which query parameters each route takes.
//
// The file openapi.yaml and the folder paths describe every HTTP route of every service. A process may run only some of the services,
// so [Handler] leaves out the operations that its router does not have.
// The routes of `heaviside tail` are in tailer.yaml instead, because its /status is not the reader's.
package openapi

import (
	"embed"
	"encoding/json"
	"fmt"
	"io/fs"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"

	"github.com/labstack/echo/v4"
	"go.yaml.in/yaml/v4"
)

//go:embed *.yaml paths
var sources embed.FS

// tailerRoute is a route that only a tailer with a port of its own has.
const tailerRoute = "/pause"

// routesKey is an extension field of an OpenAPI path item. It lists the echo routes that serve the path.
// It is needed only where the route is not simply the path with :name in place of {name}.
const routesKey = "x-routes"

var toEchoPath = strings.NewReplacer("{", ":", "}", "")

// document is an OpenAPI document. Only its paths are inspected, and the other parts are copied to the output as they are.
type document struct {
	OpenAPI    string              `yaml:"openapi" json:"openapi"`
	Info       object              `yaml:"info" json:"info"`
	Tags       []object            `yaml:"tags" json:"tags"`
	Paths      map[string]pathItem `yaml:"paths" json:"paths"`
	Components object              `yaml:"components" json:"components"`
}

type object = map[string]any

// pathItem maps each HTTP method, in lower case, to its operation. It may also have the key routesKey.
type pathItem = object

// Handler serves the description of the router's routes. It builds the description
// at the first request, by which time every service has added its routes.
func Handler(router *echo.Echo) echo.HandlerFunc {
	description := sync.OnceValues(func() ([]byte, error) { return describe(router.Routes()) })
	return func(c echo.Context) error {
		body, err := description()
		if err != nil {
			return err
		}
		return c.JSONBlob(http.StatusOK, body)
	}
}

// Whole returns the description of all the routes that `heaviside up` should have, as JSON.
func Whole() ([]byte, error) {
	doc, err := load(nil)
	if err != nil {
		return nil, err
	}
	return json.Marshal(doc)
}

// load returns the whole document, with the tailer's paths if the routes are a tailer's.
func load(routes []*echo.Route) (*document, error) {
	names, _ := fs.Glob(sources, "paths/*.yaml") // Only a malformed pattern is an error.
	if hasRoute(routes, http.MethodPost, []string{tailerRoute}) {
		names = append(names, "tailer.yaml")
	}
	doc, err := readFile("openapi.yaml")
	if err != nil {
		return nil, err
	}
	for _, name := range names {
		part, err := readFile(name)
		if err != nil {
			return nil, err
		}
		maps.Copy(doc.Paths, part.Paths)
		doc.Tags = append(doc.Tags, part.Tags...)
	}
	return doc, nil
}

func readFile(name string) (*document, error) {
	source, err := sources.ReadFile(name)
	if err != nil {
		return nil, err
	}
	var doc document
	if err := yaml.Unmarshal(source, &doc); err != nil {
		return nil, fmt.Errorf("read the OpenAPI file %s: %w", name, err)
	}
	return &doc, nil
}

// describe returns the document as JSON, with only the operations that the routes serve.
func describe(routes []*echo.Route) ([]byte, error) {
	doc, err := load(routes)
	if err != nil {
		return nil, err
	}
	for path, item := range doc.Paths {
		routePaths := echoPaths(path, item)
		delete(item, routesKey)
		for method := range item {
			if !hasRoute(routes, method, routePaths) {
				delete(item, method)
			}
		}
		if len(item) == 0 {
			delete(doc.Paths, path)
		}
	}
	return json.MarshalIndent(doc, "", "  ")
}

// echoPaths returns the paths, in echo's syntax, of the routes that would serve an OpenAPI path.
func echoPaths(path string, item pathItem) []string {
	listed, ok := item[routesKey].([]any)
	if !ok {
		return []string{toEchoPath.Replace(path)}
	}
	var paths []string
	for _, routePath := range listed {
		paths = append(paths, fmt.Sprint(routePath))
	}
	return paths
}

func hasRoute(routes []*echo.Route, method string, paths []string) bool {
	return slices.ContainsFunc(routes, func(route *echo.Route) bool {
		return strings.EqualFold(route.Method, method) && slices.Contains(paths, route.Path)
	})
}
