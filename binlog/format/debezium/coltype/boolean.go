package coltype

import (
	"slices"
	"strconv"
	"strings"

	"heaviside/binlog/format/debezium/connect"
	"heaviside/binlog/format/debezium/settings"
	"heaviside/binlog/row"
	"heaviside/internal/javaregex"
)

// booleanConverterClasses are the two names of the only custom converter that is supported.
var booleanConverterClasses = []string{
	"io.debezium.connector.binlog.converters.TinyIntOneToBooleanConverter",
	"io.debezium.connector.mysql.converters.TinyIntOneToBooleanConverter",
}

// booleanRule is one TinyIntOneToBooleanConverter.
type booleanRule struct {
	// selector matches DATABASE.TABLE.COLUMN. If it is empty, every column is selected.
	selector javaregex.List
	// onlyLengthOne limits the rule to TINYINT(1).
	onlyLengthOne bool
}

func readConverters(properties settings.Settings) []booleanRule {
	var rules []booleanRule
	for _, name := range properties.List("converters") {
		converter := properties.Under(name)
		if !slices.Contains(booleanConverterClasses, converter.Text("type", "")) {
			converter.Reject("type", booleanConverterClasses[0])
		}
		rules = append(rules, booleanRule{selector: converter.Patterns("selector"), onlyLengthOne: converter.Bool("length.checker", true)})
	}
	return rules
}

// selectedAsBoolean reports whether a converter turns the column into a boolean.
func (c *column) selectedAsBoolean() (bool, error) {
	if c.declared.TypeName != "TINYINT" && c.declared.TypeName != "TINYINT UNSIGNED" {
		return false, nil
	}
	length, _ := c.dimensions()
	for _, rule := range c.options.booleanRules {
		if rule.onlyLengthOne && length != 1 {
			continue
		}
		if len(rule.selector) == 0 {
			return true, nil
		}
		if selected, err := rule.selector.Match(c.qualified(c.Name)); selected || err != nil {
			return selected, err
		}
	}
	return false, nil
}

// asBoolean maps an integer or a BIT(1).
func (c *column) asBoolean() mapping {
	readInteger := c.integerReader()
	return mapping{
		node: connect.Node{Type: connect.Boolean},
		read: func(image *row.Image) (*connect.Value, error) {
			value, err := readInteger(image)
			if err == nil && value.Int != 0 {
				value.Int = 1
			}
			return value, err
		},
		parseDefault: func(text string) *connect.Value {
			number, err := strconv.Atoi(strings.TrimSpace(text))
			return connect.Bool(err == nil && number != 0)
		},
	}
}
