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

// The label that a server stores is not always the one that a statement has. The server converts it from the client's
// character set to the connection's, and then to the column's, and each conversion puts "?" for a character that it
// cannot represent. The functions here repeat those conversions. Their list of character sets is called a route.

// labelLiteral is a label as a statement gives it: text in UTF-8, or the bytes of a literal such as x'41'.
type labelLiteral struct {
	value   string
	isBytes bool
}

// uncertainError says why a statement's outcome is not certain. Unlike a failed query, it makes the table unknown.
type uncertainError string

func (e uncertainError) Error() string { return string(e) }

const errLabelNotText = uncertainError("a label has bytes that are not text")

// recodeLabels gives a column the labels that the server stored for it.
func (c *Catalog) recodeLabels(ctx context.Context, column *schema.Column, edited columnEdit, statement binlog.Statement) error {
	if edited.kept {
		return c.reinterpretLabels(ctx, column, canonicalCharset(edited.Charset))
	}
	column.Labels = make([]string, len(edited.literals))
	for i, literal := range edited.literals {
		label, err := c.storedLabel(ctx, literal, canonicalCharset(column.Charset), statement)
		if err != nil {
			return err
		}
		column.Labels[i] = label
	}
	return nil
}

// storedLabel returns the label that a literal becomes in a column with the given character set.
func (c *Catalog) storedLabel(ctx context.Context, literal labelLiteral, charset string, statement binlog.Statement) (string, error) {
	var route []string
	switch {
	case literal.isBytes:
		route = []string{binaryCharset, charset}
	case statement.Author == binlog.Client:
		route = []string{cmp.Or(statement.ClientCharset, "utf8mb4"), cmp.Or(statement.ConnectionCharset, "utf8mb4"), charset}
	default:
		return literal.value, nil // the server wrote the statement, from the label that it had stored
	}
	label, err := c.recode(ctx, literal.value, route)
	if err != nil {
		return "", err
	}
	if charset != binaryCharset {
		label = strings.TrimRight(label, " ")
	}
	return label, nil
}

// reinterpretLabels does to labels what CONVERT TO does: it keeps their bytes, and reads them in the new character set.
func (c *Catalog) reinterpretLabels(ctx context.Context, column *schema.Column, oldCharset string) error {
	if !extendsASCII(oldCharset) || !extendsASCII(column.Charset) {
		return uncertainError("CONVERT TO garbles its labels")
	}
	column.Labels = slices.Clone(column.Labels)
	for i, label := range column.Labels {
		recoded, err := c.recode(ctx, label, []string{oldCharset, binaryCharset, canonicalCharset(column.Charset)})
		if err != nil {
			return err
		}
		column.Labels[i] = recoded
	}
	return nil
}

// recode returns a label, in UTF-8, as it reads once it has passed through a route of character sets. The character set
// after "binary" takes the bytes as they are. The given label is in UTF-8, or is bytes if the route starts with "binary".
// recode may change the route.
func (c *Catalog) recode(ctx context.Context, label string, route []string) (string, error) {
	route = slices.Compact(route)
	if !slices.ContainsFunc(route, func(charset string) bool { return mayChangeLabel(charset, label) }) {
		return label, nil
	}
	switch {
	case slices.ContainsFunc(route, func(charset string) bool { return !isKnownCharset(charset) }):
		return "", uncertainError("the character set of a label is not known")
	case route[0] != binaryCharset && isIllFormed(label):
		return "", errLabelNotText
	case sameCharset(route[0], "utf8mb3") && hasFourByteChar(label):
		// The client sent UTF-8 and declared it as utf8mb3, in which such a character is four invalid bytes.
		// A conversion replaces each of them. With no conversion, they are stored as they are.
		if len(route) == 1 || route[1] == binaryCharset {
			return "", errLabelNotText
		}
		label = maskEachByte(label)
	}

	last := len(route) - 1
	columnCharset := route[last]
	if last > 0 && route[last-1] == binaryCharset {
		route = route[:last] // the column takes the bytes unconverted
	}
	stored, err := c.convertOnServer(ctx, label, route)
	if err != nil {
		return "", err
	}
	if len(stored)%minBytesPerChar(columnCharset) != 0 {
		return "", uncertainError("a label's bytes are not whole characters")
	}
	return row.LabelToUTF8(columnCharset, stored), nil
}

// mayChangeLabel is false if a label's UTF-8 bytes certainly mean the same in a character set.
func mayChangeLabel(charset, label string) bool {
	switch canonicalCharset(charset) {
	case "utf8mb4", binaryCharset:
		return isIllFormed(label)
	case "utf8mb3":
		return isIllFormed(label) || hasFourByteChar(label)
	}
	return !isASCII(label) || !extendsASCII(charset)
}

// maskEachByte replaces each byte of a four-byte character with "?".
func maskEachByte(label string) string {
	var masked strings.Builder
	for _, char := range label {
		if isFourByteChar(char) {
			masked.WriteString("????")
		} else {
			masked.WriteRune(char)
		}
	}
	return masked.String()
}

// convertOnServer returns a label's bytes at the end of a route. It has the server convert them, since the server's own
// tables decide the result. Those never change, so today's result also holds for a backlog.
func (c *Catalog) convertOnServer(ctx context.Context, label string, route []string) ([]byte, error) {
	if slices.Equal(route, []string{binaryCharset}) {
		return []byte(label), nil
	}
	expression := fmt.Sprintf("x'%x'", label)
	if route[0] != binaryCharset {
		expression = "_utf8mb4 " + expression
	}
	for _, charset := range route {
		expression = fmt.Sprintf("CONVERT(%s USING %s)", expression, charset)
	}
	if err := c.announceWait(ctx); err != nil {
		return nil, err
	}
	var stored []byte
	if err := c.server.DB.QueryRowContext(ctx, "SELECT CAST("+expression+" AS BINARY)").Scan(&stored); err != nil {
		return nil, fmt.Errorf("convert a label to %s: %w", route[len(route)-1], err)
	}
	if stored == nil && label != "" { // CONVERT gives NULL for bytes that are invalid in a character set
		return nil, errLabelNotText
	}
	return stored, nil
}
