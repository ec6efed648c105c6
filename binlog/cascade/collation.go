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

const (
	// maxCachedAnswers bounds the memory for what the server has said about one collation.
	maxCachedAnswers = 1 << 14
	// textsPerQuery keeps a query for keys of the greatest length under the smallest default of max_allowed_packet, 4 MiB.
	textsPerQuery = 500
)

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
	// weights has the primary weights of the texts that were asked about lately, and comparisons the results for pairs of them.
	weights     map[string]string
	comparisons map[[2]string]bool
}

// collationOf returns nil for a column whose values equal those of the referenced column only if their bytes do.
func (d *definitions) collationOf(c, referenced *column) *collation {
	// Under a binary collation only trailing spaces can differ, and a CHAR is read without them.
	bothFixed := c.SQLType == "char" && referenced.SQLType == "char"
	if c.Kind() != row.KindText || isBinary(c.collation) && (bothFixed || !padsSpaces(c.collation)) {
		return nil
	}
	if d.collations[c.collation] == nil {
		d.collations[c.collation] = &collation{
			server: d.cfg.Server, name: c.collation, charset: c.Charset, weights: map[string]string{}, comparisons: map[[2]string]bool{},
		}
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
	if c.weighsBytes() {
		return append(dst, bytes.TrimRight(text, " ")...), nil
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if err := c.learnASCII(ctx); err != nil {
		return nil, err
	}
	if c.hasTableFor(text) {
		return c.trimSpaces(c.appendASCIIWeights(dst, text)), nil
	}
	if _, known := c.weights[string(text)]; !known {
		if err := c.learnWeights(ctx, [][]byte{text}); err != nil {
			return nil, err
		}
	}
	return c.trimSpaces(append(dst, c.weights[string(text)]...)), nil
}

// prepare asks for the weights of up to textsPerQuery texts at once, so that appendWeights need not ask for each.
func (c *collation) prepare(ctx context.Context, texts [][]byte) error {
	if c.weighsBytes() {
		return nil
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if err := c.learnASCII(ctx); err != nil {
		return err
	}
	return c.learnWeights(ctx, slices.DeleteFunc(texts, c.hasTableFor))
}

// weighsBytes reports whether a text's bytes can serve as its weights.
func (c *collation) weighsBytes() bool { return minCharacterBytes(c.charset) == 1 && isBinary(c.name) }

// hasTableFor reports whether the weights of a text follow from c.ascii.
func (c *collation) hasTableFor(text []byte) bool {
	return c.byCharacter && !slices.ContainsFunc(text, func(b byte) bool { return b >= utf8.RuneSelf })
}

// learnWeights sees to it that c.weights has some texts, with at most one query.
func (c *collation) learnWeights(ctx context.Context, texts [][]byte) error {
	if len(c.weights) >= maxCachedAnswers {
		clear(c.weights)
	}
	var unknown, expressions []string
	for _, text := range texts {
		if _, known := c.weights[string(text)]; !known {
			unknown = append(unknown, string(text))
			expressions = append(expressions, c.weightsOf(c.literal(text)))
		}
	}
	if len(unknown) == 0 {
		return nil
	}
	answers, err := c.selectAll(ctx, expressions)
	for i, weights := range answers {
		c.weights[unknown[i]] = c.primaryLevel(weights)
	}
	return err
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

// learnASCII asks for the weights of each ASCII character, and of a text that has every pair of them. It asks only once.
func (c *collation) learnASCII(ctx context.Context) error {
	if c.ascii != nil {
		return nil
	}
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
	extendsASCII := minCharacterBytes(c.charset) == 1 && c.charset != "swe7"
	c.byCharacter = extendsASCII && c.primaryLevel(weights[utf8.RuneSelf]) == string(c.appendASCIIWeights(nil, pairs))
	return nil
}

// equal reports whether the server takes two strings for equal.
func (c *collation) equal(ctx context.Context, a, b []byte) (bool, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	pair := [2]string{string(a), string(b)}
	if equal, known := c.comparisons[pair]; known {
		return equal, nil
	}
	answers, err := c.selectAll(ctx, []string{c.literal(a) + " = " + c.literal(b)})
	if err != nil {
		return false, err
	}
	if len(c.comparisons) >= maxCachedAnswers {
		clear(c.comparisons)
	}
	c.comparisons[pair] = answers[0] == "1"
	return c.comparisons[pair], nil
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

func (c *collation) selectAll(ctx context.Context, expressions []string) ([]string, error) {
	rows, err := sqlrows.AllText(ctx, c.server.DB, "SELECT "+strings.Join(expressions, " AS answer, ")+" AS answer")
	if err != nil {
		return nil, fmt.Errorf("compare the values of a foreign key under %s: %w", c.name, err)
	}
	return rows[0], nil
}
