package rating

import (
	"slices"

	"heaviside/services/text/sentiment"
)

// A role says what a mention of a score is.
type role int

const (
	notAScore role = iota
	aspect         // the reviewer's score of one part, as in "5 stars for delivery"
	own            // the reviewer's score
	final          // the reviewer's overall or revised score, which replaces any other
)

// reach is how many words on each side of a mention are looked at. It keeps the work linear in a text's length.
const reach = 30

// A context is a mention with the words around it.
type context struct {
	mention
	// before has the words before the mention. sentence and clause are the parts of it that are in the mention's own.
	before, sentence, clause words
	// after has the words after the mention, and rest the part of it that is in the same sentence.
	after, rest words
}

func newContext(w words, m mention) context {
	c := context{mention: m, before: w[max(0, m.start-reach):m.start], after: w[m.end:min(len(w), m.end+reach)]}
	c.sentence = c.before.afterLast(endsSentence)
	c.clause = c.sentence.afterLast(endsClause)
	c.rest = c.after
	if end := slices.IndexFunc(c.after, endsSentence); end >= 0 {
		c.rest = c.after[:end]
	}
	return c
}

// A frame is a known way to lead up to a score.
type frame int

const (
	noFrame  frame = iota
	alone          // "Great kettle, 5 stars", "this is a solid 9/10"
	given          // "I give it 5 stars", "my rating is 5 stars"
	revised        // "I changed my review to 5 stars"
	labelled       // "Battery: 5 stars", "I give the battery 5 stars"
)

func (c context) role() role {
	if c.isExtreme() {
		return own
	}
	f := c.frame()
	if f == noFrame || c.isScaleUnclear || c.isUnreal() || (c.form == fraction && f == alone && c.mayBeAMeasure()) {
		return notAScore
	}
	next := 0
	if c.form != starRow {
		next = ratedThings.at(c.after, 0)
	}
	switch {
	case aspectLinks.at(c.after, next) > closers.at(c.after, next):
		return aspect
	case !c.closesAt(next, f):
		return notAScore
	case f == labelled:
		return aspect
	case f == revised || overalls.in(c.sentence[max(0, len(c.sentence)-len(c.clause)-3):]) || overalls.at(c.after, next) > 0:
		return final
	default:
		return own
	}
}

// isExtreme recognises a score that the reviewer says is not low or high enough, as in "I wish I could give zero stars".
func (c context) isExtreme() bool {
	isGiven := giveVerbs.in(c.clause[max(0, len(c.clause)-6):])
	if c.isOffScale {
		return isGiven && !reports.in(c.sentence) && (abilities.in(c.sentence) || abilities.in(c.rest)) &&
			aspectLinks.at(c.after, 0) == 0 && !c.isDeniedWithoutRegret()
	}
	if c.stars != 1 || c.form != starCount {
		return false
	}
	isTooMany := tooMany.at(c.after, 0) > 0 && len(fillers.trimEnd(c.clause)) == 0
	return isTooMany || notEven.in(c.clause) && closesClause(c.after.at(0))
}

// isDeniedWithoutRegret tells "I would not give it zero stars" from "sadly I can not give it zero stars".
func (c context) isDeniedWithoutRegret() bool {
	return negations.in(c.clause) && !abilities.in(c.clause)
}

// frame returns how the clause leads up to the mention.
func (c context) frame() frame {
	lead := fillers.trimEnd(c.clause)
	switch {
	case len(lead) == 0:
		return c.frameAtClauseStart()
	case lead.last() == "to" && c.isRevision():
		return revised
	case isThing(copulas.trimEnd(lead)) && copulas.has(lead.last()) && !c.mayBeAClass():
		return alone
	case isThing(fillers.trimEnd(earnVerbs.trimEnd(lead))) && earnVerbs.has(lead.last()), isRatingLabel(lead):
		return given
	}
	if f := givingFrame(lead); f != noFrame {
		return f
	}
	// These two are scores even where the writer left out the full stop before them.
	if c.form == starRow || (c.form == fraction && (c.stars == lowest || c.stars == fullScale) && advice.at(c.after, 0) > 0) {
		return alone
	}
	return noFrame
}

// mayBeAClass recognises the class of a hotel, as in "it is only a 2 star" and "this resort is 4 stars".
func (c context) mayBeAClass() bool {
	return c.form != fraction && (lodgings.in(c.clause) || (c.isSingular && ratedThings.at(c.after, 0) == 0))
}

// frameAtClauseStart looks at the mark before the clause, and at what comes before that.
func (c context) frameAtClauseStart() frame {
	mark := len(c.sentence) - len(c.clause) - 1
	if mark < 0 {
		if number := c.before.at(len(c.before) - 2); len(number) == 1 && isDigit(number[0]) && c.before.last() == "." {
			return noFrame // "9. 5/10", or an item of a numbered list
		}
		return alone
	}
	label := c.sentence[:mark].afterLast(endsClause)
	_, followsNumber := parseNumber(label.last())
	switch {
	case isRatingLabel(label):
		return given
	case followsNumber || (mark > 0 && (c.sentence[mark] == "(" || c.sentence[mark] == "[")):
		return noFrame // "4-5 stars", "the Hilton (5 stars)"
	case c.sentence[mark] == "-" && len(label) == 0:
		return noFrame // "-1 star"
	case c.sentence[mark] == "-" && c.form == starCount && c.stars <= 2 && len(c.clause) == 0:
		return noFrame // "no manual -1 star"
	case updateHeadings.at(label, 0) > 0 && c.form != fraction:
		return alone
	case c.sentence[mark] == ":", c.sentence[mark] == "-" && len(label) == 1:
		return labelled
	default:
		return alone
	}
}

// givingFrame recognises the reviewer, a verb of giving and its object at the end of lead.
func givingFrame(lead words) frame {
	const maxObjectWords = 4
	for verb := len(lead) - 1; verb >= max(0, len(lead)-1-maxObjectWords); verb-- {
		if !giveVerbs.has(lead[verb]) || !isReviewer(lead[:verb], lead[verb]) {
			continue
		}
		object := lead[verb+1:]
		switch {
		case notInObjects.in(object) || slices.ContainsFunc(object, isNumberOrMark):
			return noFrame
		case len(object) == 0 || products.at(object, 0) > 0:
			return given
		default:
			return labelled
		}
	}
	return noFrame
}

func isNumberOrMark(word string) bool {
	_, isNumber := parseNumber(word)
	return isNumber || word[0] < 'a'
}

// isReviewer reports whether the words before a verb make the reviewer its subject, as "I will only" does.
func isReviewer(before words, verb string) bool {
	subject := before
	for fillers.has(subject.last()) || auxiliaries.has(subject.last()) {
		subject = subject[:len(subject)-1]
	}
	// A review often leaves out the "I", but "rated 5 stars" is what a listing says.
	return subject.last() == "i" || subject.last() == "we" || (len(subject) == 0 && verb != "rated" && verb != "given")
}

// isThing reports whether subject is nothing but the thing under review, as in "this kettle".
func isThing(subject words) bool {
	const maxWords = 3
	for start := max(0, len(subject)-maxWords); start < len(subject); start++ {
		if products.at(subject, start) > 0 && len(fillers.trimEnd(subject[:start])) == 0 && !notInObjects.in(subject[start:]) {
			return true
		}
	}
	return false
}

// isRatingLabel recognises "my rating is" and "overall score", but not "the average rating is".
func isRatingLabel(label words) bool {
	label = copulas.trimEnd(label)
	if len(label) > 0 && len(label) <= 3 && overalls.at(label, 0) == len(label) {
		return true
	}
	return ratingNouns.has(label.last()) && len(ratingAdjectives.trimEnd(label[:len(label)-1])) == 0
}

// isRevision recognises "I lowered my rating from 5 stars to", but not "the pain dropped from 8/10 to".
func (c context) isRevision() bool {
	verb := slices.IndexFunc(c.clause, revisionVerbs.has)
	if verb < 0 || (c.form == fraction && !ratingNouns.in(c.clause)) {
		return false
	}
	return isReviewer(c.clause[:verb], c.clause[verb]) || isRatingLabel(c.clause[:verb])
}

// isUnreal reports whether the score is denied, wished for, conditional, out of date or someone else's.
func (c context) isUnreal() bool {
	isQuestion := c.after.at(len(c.rest)) == "?"
	isDecoration := c.form == starRow && (slices.ContainsFunc(c.before, isFilledRow) || slices.ContainsFunc(c.after, isFilledRow))
	isIrony := c.stars.Label() == sentiment.Positive && refusals.in(c.after[:min(len(c.after), 4)])
	return c.before.last() == `"` || isQuestion || isDecoration || isIrony ||
		negations.in(c.clause) || conditions.in(c.sentence) || reports.in(c.sentence) || pasts.in(c.sentence) ||
		conditions.in(c.rest[:min(len(c.rest), 3)]) || pasts.in(c.rest[:min(len(c.rest), 4)]) ||
		(hypotheticals.in(c.clause) && c.hasReservation())
}

// hasReservation tells "I would give it 5 stars, but it leaks" from a polite "I would give it 4 stars".
func (c context) hasReservation() bool {
	return slices.Contains(c.clause, "have") || c.form == starRow || reservations.in(c.sentence) || reservations.in(c.after)
}

func isFilledRow(word string) bool {
	r := readRow(word)
	return r.filled > 1 && r.empty == 0
}

// mayBeAMeasure reports whether a fraction that nobody is said to give could be a date, a size or a count.
func (c context) mayBeAMeasure() bool {
	if c.stars == lowest {
		return false
	}
	isAnswer := len(c.sentence) == 0 && c.before.last() == "?"
	isHeading := c.after.at(0) == ":" || c.after.at(0) == "-" && c.stars != fullScale
	return isAnswer || isHeading || measures.in(c.sentence) || (advice.at(c.after, 0) == 0 && measures.in(c.rest))
}

// closesAt reports whether what follows the mention, from after[i], leaves it a score. "5 stars because" does, and "5 star hotel" does not.
func (c context) closesAt(i int, f frame) bool {
	word := c.after.at(i)
	_, startsRange := c.after.numberAt(i + 1)
	if word == "-" && startsRange {
		return false
	}
	return closesClause(word) || closers.at(c.after, i) > 0 || advice.at(c.after, i) > 0 ||
		(f != alone && closersOfGiven.at(c.after, i) > 0) || (c.form == starRow && len(c.clause) == 0 && !reports.has(word))
}

func closesClause(word string) bool { return endsClause(word) || readRow(word).length > 0 }
