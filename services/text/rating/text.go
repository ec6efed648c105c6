package rating

// InText returns the score that the reviewer gives in an English text, or 0 if there is none.
//
// Most things that look like a score are not the reviewer's: a date, a size, another's rating, or a wish. So a mention
// of a score (mention.go) counts only in a known way of giving one (context.go). Scores that disagree cancel each
// other, unless one is the overall or the revised score.
//
// A score between three and four stars, such as "7/10", gives 0 too. It is praise from some and a shrug from others,
// so the words must decide.
func InText(text string) Stars {
	if !mayHaveScore(text) {
		return 0
	}
	words := split(text)
	var scores tally
	for i := 0; i < len(words); i++ {
		switch {
		case words.startsOriginal(i) && scores.hasUpdate:
			return scores.result()
		case words.startsUpdate(i):
			scores = tally{hasUpdate: true}
		}
		if m, found := words.mentionAt(i); found {
			scores.add(m.stars, newContext(words, m).role())
			i = m.end - 1
		}
	}
	return scores.result()
}

var (
	updateHeadings   = newPhrases("update, updated, edit, edited, eta, addendum")
	originalHeadings = newPhrases("original, old review, previous review, earlier review, initial review, first review")
)

// startsUpdate reports whether a later addition starts at i. It makes the scores before it out of date.
func (w words) startsUpdate(i int) bool { return w.startsSentence(i) && updateHeadings.at(w, i) > 0 }

// startsOriginal reports whether the review that an update replaced starts at i.
func (w words) startsOriginal(i int) bool {
	return w.startsSentence(i) && originalHeadings.at(w, i) > 0
}

// A tally collects the scores of one text.
type tally struct {
	hasUpdate bool
	// own is the reviewer's latest score, and final the latest that is overall or revised.
	own, final Stars
	// least and most are the range of the reviewer's scores, including those of aspects.
	least, most Stars
}

func (t *tally) add(stars Stars, r role) {
	switch r {
	case notAScore:
		return
	case own:
		t.own = stars
	case final:
		t.final = stars
	}
	if t.most == 0 {
		t.least = stars
	}
	t.least, t.most = min(t.least, stars), max(t.most, stars)
}

func (t *tally) result() Stars {
	stars := t.final
	if stars == 0 && t.least.Label() == t.most.Label() {
		stars = t.own
	}
	if stars > 3 && stars < 4 {
		return 0
	}
	return stars
}
