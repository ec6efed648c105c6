package javaregex

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/dlclark/regexp2/v2"
)

// Renamer rewrites the names that a regex matches whole. It may be used by several goroutines.
type Renamer struct {
	whole Regex
	// find returns the offsets at which each group of the first match starts and ends, with -1 for a group that took no part.
	find func(text string) ([]int, error)
	// groups has the name of each group, starting with the whole match.
	groups      []string
	replacement []piece
}

// piece is a part of a replacement: some text, and then a group's text unless the group is noGroup.
type piece struct {
	text  string
	group int
}

const noGroup = -1

// NewRenamer takes a replacement in Java's syntax: $1 and ${name} stand for groups, and a backslash makes the next character plain.
func NewRenamer(expr, replacement string) (*Renamer, error) {
	whole, err := CompileWhole(expr)
	if err != nil {
		return nil, err
	}
	r := &Renamer{whole: whole}
	if err := r.compileFinder(expr); err != nil {
		return nil, err
	}
	return r, r.parseReplacement(replacement)
}

func (r *Renamer) compileFinder(expr string) error {
	if linear, err := regexp.Compile(expr); err == nil {
		r.groups = linear.SubexpNames()
		r.find = func(text string) ([]int, error) { return linear.FindStringSubmatchIndex(text), nil }
		return nil
	}
	backtracking, err := compileBacktracking(expr)
	if err != nil {
		return err
	}
	r.groups = backtracking.GetGroupNames()
	r.find = func(text string) ([]int, error) {
		match, err := backtracking.FindStringMatch(text)
		if err != nil {
			return nil, timeoutError(expr)
		}
		return offsetsOf(match), nil
	}
	return nil
}

func offsetsOf(match *regexp2.Match) []int {
	if match == nil {
		return nil
	}
	var offsets []int
	for _, group := range match.Groups() {
		if len(group.Captures) == 0 {
			offsets = append(offsets, -1, -1)
			continue
		}
		start, length := group.ByteRange()
		offsets = append(offsets, start, start+length)
	}
	return offsets
}

// ErrReplacement is matched by the error of [NewRenamer] if the fault is in the replacement, and not in the regex.
var ErrReplacement = errors.New("invalid replacement")

func (r *Renamer) parseReplacement(rest string) error {
	for {
		i := strings.IndexAny(rest, `\$`)
		if i < 0 {
			r.replacement = append(r.replacement, piece{rest, noGroup})
			return nil
		}
		if i == len(rest)-1 {
			return fmt.Errorf("%w: it ends with a lone %s", ErrReplacement, rest[i:])
		}
		if rest[i] == '\\' {
			r.replacement = append(r.replacement, piece{rest[:i] + rest[i+1:i+2], noGroup})
			rest = rest[i+2:]
			continue
		}
		group, after, err := r.cutGroup(rest[i+1:])
		if err != nil {
			return fmt.Errorf("%w: %w", ErrReplacement, err)
		}
		r.replacement = append(r.replacement, piece{rest[:i], group})
		rest = after
	}
}

// cutGroup reads what follows a $. As in Java, a number takes further digits only while the regex has such a group.
func (r *Renamer) cutGroup(text string) (group int, rest string, err error) {
	if name, rest, closed := strings.Cut(text[1:], "}"); text[0] == '{' && closed && name != "" && !isDigit(name[0]) {
		group = slices.Index(r.groups, name)
		if group < 0 {
			return 0, "", fmt.Errorf("the regex has no group named %.40q", name)
		}
		return group, rest, nil
	}
	if !isDigit(text[0]) {
		return 0, "", errors.New("a $ must start a reference to a group, such as $1 or ${name}")
	}
	group = int(text[0] - '0')
	if group >= len(r.groups) {
		return 0, "", fmt.Errorf("the regex has no group %d", group)
	}
	for rest = text[1:]; rest != "" && isDigit(rest[0]); rest = rest[1:] {
		longer := group*10 + int(rest[0]-'0')
		if longer >= len(r.groups) {
			break
		}
		group = longer
	}
	return group, rest, nil
}

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

// Rename returns the name unchanged unless the regex matches all of it. It fails only if the regex times out.
//
// It is Java's matches followed by replaceFirst. The second searches afresh, so a lazy regex may replace only the start of the name.
func (r *Renamer) Rename(name string) (renamed string, matched bool, err error) {
	if matched, err := r.whole([]byte(name)); !matched {
		return name, false, err
	}
	offsets, err := r.find(name)
	if offsets == nil {
		return name, false, err
	}
	var result strings.Builder
	result.WriteString(name[:offsets[0]])
	for _, p := range r.replacement {
		result.WriteString(p.text)
		if p.group != noGroup && offsets[2*p.group] >= 0 {
			result.WriteString(name[offsets[2*p.group]:offsets[2*p.group+1]])
		}
	}
	result.WriteString(name[offsets[1]:])
	return result.String(), true, nil
}
