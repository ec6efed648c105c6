package coltype

import (
	"strconv"
	"strings"

	"heaviside/binlog/catalog/schema"
	"heaviside/binlog/format/debezium/connect"
	"heaviside/binlog/row"
)

// Debezium takes the text between the quotes of a literal in DDL, and leaves its escapes as they are.
// These restore the escapes, as SHOW CREATE TABLE writes them. Only in a label does Debezium undo the escape of a quote.
var (
	labelEscapes   = []string{`\`, `\\`, "\x00", `\0`, "\n", `\n`, "\r", `\r`}
	labelEscaper   = strings.NewReplacer(labelEscapes...)
	literalEscaper = strings.NewReplacer(append([]string{"'", "''"}, labelEscapes...)...)
)

// epochText is Debezium's stand-in for CURRENT_TIMESTAMP.
const epochText = "1970-01-01 00:00:00"

// defaultText returns a DEFAULT clause as the text that Debezium goes on to parse. An expression has none.
func defaultText(clause *schema.Default) (text string, ok bool) {
	if clause == nil {
		return "", false
	}
	switch clause.Kind {
	case schema.DefaultString:
		return literalEscaper.Replace(clause.Text), true
	case schema.DefaultNumber, schema.DefaultBits:
		return clause.Text, true
	case schema.DefaultHex:
		// Debezium takes the digits for text. The server writes them as 0x..., whose last digit it takes for a closing quote.
		return clause.Text[:max(len(clause.Text)-1, 0)], true
	case schema.DefaultNow:
		return epochText, true
	default:
		return "", false
	}
}

// comment returns the column's comment, if schemas are to have it.
func (c *column) comment() string {
	if !c.options.comments {
		return ""
	}
	return literalEscaper.Replace(c.declared.Comment)
}

// unset is the length or the scale of a type that has none.
const unset = -1

// dimensions returns the length and the scale that Debezium records for the column's type.
func (c *column) dimensions() (length, scale int) {
	length, scale = unset, unset
	if c.declared.Length != nil {
		length = *c.declared.Length
	}
	if c.declared.Scale != nil {
		scale = *c.declared.Scale
	}
	switch kind := c.Kind(); {
	case kind == row.KindDecimal:
		return int(c.Meta >> 8), int(c.Meta & 0xff)
	case kind == row.KindBit:
		return int(c.Meta), unset
	case kind == row.KindEnum:
		return 1, unset
	case kind == row.KindSet:
		return 2*len(c.Labels) - 1, unset
	case length == unset && (c.baseType == "NCHAR" || c.baseType == "NATIONAL"):
		return 1, unset
	case length == 0 && !c.options.mariaDB && kind != row.KindTime && kind != row.KindDatetime && kind != row.KindTimestamp:
		return 10, scale // the MySQL connector takes a length of 0 for a mistake
	default:
		return length, scale
	}
}

// truncation returns the length to which a rule cuts the values. ok is false if no rule applies, or the type is too short to need it.
func (c *column) truncation() (limit int, ok bool) {
	length, _ := c.dimensions()
	limit = c.Replacement.TruncatedTo
	return limit, c.Replacement.Truncated && (length == unset || length > limit)
}

// ruleParameters returns the parameters that the rules for columns add to the schema. Only one rule applies to a column.
func (c *column) ruleParameters() ([]connect.Parameter, error) {
	if c.Replacement.Masked {
		return []connect.Parameter{{Name: "masked", Value: "true"}}, nil
	}
	if limit, ok := c.truncation(); ok {
		return []connect.Parameter{{Name: "truncateLength", Value: strconv.Itoa(limit)}}, nil
	}
	if c.Replacement.Truncated {
		return nil, nil
	}
	typed, err := c.options.typedColumns.Match(c.qualified(c.Name))
	if err == nil && !typed {
		typed, err = c.options.typedTypes.Match(c.qualified(c.declared.TypeName))
	}
	if !typed {
		return nil, err
	}
	return c.sourceTypeParameters(), nil
}

func (c *column) sourceTypeParameters() []connect.Parameter {
	var parameters []connect.Parameter
	add := func(name, value string, present bool) {
		if present {
			parameters = append(parameters, connect.Parameter{Name: "__debezium.source.column." + name, Value: value})
		}
	}
	length, scale := c.dimensions()
	add("type", c.declared.TypeName, true)
	add("length", strconv.Itoa(length), length != unset)
	add("scale", strconv.Itoa(scale), scale != unset)
	add("comment", c.comment(), c.comment() != "")
	add("name", c.Name, true)
	return parameters
}
