package coltype

import (
	"regexp"
	"strings"

	"heaviside/binlog/catalog/schema"
	"heaviside/binlog/row"
)

// epochText is Debezium's stand-in for CURRENT_TIMESTAMP.
const epochText = "1970-01-01 00:00:00"

// introduced matches a string that follows the name of its character set, such as _utf8mb4'text'.
var introduced = regexp.MustCompile(`^_[A-Za-z0-9]+'(.*)'$`)

// defaultText returns a DEFAULT clause as the text that Debezium goes on to parse. An expression has none.
func defaultText(clause *schema.Default) (text string, ok bool) {
	if clause == nil {
		return "", false
	}
	if clause.Kind == schema.DefaultNow {
		return epochText, true
	}
	return introduced.ReplaceAllString(clause.Text, "$1"), clause.Kind != schema.DefaultExpression
}

// comment returns the column's comment, if schemas are to have it.
func (c *column) comment() string {
	if !c.options.comments {
		return ""
	}
	return c.declared.Comment
}

// unset is the length or the scale of a type that has none.
const unset = -1

// dimensions returns the length and the scale that Debezium records for the column's type.
func (c *column) dimensions() (length, scale int) {
	return c.options.dimensionsOf(c.declared, c.Kind(), c.Meta, len(c.Labels))
}

// dimensionsOf takes the parts of a [row.Column] that decide its dimensions.
func (o *Options) dimensionsOf(declared *schema.Declaration, kind row.Kind, meta uint16, labels int) (length, scale int) {
	baseType, _, _ := strings.Cut(declared.TypeName, " ")
	length, scale = unset, unset
	if declared.Length != nil {
		length = *declared.Length
	}
	if declared.Scale != nil {
		scale = *declared.Scale
	}
	switch {
	case kind == row.KindDecimal:
		return int(meta >> 8), int(meta & 0xff)
	case kind == row.KindBit:
		return int(meta), unset
	case kind == row.KindEnum:
		return 1, unset
	case kind == row.KindSet:
		return 2*labels - 1, unset
	case length == unset && (baseType == "NCHAR" || baseType == "NATIONAL"):
		return 1, unset
	case length == 0 && !o.mariaDB && kind != row.KindTime && kind != row.KindDatetime && kind != row.KindTimestamp:
		return 10, scale // the MySQL connector takes a length of 0 for a mistake
	default:
		return length, scale
	}
}
