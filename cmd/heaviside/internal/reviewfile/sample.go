package reviewfile

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"heaviside/services/text/jsonobject"
	"heaviside/services/text/review"
)

// A sample is the first rows of a file that are not refused. A mistake that it shows stops the file before any row is sent.
type sample struct {
	*table
	rows []row
	// names has the name of every field, in a CSV file's order or else sorted.
	names []string
	// usual has the fields with a usual name, one for each name, with the best of each role first.
	usual []review.Field
}

func newSample(t *table, rows []row) *sample {
	s := &sample{table: t, rows: slices.DeleteFunc(slices.Clone(rows), func(r row) bool { return r.err != nil })}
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
	s.preferOwnStars(settled)
	if err := s.checkStars(settled, options.Note); err != nil {
		return settled, err
	}
	s.chooseID(settled, options.Note)
	s.leaveOutProductTitle(settled, options.Note)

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
	if candidates[0].IsVague() && s.hasOnlyNumbers(candidates[0].Name) {
		return fmt.Errorf("%q has numbers and not texts; the file has %s; name the text's field with --field text=NAME",
			candidates[0].Name, quoteAll(s.names, ", "))
	}
	return nil
}

// hasOnlyNumbers reports whether a field has numbers and nothing else, as a count of "reviews" does.
func (s *sample) hasOnlyNumbers(name string) bool {
	hasDigit := false
	for _, r := range s.rows {
		value, _ := jsonobject.Scalar(review.Lookup(r.object, name))
		if strings.Trim(value, "0123456789., ") != "" {
			return false
		}
		hasDigit = hasDigit || strings.ContainsAny(value, "0123456789")
	}
	return hasDigit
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
		content := r.valuesOf(options, review.Text, review.Customer, review.Stars)
		if earlier, ok := texts[id]; !ok {
			texts[id] = content
		} else if id != "" && earlier != content {
			shared++
		}
	}
	return shared*20 > len(s.rows)
}

// valuesOf joins the values of the row's fields that have these roles.
func (r row) valuesOf(options review.Options, roles ...review.Role) string {
	var values []string
	for _, role := range roles {
		for _, field := range options.FieldsOf(role, r.object) {
			values = append(values, field.Value)
		}
	}
	return strings.Join(values, "\n")
}

// leaveOutProductTitle keeps a product's name, such as "Moby Dick", from being judged and moderated with its reviews.
func (s *sample) leaveOutProductTitle(options review.Options, note func(string)) {
	titles := s.fieldsOf(review.Title, options)
	i := slices.IndexFunc(titles, func(name string) bool { return review.Fold(name) == "title" })
	if _, isNamed := options.Fields[review.Title]; isNamed || i < 0 || len(titles) > 2 || !s.namesProducts(titles[i], len(titles) > 1, options) {
		return
	}
	note(fmt.Sprintf("%q is not taken as the title, because it seems to be the product's; the output has it as %q", titles[i], "original_"+titles[i]))
	options.Fields[review.Title] = ""
	if len(titles) == 2 {
		options.Fields[review.Title] = titles[1-i]
	}
}

// namesProducts reports whether a field differs between products, but never between the reviews of one.
// In a file without products, it is enough that most rows repeat a value, if the reviews have another title.
func (s *sample) namesProducts(name string, hasOtherTitle bool, options review.Options) bool {
	const minRepeats = 5
	hasProducts := len(s.fieldsOf(review.Product, options)) > 0
	type firstReview struct{ value, text string }
	products, values := map[string]firstReview{}, map[string]bool{}
	repeats := 0
	for _, r := range s.rows {
		value, _ := jsonobject.Scalar(r.object[name])
		product, text := value, r.valuesOf(options, review.Text)
		if hasProducts {
			product = r.valuesOf(options, review.Product)
		}
		first, isKnown := products[product]
		switch {
		case product == "":
		case !isKnown:
			products[product], values[value] = firstReview{value, text}, true
		case value != first.value:
			return false
		case value != "" && text != first.text:
			repeats++
		}
	}
	return repeats >= minRepeats && len(values) > 1 && (hasProducts || (hasOtherTitle && repeats*2 > len(s.rows)))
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
