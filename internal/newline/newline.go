// Package newline makes the line endings of a text uniform.
package newline

import (
	"bytes"

	"golang.org/x/text/transform"
)

// Normalizer returns a transformer that replaces "\r\n" and a lone "\r" with "\n". It does
// not wait to see what follows a "\r", because that would delay the last line from a slow source.
func Normalizer() transform.Transformer { return &normalizer{} }

type normalizer struct{ afterCR bool }

func (n *normalizer) Reset() { n.afterCR = false }

func (n *normalizer) Transform(dst, src []byte, _ bool) (written, read int, err error) {
	if !n.afterCR && len(src) <= len(dst) && bytes.IndexByte(src, '\r') < 0 {
		return copy(dst, src), len(src), nil
	}
	for i, c := range src {
		if written == len(dst) {
			return written, i, transform.ErrShortDst
		}
		endsCRLF := n.afterCR && c == '\n'
		n.afterCR = c == '\r'
		if endsCRLF {
			continue
		}
		if c == '\r' {
			c = '\n'
		}
		dst[written] = c
		written++
	}
	return written, len(src), nil
}
