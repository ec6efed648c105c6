package cascade

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"

	"heaviside/binlog"
	"heaviside/binlog/row"
	"heaviside/internal/sqlrows"
)

// maxCachedAnswers bounds the memory for what the server has said about one collation.
const maxCachedAnswers = 1 << 14

// collation compares text as the server does, by asking it. It is safe for concurrent use.
//
// Equal strings have the same primary weights, so those serve as a hash. For ASCII they come from a table, and cost no query.
// Whether two different strings with the same weights are equal is a rare question, which the server answers.
type collation struct {
	server        *binlog.Server
	name, charset string

	mu sync.Mutex
	// ascii has the weights of each ASCII character. It is nil until the first use.
	ascii [][]byte
	// byCharacter says that the weights of ASCII text are those of its characters. That is not so where "ch" is one letter.
	byCharacter bool
	// answers has the values of the expressions that were asked for lately.
	answers map[string]string
}

// collationOf returns nil for a column whose values equal those of the referenced column only if their bytes do.
func (d *definitions) collationOf(c, referenced *column) *collation {
	// Under a binary collation only trailing spaces can differ, and a CHAR is read without them.
	bothFixed := c.SQLType == "char" && referenced.SQLType == "char"
	if c.Kind() != row.KindText || isBinary(c.collation) && (bothFixed || !padsSpaces(c.collation)) {
		return nil
	}
	if d.collations[c.collation] == nil {
		d.collations[c.collation] = &collation{server: d.cfg.Server, name: c.collation, charset: c.Charset, answers: map[string]string{}}
	}
	return d.collations[c.collation]
}

func isBinary(collation string) bool { return strings.HasSuffix(collation, "_bin") }

// padsSpaces reports whether a collation ignores trailing spaces.
func padsSpaces(collation string) bool {
	return !strings.Contains(collation, "_0900_") && !strings.Contains(collation, "_nopad_")
}

func minCharacterBytes(charset string) int {
	switch charset {
	case "ucs2", "utf16", "utf16le":
		return 2
	case "utf32":
		return 4
	default:
		return 1
	}
}

// appendWeights appends the primary weights of text, without those of trailing spaces.
func (c *collation) appendWeights(ctx context.Context, dst, text []byte) ([]byte, error) {
	extendsASCII := minCharacterBytes(c.charset) == 1
	if extendsASCII && isBinary(c.name) {
		return append(dst, bytes.TrimRight(text, " ")...), nil
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.ascii == nil {
		if err := c.learnASCII(ctx); err != nil {
			return nil, err
		}
	}
	if extendsASCII && c.byCharacter && !slices.ContainsFunc(text, func(b byte) bool { return b >= utf8.RuneSelf }) {
		return c.trimSpaces(c.appendASCIIWeights(dst, text)), nil
	}
	weights, err := c.ask(ctx, c.weightsOf(c.literal(text)))
	return c.trimSpaces(append(dst, c.primaryLevel(weights)...)), err
}

func (c *collation) appendASCIIWeights(dst, text []byte) []byte {
	for _, char := range text {
		dst = append(dst, c.ascii[char]...)
	}
	return dst
}

func (c *collation) trimSpaces(weights []byte) []byte {
	space := c.ascii[' ']
	for len(space) > 0 && bytes.HasSuffix(weights, space) {
		weights = weights[:len(weights)-len(space)]
	}
	return weights
}

// learnASCII asks for the weights of each ASCII character, and of a text that has every pair of them.
func (c *collation) learnASCII(ctx context.Context) error {
	weightsOfASCII := func(text ...byte) string {
		return c.weightsOf(fmt.Sprintf("CONVERT(_ascii X'%x' USING %s) COLLATE %s", text, c.charset, c.name))
	}
	var expressions []string
	var pairs []byte
	for first := range byte(utf8.RuneSelf) {
		expressions = append(expressions, weightsOfASCII(first))
		for second := range byte(utf8.RuneSelf) {
			pairs = append(pairs, first, second)
		}
	}
	weights, err := c.selectAll(ctx, append(expressions, weightsOfASCII(pairs...)))
	if err != nil {
		return err
	}
	for char := range utf8.RuneSelf {
		c.ascii = append(c.ascii, []byte(c.primaryLevel(weights[char])))
	}
	// swe7 has letters in the places of some ASCII characters.
	c.byCharacter = c.charset != "swe7" && c.primaryLevel(weights[utf8.RuneSelf]) == string(c.appendASCIIWeights(nil, pairs))
	return nil
}

// equal reports whether the server takes two strings for equal.
func (c *collation) equal(ctx context.Context, a, b []byte) (bool, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	answer, err := c.ask(ctx, c.literal(a)+" = "+c.literal(b))
	return answer == "1", err
}

func (c *collation) literal(text []byte) string {
	return fmt.Sprintf("_%s X'%x' COLLATE %s", c.charset, text, c.name)
}

func (c *collation) weightsOf(expression string) string {
	return "WEIGHT_STRING(" + expression + " /*M! LEVEL 1 */)"
}

// primaryLevel cuts off the weights for accents and case, which MySQL puts after a weight of zero.
func (c *collation) primaryLevel(weights string) string {
	if c.server.MariaDB || !strings.Contains(c.name, "_0900_as_") {
		return weights
	}
	for end := 0; end+2 <= len(weights); end += 2 {
		if weights[end:end+2] == "\x00\x00" {
			return weights[:end]
		}
	}
	return weights
}

// ask returns the value of an expression.
func (c *collation) ask(ctx context.Context, expression string) (string, error) {
	if answer, known := c.answers[expression]; known {
		return answer, nil
	}
	answers, err := c.selectAll(ctx, []string{expression})
	if err != nil {
		return "", err
	}
	if len(c.answers) >= maxCachedAnswers {
		clear(c.answers)
	}
	c.answers[expression] = answers[0]
	return answers[0], nil
}

func (c *collation) selectAll(ctx context.Context, expressions []string) ([]string, error) {
	rows, err := sqlrows.AllText(ctx, c.server.DB, "SELECT "+strings.Join(expressions, " AS answer, ")+" AS answer")
	if err != nil {
		return nil, fmt.Errorf("compare the values of a foreign key under %s: %w", c.name, err)
	}
	return rows[0], nil
}
