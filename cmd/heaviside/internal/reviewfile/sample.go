package reviewfile

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"heaviside/services/text/jsonobject"
	"heaviside/services/text/rating"
	"heaviside/services/text/review"
)

// A sample is the first rows of a file that are not refused. A mistake that it shows stops the file before any row is sent.
type sample struct {
	format string
	rows   []row
	// names has the name of every field, in a CSV file's order or else sorted.
	names []string
	// usual has the fields with a usual name, one for each name, with the best of each role first.
	usual []review.Field
}

func newSample(t *table, rows []row) *sample {
	s := &sample{format: t.format, rows: slices.DeleteFunc(slices.Clone(rows), func(r row) bool { return r.err != nil })}
	all := jsonobject.Object{}
	for _, r := range s.rows {
		for name, value := range review.Members(r.object) {
			if _, ok := jsonobject.Scalar(value); ok && (all[name] == nil || value[0] == '"') {
				all[name] = value
			}
		}
	}
	s.usual = review.UsualFields(all)
	s.names = t.columns
	if s.names == nil {
		s.names = slices.Sorted(maps.Keys(all))
	}
	return s
}

// settle returns the options with which to read the rows, and tells the user which fields those take.
func (s *sample) settle(options Options) (review.Options, error) {
	settled := review.Options{Fields: map[review.Role]string{}, StarsOutOf: options.StarsOutOf}
	if len(s.rows) == 0 {
		return options.Options, nil
	}
	for _, role := range review.Roles {
		name, isNamed := options.Fields[role]
		if !isNamed {
			continue
		}
		var err error
		settled.Fields[role], err = s.resolve(role, name)
		if err != nil {
			return settled, err
		}
	}
	if err := s.checkText(settled); err != nil {
		return settled, err
	}
	if err := s.checkStars(settled, options.Note); err != nil {
		return settled, err
	}
	s.chooseID(settled, options.Note)

	var taken []string
	for _, role := range review.Roles {
		if names := s.fieldsOf(role, settled); len(names) > 0 {
			taken = append(taken, fmt.Sprintf("%s from %s", role, quoteAll(names, " and ")))
		} else if role != review.Title && role != review.Date {
			taken = append(taken, "no "+role.String())
		}
	}
	options.Note("reading " + s.format + ": " + strings.Join(taken, ", "))
	return settled, nil
}

// resolve returns the file's spelling of a name that the user gave.
func (s *sample) resolve(role review.Role, name string) (string, error) {
	if name == "" || slices.Contains(s.names, name) {
		return name, nil
	}
	if i := slices.IndexFunc(s.names, func(other string) bool { return review.Fold(other) == review.Fold(name) }); i >= 0 {
		return s.names[i], nil
	}
	return "", fmt.Errorf("--field %s=%s: the file has no such field; it has %s", role, name, quoteAll(s.names, ", "))
}

// fieldsOf returns the names of the fields that have a role in some row.
func (s *sample) fieldsOf(role review.Role, options review.Options) []string {
	if name, isNamed := options.Fields[role]; isNamed {
		return slices.DeleteFunc([]string{name}, func(name string) bool { return name == "" })
	}
	var names []string
	for _, r := range s.rows {
		for _, field := range options.FieldsOf(role, r.object) {
			if !slices.Contains(names, field.Name) {
				names = append(names, field.Name)
			}
		}
	}
	return names
}

// candidates returns the fields that have a usual name for a role, with the best first.
func (s *sample) candidates(role review.Role) []review.Field {
	return slices.DeleteFunc(slices.Clone(s.usual), func(f review.Field) bool { return f.Role != role })
}

func (s *sample) checkText(options review.Options) error {
	if _, isNamed := options.Fields[review.Text]; isNamed {
		return nil
	}
	candidates := s.candidates(review.Text)
	if len(candidates) == 0 {
		return fmt.Errorf("no field has a usual name for the text; the file has %s; "+
			"name one with --field text=NAME, or give --field text= if it has only stars", quoteAll(s.names, ", "))
	}
	if len(candidates) > 1 && candidates[0].IsVague() {
		return fmt.Errorf("the text could be in %q or %q; name its field with --field text=NAME", candidates[0].Name, candidates[1].Name)
	}
	return nil
}

// checkStars stops a file whose ratings seem not to be out of five, because they would overrule every text.
func (s *sample) checkStars(options review.Options, note func(string)) error {
	names := s.fieldsOf(review.Stars, options)
	if options.StarsOutOf != 0 && len(names) == 0 {
		return errors.New("--stars-out-of has no effect, because no field has a rating; name one with --field stars=NAME")
	}
	doubt := s.doubtScale(options)
	if doubt == "" {
		return nil
	}
	const remedy = "give its scale with --stars-out-of N"
	// A program that writes JSON Lines with "text" may mean anything by its other fields, and must not be stopped for them.
	_, isNamed := options.Fields[review.Stars]
	if s.format == jsonLinesFormat && slices.Contains(s.names, review.Text.String()) && !isNamed && options.StarsOutOf == 0 {
		note(doubt + "; that field is not taken as stars unless you " + remedy)
		options.Fields[review.Stars] = ""
		return nil
	}
	return errors.New(doubt + "; " + remedy + ", or judge by the text alone with --field stars=")
}

// doubtScale says why the ratings seem to be on another scale, or returns "".
func (s *sample) doubtScale(options review.Options) string {
	values := map[string]bool{}
	name := ""
	// Once the user has given the scale, a few stray values, such as a total, are no reason to stop.
	tolerated := 0
	if options.StarsOutOf != 0 {
		tolerated = len(s.rows) / 20
	}
	for _, r := range s.rows {
		for _, field := range options.FieldsOf(review.Stars, r.object) {
			if _, err := rating.Parse(field.Value, options.StarsOutOf); errors.Is(err, rating.ErrScale) {
				if tolerated == 0 {
					return fmt.Sprintf("%s: in %q, %v", r.position, field.Name, err)
				}
				tolerated--
			}
			name = field.Name
			values[field.Value] = true
		}
	}
	delete(values, "")
	if options.StarsOutOf == 0 && values["1"] && (values["-1"] || values["0"] && len(values) == 2) {
		return fmt.Sprintf("%q has values such as 1 and 0 or -1, which look like votes and not stars", name)
	}
	return ""
}

// chooseID takes the first field with a usual name whose values differ from review to review.
// A plain "id" comes after a "review_id" here, because in a file with both it is the product's or the row's.
func (s *sample) chooseID(options review.Options, note func(string)) {
	candidates := s.candidates(review.ID)
	if _, isNamed := options.Fields[review.ID]; isNamed || len(candidates) == 0 {
		return
	}
	best := candidates[0].Name
	if i := slices.IndexFunc(candidates, review.Field.IsSpecific); i > 0 {
		candidates[0], candidates[i] = candidates[i], candidates[0]
	}
	for _, candidate := range candidates {
		if s.isShared(candidate.Name, options) {
			note(fmt.Sprintf("%q is not taken as the id, because different reviews share its values", candidate.Name))
			continue
		}
		if candidate.Name != best {
			options.Fields[review.ID] = candidate.Name
		}
		return
	}
	options.Fields[review.ID] = ""
}

// isShared reports whether over a twentieth of the rows have the value of an earlier row of another review.
// Fewer than that can be edits.
func (s *sample) isShared(name string, options review.Options) bool {
	texts := map[string]string{}
	shared := 0
	for _, r := range s.rows {
		id, _ := jsonobject.Scalar(review.Lookup(r.object, name))
		var content string
		for _, role := range []review.Role{review.Text, review.Customer, review.Stars} {
			for _, field := range options.FieldsOf(role, r.object) {
				content += field.Value + "\n"
			}
		}
		if earlier, ok := texts[id]; !ok {
			texts[id] = content
		} else if id != "" && earlier != content {
			shared++
		}
	}
	return shared*20 > len(s.rows)
}

// quoteAll lists names for a message, and cuts a list that would flood the terminal.
func quoteAll(names []string, separator string) string {
	const limit = 40
	if len(names) == 0 {
		return "no field with a string or a number"
	}
	var quoted []string
	for _, name := range names[:min(len(names), limit)] {
		quoted = append(quoted, fmt.Sprintf("%.60q", name))
	}
	if len(names) > limit {
		quoted = append(quoted, "…")
	}
	return strings.Join(quoted, separator)
}
