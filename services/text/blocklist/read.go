package blocklist

import (
	_ "embed"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"heaviside/services/text/prose"
	"heaviside/services/text/words"
)

// maxListBytes limits the size of a list, so that a wrong file is refused quickly.
const maxListBytes = 1 << 20

//go:embed default.txt
var defaultList string

// Default returns the built-in English list.
func Default() *List {
	list, err := Read(strings.NewReader(defaultList))
	if err != nil {
		panic("blocklist: the built-in list is damaged: " + err.Error())
	}
	return list
}

// Read parses a list in UTF-8, or in UTF-16 with a byte-order mark.
//
// Entries are words or phrases, one to a line or with commas, semicolons or tabs between them. "#" starts a comment.
// An entry that starts with "!" is an exception, such as "!Moby Dick".
// "^" before an entry ties it to the start of a clause, and "$" after it to the end.
// An entry applies to text in every language, unless it starts with "~": then it applies only to English.
func Read(r io.Reader) (*List, error) {
	decoded := transform.NewReader(r, unicode.BOMOverride(transform.Nop))
	data, err := io.ReadAll(io.LimitReader(decoded, maxListBytes+1))
	if err != nil {
		return nil, err
	}
	if len(data) > maxListBytes {
		return nil, fmt.Errorf("the list is over the limit of %d bytes", maxListBytes)
	}
	var entries []*entry
	text := strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(data))
	for i, line := range strings.Split(text, "\n") {
		// NUL bytes are the sign of UTF-16 with no byte-order mark.
		if !utf8.ValidString(line) || strings.ContainsRune(line, 0) {
			return nil, fmt.Errorf("line %d is not UTF-8 text; save the file as UTF-8", i+1)
		}
		parsed, err := parseLine(line)
		if err != nil {
			return nil, fmt.Errorf("line %d: %w", i+1, err)
		}
		entries = append(entries, parsed...)
	}
	return newList(entries), nil
}

func parseLine(line string) (entries []*entry, err error) {
	line, _, _ = strings.Cut(line, "#")
	isSeparator := func(r rune) bool { return r == ',' || r == ';' || r == '\t' }
	for field := range strings.FieldsFuncSeq(line, isSeparator) {
		text := strings.TrimSpace(field)
		if text == "" {
			continue
		}
		parsed, err := parseEntry(text)
		if err != nil {
			return nil, err
		}
		entries = append(entries, parsed)
	}
	return entries, nil
}

func newList(entries []*entry) *List {
	slices.SortStableFunc(entries, func(a, b *entry) int { return b.priority() - a.priority() })
	byFirstWord, singleWords := map[string][]*entry{}, map[wordShape][]string{}
	keys := map[string]bool{}
	for _, e := range entries {
		if !e.isException {
			for _, form := range e.keyForms() {
				keys[form] = true
			}
		}
		for _, form := range e.forms[0] {
			byFirstWord[form] = append(byFirstWord[form], e)
			if len(e.words) == 1 {
				singleWords[shapeOf(form)] = append(singleWords[shapeOf(form)], form)
			}
		}
	}
	return &List{entries: prose.NewTable(byFirstWord), keys: prose.NewTable(keys), singleWords: singleWords}
}

// keyForms returns the forms of the entry's last word that is not a stop word, or else of its first.
func (e *entry) keyForms() []string {
	for _, forms := range slices.Backward(e.forms) {
		if words.IsContent(forms[0]) {
			return forms
		}
	}
	return e.forms[0]
}

func parseEntry(text string) (*entry, error) {
	if strings.Contains(text, "*") {
		return nil, fmt.Errorf("%q has a *, but entries are whole words; spell it out, and masked spellings match too", text)
	}
	split := prose.Split(text).Words
	if len(split) == 0 {
		return nil, fmt.Errorf("%q has no word in it", text)
	}
	spellings := make([]string, len(split))
	forms := make([][]string, len(split))
	for i := range split {
		spellings[i] = split[i].Text
		forms[i] = []string{split[i].Text}
	}
	// Only the last word is inflected. In a phrase it takes only a plural, because other endings change the sense: "go died".
	last := len(split) - 1
	forms[last] = inflections(spellings[last])
	if len(split) > 1 {
		forms[last] = slices.DeleteFunc(forms[last], func(form string) bool {
			return form != spellings[last] && !strings.HasSuffix(form, "s")
		})
	}
	text, isException := strings.CutPrefix(text, "!")
	text, onlyInEnglish := strings.CutPrefix(text, "~")
	return &entry{
		text:          strings.Join(spellings, " "),
		words:         split,
		forms:         forms,
		isException:   isException,
		onlyInEnglish: onlyInEnglish,
		atClauseStart: strings.HasPrefix(text, "^"),
		atClauseEnd:   strings.HasSuffix(text, "$"),
	}, nil
}
