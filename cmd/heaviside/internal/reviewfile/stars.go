package reviewfile

import (
	"errors"
	"fmt"
	"slices"

	"heaviside/services/text/rating"
	"heaviside/services/text/review"
)

// preferOwnStars takes a "review_stars" over a plain "stars", because in a file with both that is the product's average.
func (s *sample) preferOwnStars(options review.Options) {
	candidates := s.candidates(review.Stars)
	_, isNamed := options.Fields[review.Stars]
	if i := slices.IndexFunc(candidates, review.Field.IsSpecific); i > 0 && !isNamed {
		options.Fields[review.Stars] = candidates[i].Name
	}
}

// checkStars stops a file whose ratings seem not to be out of five, because they would overrule every text.
func (s *sample) checkStars(options review.Options, note func(string)) error {
	names := s.fieldsOf(review.Stars, options)
	if options.StarsOutOf != 0 && len(names) == 0 {
		return errors.New("--stars-out-of has no effect, because no field has a rating; name one with --field stars=NAME")
	}
	const remedy = "give its scale with --stars-out-of N"
	found := s.readRatings(options)
	doubt := found.doubt()
	if doubt == "" {
		const manyRatings = 50
		if options.StarsOutOf == 0 && found.count >= manyRatings && found.highest <= 3 {
			note(fmt.Sprintf("%q is read as out of 5, although none of %d ratings is above %g; if that is wrong, %s",
				found.name, found.count, found.highest, remedy))
		}
		return nil
	}
	// A program that writes JSON Lines with "text" may mean anything by its other fields, and must not be stopped for them.
	_, isNamed := options.Fields[review.Stars]
	if s.format == jsonLinesFormat && slices.Contains(s.names, review.Text.String()) && !isNamed && options.StarsOutOf == 0 {
		note(doubt + "; that field is not taken as stars unless you " + remedy)
		options.Fields[review.Stars] = ""
		return nil
	}
	return errors.New(doubt + "; " + remedy + ", or judge by the text alone with --field stars=")
}

// readRatings reads the sample's ratings. If they rise and never fall, they hide the top of their scale, so it reads the whole file's.
func (s *sample) readRatings(options review.Options) *ratings {
	found := &ratings{options: options}
	// Once the user has given the scale, a few stray values, such as a total, are no reason to stop.
	if options.StarsOutOf != 0 {
		found.tolerated = len(s.rows) / 20
	}
	for _, r := range s.rows {
		if !found.add(r) {
			return found
		}
	}
	if options.StarsOutOf == 0 && found.hasLow && !found.hasFallen && s.readAgain != nil {
		found = &ratings{options: options}
		_ = s.readAgain(found.add) // An error is reported when the rows are sent.
	}
	return found
}

// ratings has what a file's rows show of the scale of their ratings.
type ratings struct {
	options review.Options
	// tolerated is how many more values may be off the scale, and offScale describes the first that was not tolerated.
	tolerated int
	offScale  string

	name    string
	count   int
	highest rating.Stars
	// hasLow is set by a rating under five stars, and hasFallen by one that is lower than an earlier one.
	hasLow, hasFallen bool
	// These say which values have occurred.
	hasZero, hasOne, hasOther bool
}

// add returns false once the ratings are known to be on another scale.
func (f *ratings) add(r row) bool {
	if r.err != nil {
		return true
	}
	for _, field := range f.options.FieldsOf(review.Stars, r.object) {
		f.name = field.Name
		stars, err := rating.Parse(field.Value, f.options.StarsOutOf)
		if errors.Is(err, rating.ErrScale) {
			if f.tolerated == 0 {
				f.offScale = fmt.Sprintf("%s: in %q, %v", r.position, field.Name, err)
				return false
			}
			f.tolerated--
		}
		if stars != 0 {
			f.count++
			f.hasLow = f.hasLow || stars < 5
			f.hasFallen = f.hasFallen || stars < f.highest
			f.highest = max(f.highest, stars)
		}
		switch field.Value {
		case "":
		case "0", "0.0":
			f.hasZero = true
		case "1", "1.0":
			f.hasOne = true
		default:
			f.hasOther = true
		}
	}
	return true
}

// doubt says why the ratings seem to be on another scale, or returns "".
func (f *ratings) doubt() string {
	if f.offScale == "" && f.options.StarsOutOf == 0 && f.hasOne && f.hasZero && !f.hasOther {
		return fmt.Sprintf("%q has only 0 and 1, which look like votes and not stars", f.name)
	}
	return f.offScale
}
