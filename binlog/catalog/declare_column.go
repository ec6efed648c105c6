package catalog

import (
	"slices"
	"strconv"
	"strings"

	"heaviside/binlog/catalog/schema"
	"heaviside/internal/sqltext"
)

// This file reads a column's [schema.Declaration], from a statement in the binlog or from SHOW CREATE TABLE.
// Debezium's connectors for MySQL and for MariaDB have different parsers, so some rules depend on the server.

// declaredColumn is what follows a column's name in a statement.
type declaredColumn struct {
	schema.Declaration
	primaryKey, unique bool
}

// typeNamesOfSeveralWords has the longer names first. Any other type's name is one word.
var typeNamesOfSeveralWords = []string{
	"NATIONAL CHARACTER VARYING", "NATIONAL CHAR VARYING", "NATIONAL CHARACTER", "NATIONAL CHAR", "NATIONAL VARCHAR",
	"NCHAR VARCHAR", "NCHAR VARYING", "CHARACTER VARYING", "CHAR VARYING",
	"LONG CHAR VARYING", "LONG VARBINARY", "LONG VARCHAR", "DOUBLE PRECISION",
}

func readDeclaredColumn(rest sqltext.Tokens, mariaDB bool) declaredColumn {
	var column declaredColumn
	column.Nullable = true
	column.readType(&rest)
	for len(rest) > 0 {
		column.readAttribute(&rest, mariaDB)
	}
	return column
}

func (c *declaredColumn) readType(rest *sqltext.Tokens) {
	takeTypeSchema(rest)
	if i := slices.IndexFunc(typeNamesOfSeveralWords, func(name string) bool { return rest.Accept(name) }); i >= 0 {
		c.TypeName = typeNamesOfSeveralWords[i]
	} else {
		c.TypeName = strings.Clone(strings.ToUpper(rest.Take().At(0).Text))
	}
	if c.TypeName == "SERIAL" {
		c.TypeName = "BIGINT UNSIGNED"
		c.makeSerial()
	}
	if rest.StartsWith("(") {
		numbers := rest.Take().Inside()
		c.Literals = unusualLiterals(c.TypeName, numbers)
		c.Length = numberOf(numbers.At(0))
		if c.Length != nil && numbers.At(1).Is(",") {
			c.Scale = numberOf(numbers.At(2))
		}
	}
	c.TypeName += takeTypeSuffix(rest)
}

// numberOf returns nil for a token that is not a decimal number, such as a label.
func numberOf(token sqltext.Token) *int {
	number, err := strconv.Atoi(token.Text)
	if err != nil {
		return nil
	}
	return &number
}

// takeTypeSuffix consumes the words after a type's length that count as part of its name, and returns them after a space.
func takeTypeSuffix(rest *sqltext.Tokens) string {
	var words sqltext.Tokens
	for {
		if _, isCharset := acceptCharset(rest); isCharset {
			continue
		}
		if !rest.StartsWith("ZEROFILL", "UNSIGNED", "SIGNED", "BINARY") {
			break
		}
		words = append(words, rest.Take()...)
	}
	if words.Contains("ZEROFILL") {
		return " UNSIGNED ZEROFILL"
	}
	for _, word := range []string{"UNSIGNED", "SIGNED", "BINARY"} {
		if words.Contains(word) {
			return " " + word
		}
	}
	return ""
}

func (c *declaredColumn) makeSerial() {
	c.Nullable, c.AutoIncrement, c.unique = false, true, true
}

func (c *declaredColumn) readAttribute(rest *sqltext.Tokens, mariaDB bool) {
	switch {
	case rest.Accept("SERIAL DEFAULT VALUE"):
		c.makeSerial()
	case rest.Accept("AUTO_INCREMENT", "ON UPDATE"):
		c.AutoIncrement = true
	case rest.Accept("UNIQUE KEY", "UNIQUE"):
		c.unique = true
	case rest.Accept("PRIMARY KEY", "KEY"):
		c.primaryKey = true
	case rest.Accept("NOT NULL"):
		c.Nullable = false
	case rest.Accept("NULL"):
		c.Nullable = true
	case rest.Accept("DEFAULT"):
		c.Default = takeDefault(rest, mariaDB)
		if mariaDB {
			rest.Accept("ON UPDATE") // here it counts as part of the default
		}
	case rest.Accept("COMMENT"):
		c.Comment = betweenQuotes(rest.Take().At(0).Text)
	case rest.Accept("AFTER", "COLLATE", "CONSTRAINT"):
		rest.TakeName()
	case rest.Accept("REFERENCES"):
		skipReference(rest)
	case rest.Accept("COLUMN_FORMAT", "STORAGE"): // their value may be the word DEFAULT
		rest.Take()
	case acceptEngineOption(rest):
	default:
		rest.Take()
	}
}

// takeDefault consumes the value of a DEFAULT clause. It returns nil for NULL.
func takeDefault(rest *sqltext.Tokens, mariaDB bool) *schema.Default {
	value := *rest
	skipDefaultValue(rest)
	value = value[:len(value)-len(*rest)]
	if len(value) > 1 && value[0].Kind == sqltext.Word && strings.HasPrefix(value[0].Text, "_") {
		value = value[1:] // an introducer, such as _latin1
	}

	var joined strings.Builder
	for _, token := range value {
		joined.WriteString(token.Text)
	}
	text := strings.Clone(joined.String())
	switch {
	case value.StartsWith("NULL", `\ N`):
		return nil
	case value.StartsWith("TRUE"):
		return &schema.Default{Kind: schema.DefaultNumber, Text: "1", Keyword: text}
	case value.StartsWith("FALSE"):
		return &schema.Default{Kind: schema.DefaultNumber, Text: "0", Keyword: text}
	case mariaDB && value.StartsWith("LOCALTIME", "LOCALTIMESTAMP"): // Debezium's connector for MariaDB takes these for text
		return &schema.Default{Kind: schema.DefaultString, Text: text}
	case value.StartsWith("CURRENT_TIMESTAMP", "NOW", "LOCALTIME", "LOCALTIMESTAMP"):
		return &schema.Default{Kind: schema.DefaultNow}
	case value.At(0).Kind == sqltext.String:
		return &schema.Default{Kind: schema.DefaultString, Text: betweenQuotes(text)}
	default:
		return prefixedDefault(value.At(0), text, mariaDB)
	}
}

// prefixedDefault reads a number, or a literal whose first token says how to read the rest. text is all of its tokens.
func prefixedDefault(first sqltext.Token, text string, mariaDB bool) *schema.Default {
	afterFirst := text[len(first.Text):]
	isQuoted := first.Kind == sqltext.Word && strings.IndexAny(afterFirst, `'"`) == 0
	isHex := isQuoted && first.Is("x") || strings.HasPrefix(text, "0x")
	isBits := isQuoted && first.Is("b") || strings.HasPrefix(text, "0b")

	// Debezium takes off two characters and one, as suits x'41'. So 0x41 loses a digit.
	digits := func() string { return text[2:max(len(text)-1, 2)] }
	switch {
	case isHex && !mariaDB:
		return &schema.Default{Kind: schema.DefaultHex, Text: digits()}
	case isBits && (isQuoted || !mariaDB):
		return &schema.Default{Kind: schema.DefaultBits, Text: digits()}
	case isBits: // this stops Debezium's connector for MariaDB, so there is nothing to match
		return &schema.Default{Kind: schema.DefaultBits, Text: text[2:]}
	case isQuoted && first.Is("N"):
		return &schema.Default{Kind: schema.DefaultString, Text: text}
	case isQuoted && first.Is("DATE", "TIME", "TIMESTAMP"):
		return &schema.Default{Kind: schema.DefaultString, Text: betweenQuotes(afterFirst)}
	case !isHex && strings.IndexAny(text, "0123456789") == len(text)-len(strings.TrimLeft(text, "+-.")):
		return &schema.Default{Kind: schema.DefaultNumber, Text: text}
	default:
		return &schema.Default{Kind: schema.DefaultExpression}
	}
}

// betweenQuotes returns a copy of quoted text without its first and last character.
// Each byte that is not UTF-8 becomes U+FFFD, as it would in a stored record.
func betweenQuotes(quoted string) string {
	if len(quoted) < 2 {
		return ""
	}
	return string([]rune(quoted[1 : len(quoted)-1]))
}
