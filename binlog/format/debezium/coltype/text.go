package coltype

import (
	"bytes"
	"encoding/base64"
	"encoding/hex"
	"slices"
	"strings"
	"unicode/utf8"

	"heaviside/binlog/format/debezium/connect"
	"heaviside/binlog/row"
)

func (c *column) asText() mapping {
	text := mapping{node: connect.Node{Type: connect.String}, read: c.readText, parseDefault: connect.Text}
	if c.mayBeUnlogged() {
		text.placeholder = connect.Text(strings.ToValidUTF8(string(c.options.placeholder), string(utf8.RuneError)))
	}
	return text
}

// mayBeUnlogged reports whether the column is one that binlog_row_image=NOBLOB leaves out. A rule may have made it a VARCHAR.
func (c *column) mayBeUnlogged() bool {
	return c.IsBlob() || strings.HasSuffix(c.baseType, "TEXT") || strings.HasSuffix(c.baseType, "BLOB")
}

func (c *column) readText(image *row.Image) (*connect.Value, error) {
	if text, ok := image.View(c.index); ok {
		c.value.Bytes = text
		return &c.value, nil
	}
	return c.buffered(image.AppendUTF8(c.buffer[:0], c.index))
}

func (c *column) asJSON() mapping {
	document := c.asText()
	if c.Declared != nil && c.baseType != "JSON" {
		return document // the server describes MariaDB's JSON as a LONGTEXT
	}
	document.node = logical(connect.String, "data.Json")
	if c.Replacement.Masked {
		return document
	}
	empty := connect.Text("{}")
	if c.declared.Nullable {
		empty = connect.Null
	}
	document.read = func(image *row.Image) (*connect.Value, error) {
		if image.IsEmpty(c.index) && !c.source.FromSnapshot {
			return empty, nil
		}
		return c.readText(image)
	}
	return document
}

// Debezium takes a label from the DDL, and undoes only the escape of a quote. These restore the others, as the server writes them.
var (
	labelEscapes   = []string{`\`, `\\`, "\x00", `\0`, "\n", `\n`, "\r", `\r`}
	labelEscaper   = strings.NewReplacer(labelEscapes...)
	allowedEscaper = strings.NewReplacer(`\`, `\\`, ",", `\,`)
)

// asLabels maps an ENUM or a SET.
func (c *column) asLabels(name string) mapping {
	written := make([]string, len(c.Labels))
	allowed := make([]string, len(c.Labels))
	for i, label := range c.Labels {
		written[i] = labelEscaper.Replace(label)
		allowed[i] = allowedEscaper.Replace(written[i])
	}
	labels := mapping{
		node:         logical(connect.String, name, connect.Parameter{Name: "allowed", Value: strings.Join(allowed, ",")}),
		read:         c.readText,
		parseDefault: connect.Text,
	}
	if slices.Equal(written, c.Labels) {
		return labels
	}
	// Only in a snapshot does Debezium get the real labels.
	var escapes [256]string
	for pair := range slices.Chunk(labelEscapes, 2) {
		escapes[pair[0][0]] = pair[1]
	}
	labels.read = func(image *row.Image) (*connect.Value, error) {
		value, err := c.readText(image)
		if err != nil || c.source.FromSnapshot {
			return value, err
		}
		c.scratch = c.scratch[:0]
		for _, char := range value.Bytes {
			if escape := escapes[char]; escape != "" {
				c.scratch = append(c.scratch, escape...)
			} else {
				c.scratch = append(c.scratch, char)
			}
		}
		value.Bytes = c.scratch
		return value, nil
	}
	return labels
}

type binaryMode uint8

const (
	binaryBytes binaryMode = iota
	binaryBase64
	binaryBase64URL
	binaryHex
)

type encoder func(dst, raw []byte) []byte

var binaryEncoders = [...]encoder{
	binaryBytes: nil, binaryBase64: base64.StdEncoding.AppendEncode, binaryBase64URL: base64.URLEncoding.AppendEncode, binaryHex: hex.AppendEncode,
}

func (c *column) asBinary() mapping {
	if c.isDeclaredAsText() {
		return c.asBinaryText()
	}
	encode := binaryEncoders[c.options.binaryMode]
	binary := mapping{node: connect.Node{Type: connect.Bytes}, parseDefault: connect.Text, read: func(image *row.Image) (_ *connect.Value, err error) {
		c.value.Bytes, err = c.readBytes(image)
		return &c.value, err
	}}
	if encode != nil {
		binary.node.Type = connect.String
		binary.parseDefault = func(text string) *connect.Value { return &connect.Value{Bytes: encode(nil, []byte(text))} }
		binary.read = func(image *row.Image) (*connect.Value, error) {
			raw, err := c.readBytes(image)
			return c.buffered(encode(c.buffer[:0], raw), err)
		}
	}
	if c.mayBeUnlogged() {
		binary.placeholder = binary.parseDefault(string(c.options.placeholder))
	}
	return binary
}

func (c *column) readBytes(image *row.Image) (_ []byte, err error) {
	if raw, ok := image.View(c.index); ok {
		return raw, nil
	}
	c.scratch, err = image.AppendBytes(c.scratch[:0], c.index)
	return c.scratch, err
}

// isDeclaredAsText reports whether a column of bytes was written as CHAR, VARCHAR or TEXT with the character set "binary".
func (c *column) isDeclaredAsText() bool {
	return strings.Contains(c.declared.TypeName, "CHAR") || strings.HasSuffix(c.baseType, "TEXT")
}

// asBinaryText maps such a column to a string, in which each byte is the character with that code.
func (c *column) asBinaryText() mapping {
	text := c.asText()
	text.read = func(image *row.Image) (*connect.Value, error) {
		raw, err := c.readBytes(image)
		if c.IsPadded() {
			raw = bytes.TrimRight(raw, "\x00")
		}
		decoded := c.buffer[:0]
		for _, char := range raw {
			decoded = utf8.AppendRune(decoded, rune(char))
		}
		return c.buffered(decoded, err)
	}
	return text
}
