package sentiment

// A role is the effect that a token has on the words around it.
type role int

const (
	ordinary    role = iota
	negation         // "not good"
	remedy           // "prevents leaks": negates what follows, but is no sign of a complaint
	wish             // "should have been good"
	contrast         // "good, but slow": what follows counts for more than what came before
	concession       // "although slow, it is good": its own clause counts for less
	conjunction      // "and": ends the scope of a negation or a wish
	clauseEnd        // a comma, or the like
	sentenceEnd      // a full stop, or the like
)

var roles = map[string]role{
	"not": negation, "no": negation, "never": negation, "nothing": negation, "none": negation,
	"neither": negation, "nor": negation, "without": negation, "hardly": negation, "barely": negation,
	"nobody": negation, "nowhere": negation, "zero": negation, "rarely": negation, "less": negation,
	"lack": negation, "lacks": negation, "lacking": negation,
	"rid": remedy, "prevents": remedy, "prevented": remedy, "eliminates": remedy, "eliminated": remedy, "cured": remedy, "cures": remedy,
	"relieves": remedy, "relieved": remedy, "eases": remedy, "eased": remedy, "healed": remedy, "heals": remedy, "cleared": remedy,
	"removes": remedy, "reduces": remedy, "solves": remedy, "resists": remedy,
	"wish": wish, "wished": wish, "hoped": wish, "hoping": wish, "wanted": wish, "expected": wish,
	"expecting": wish, "supposed": wish, "supposedly": wish, "should": wish, "could": wish, "if": wish,
	"thought": wish, "seemed": wish, "claims": wish, "needs": wish, "might": wish,
	"but": contrast, "however": contrast, "unfortunately": contrast, "sadly": contrast, "until": contrast,
	"although": concession, "despite": concession, "though": concession, "while": concession, "except": concession,
	"and": conjunction, "because": conjunction, "which": conjunction, "when": conjunction, "since": conjunction,
}

// A negation and a wish cover this many of the words after them, unless the clause ends first.
const (
	negationScopeWords = 5
	wishScopeWords     = 7
)

// A word's value is multiplied by one of these, if its sentence has a contrast.
const (
	emphasisBeforeContrast = 0.7
	emphasisAfterContrast  = 1.2
)

// The marks say which scope a feature is in. Each is also the second character of the feature's name.
const (
	unmarked = ':'
	negated  = '!'
	wished   = '?'
)

// A scope tracks the negation, wish or concession that covers the current word of a sentence.
type scope struct {
	mark byte
	// wordsLeft is how many more words get the mark.
	wordsLeft    int
	inConcession bool
}

// advance moves on to the next token, and ends the scopes that do not cover it.
func (s *scope) advance(next *token) {
	endsClause := next.isPunctuation() || next.role == contrast
	if endsClause {
		s.inConcession = false
	}
	if endsClause || s.wordsLeft == 0 || next.role == conjunction {
		s.mark = unmarked
		s.wordsLeft = 0
		return
	}
	s.wordsLeft--
}

// open starts the scope of a word with this role, if it has one.
func (s *scope) open(r role) {
	switch {
	case r == negation || r == remedy:
		s.mark = negated
		s.wordsLeft = negationScopeWords
	case r == wish && s.mark != negated:
		s.mark = wished
		s.wordsLeft = wishScopeWords
	case r == concession:
		s.inConcession = true
	}
}

// endNegationAfterPhrase ends a negation with the lexicon's phrase that starts at the current word. In "no problems so far"
// the negation stops at "problems". It continues if the next word is "or", as in "no problems or complaints".
func (s *scope) endNegationAfterPhrase(phraseLength int, following []token) {
	if s.mark != negated {
		return
	}
	if len(following) == 0 || following[0].word.text != "or" {
		s.wordsLeft = phraseLength - 1
	}
}

// emphasis returns the multiplier for the word at index. contrastIndex is that of the sentence's last contrast, or -1.
func (s *scope) emphasis(index, contrastIndex int) float64 {
	switch {
	case s.inConcession || index < contrastIndex:
		return emphasisBeforeContrast
	case contrastIndex >= 0:
		return emphasisAfterContrast
	default:
		return 1
	}
}

// lastContrast returns the index of the last token whose role is contrast, or -1.
func lastContrast(tokens []token) int {
	for i := len(tokens) - 1; i >= 0; i-- {
		if tokens[i].role == contrast {
			return i
		}
	}
	return -1
}
