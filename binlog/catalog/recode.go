package catalog

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"heaviside/binlog"
	"heaviside/binlog/catalog/schema"
	"heaviside/binlog/row"
)

// literal is a label as a statement gives it: text in UTF-8, or the bytes of x'41'.
type literal struct {
	value string
	bytes bool
}

// unsureError says why a statement's outcome is not certain. It is no passing fault.
type unsureError string

func (e unsureError) Error() string { return string(e) }

// recodeLabels gives a column the labels that the server stored for it.
func (c *Catalog) recodeLabels(ctx context.Context, column *schema.Column, edited columnEdit, s binlog.Statement) error {
	charset := canonical(column.Charset)
	if edited.kept {
		return c.reinterpretLabels(ctx, column, canonical(edited.Charset))
	}
	column.Labels = make([]string, len(edited.literals))
	for i, l := range edited.literals {
		route := []string{cmp.Or(s.ClientCharset, "utf8mb4"), cmp.Or(s.ConnectionCharset, "utf8mb4"), charset}
		switch {
		case l.bytes:
			route = []string{binary, charset}
		case s.Author != binlog.Client: // the server wrote down what it had stored
			column.Labels[i] = l.value
			continue
		}
		label, err := c.recode(ctx, l.value, route)
		if err != nil {
			return err
		}
		if charset != binary {
			label = strings.TrimRight(label, " ")
		}
		column.Labels[i] = label
	}
	return nil
}

// reinterpretLabels does what CONVERT TO does: it keeps the labels' bytes, and changes their meaning.
func (c *Catalog) reinterpretLabels(ctx context.Context, column *schema.Column, was string) (err error) {
	if !extendsASCII(was) || !extendsASCII(column.Charset) {
		return unsureError("CONVERT TO garbles its labels")
	}
	column.Labels = slices.Clone(column.Labels)
	for i, label := range column.Labels {
		if column.Labels[i], err = c.recode(ctx, label, []string{was, binary, canonical(column.Charset)}); err != nil {
			return err
		}
	}
	return nil
}

// recode returns a label as it reads once it has passed through a route of
// character sets. Each puts "?" for what it cannot hold, and the one after
// "binary" takes the bytes as they are. The label is in UTF-8, or is bytes if
// the route starts with "binary".
func (c *Catalog) recode(ctx context.Context, label string, route []string) (string, error) {
	route = slices.Compact(route)
	if !slices.ContainsFunc(route, func(charset string) bool { return !keepsLabel(charset, label) }) {
		return label, nil
	}
	switch {
	case slices.ContainsFunc(route, func(charset string) bool { return charBytes(charset) == 0 }):
		return "", unsureError("the character set of a label is not known")
	case route[0] != binary && isIllFormed(label):
		return "", unsureError("a label has bytes that are not text")
	case canonical(route[0]) == "utf8mb3" && strings.ContainsFunc(label, isFourBytes):
		// The client called its UTF-8 utf8mb3, in which such a character is four bad bytes.
		if len(route) == 1 || route[1] == binary {
			return "", unsureError("a label has bytes that are not text")
		}
		label = maskBytes(label)
	}
	last := route[len(route)-1]
	if n := len(route) - 1; n > 0 && route[n-1] == binary {
		route = route[:n]
	}
	stored, err := c.convert(ctx, label, route)
	if err != nil {
		return "", err
	}
	if len(stored)%leastBytes(last) != 0 {
		return "", unsureError("a label's bytes are not whole characters")
	}
	return row.LabelToUTF8(last, stored), nil
}

// keepsLabel reports whether a label's UTF-8 means the same in a character set.
func keepsLabel(charset, label string) bool {
	switch canonical(charset) {
	case "utf8mb4", binary:
		return !isIllFormed(label)
	case "utf8mb3":
		return !isIllFormed(label) && !strings.ContainsFunc(label, isFourBytes)
	}
	return isASCII(label) && extendsASCII(charset)
}

// maskBytes puts a "?" for each byte of a character of four bytes.
func maskBytes(label string) string {
	var b strings.Builder
	for _, r := range label {
		if isFourBytes(r) {
			b.WriteString("????")
		} else {
			b.WriteRune(r)
		}
	}
	return b.String()
}

// convert returns a label's bytes at the end of a route. The server's own
// conversion decides, which never changes.
func (c *Catalog) convert(ctx context.Context, label string, route []string) (stored []byte, err error) {
	if slices.Equal(route, []string{binary}) {
		return []byte(label), nil
	}
	expression := fmt.Sprintf("x'%x'", label)
	if route[0] != binary {
		expression = "_utf8mb4 " + expression
	}
	for _, charset := range route {
		expression = fmt.Sprintf("CONVERT(%s USING %s)", expression, charset)
	}
	if err := c.announceWait(ctx); err != nil {
		return nil, err
	}
	if err := c.server.DB.QueryRowContext(ctx, "SELECT CAST("+expression+" AS BINARY)").Scan(&stored); err != nil {
		return nil, fmt.Errorf("convert a label to %s: %w", route[len(route)-1], err)
	}
	if stored == nil && label != "" {
		return nil, unsureError("a label has bytes that are not text")
	}
	return stored, nil
}
