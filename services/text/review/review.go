// Package review finds the text, title, product, customer, stars and id of a review, under the names that shops give them.
//
// [Read] also writes them into the review under their canonical names, which outrank all others. So the pipeline, when it
// reads the review again, finds what the sender chose. names.go has the usual names, and fingerprint.go decides
// which reviews are the same.
package review

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"heaviside/services/text/jsonobject"
	"heaviside/services/text/rating"
)

// maxProductIDBytes limits a productId, because it becomes a key of a compacted topic and is kept for ever.
const maxProductIDBytes = 256

// Options overrule what the names of a review's fields suggest. The zero value overrules nothing.
type Options struct {
	// Fields names the field that has a role. An empty name means that none has.
	Fields map[Role]string
	// StarsOutOf is the scale of a rating that is a bare number. Zero means five.
	StarsOutOf float64
}

// A Review is a JSON object with a text, or with stars. Each of its other parts can be empty.
type Review struct {
	Text string
	// Title joins every field that is named as a title, so that none of them escapes moderation.
	Title                     string
	ProductID, CustomerID, ID string
	Stars                     rating.Stars
	// StarsErr says why the review's rating could not be read. Such a review has no Stars.
	StarsErr error

	date string
	// allTitles also has the titles that the sender ruled out, so that ruling one out does not change a fingerprint.
	allTitles string
	// usual has the fields with usual names, as they were sent.
	usual  []Field
	object jsonobject.Object
}

// Parse reads a review from JSON, by the usual names.
func Parse(data []byte) (*Review, error) {
	object, err := jsonobject.Parse(data)
	if err != nil {
		return nil, err
	}
	return Read(object, Options{})
}

// Read finds the parts of a review, and gives them their canonical names. It changes object, and keeps it.
func Read(object jsonobject.Object, options Options) (*Review, error) {
	usual := UsualFields(object)
	var chosen [len(canonicalNames)]Field
	for _, role := range Roles {
		var err error
		chosen[role], err = options.choose(role, object, usual)
		if err != nil {
			return nil, err
		}
	}
	r := &Review{
		Text: chosen[Text].Value, ProductID: chosen[Product].Value, CustomerID: chosen[Customer].Value, ID: chosen[ID].Value,
		date: chosen[Date].Value, usual: usual, object: object,
	}
	r.Stars, r.StarsErr = rating.Parse(chosen[Stars].Value, options.StarsOutOf)
	titles := titlesBeside(chosen[Text], usual)
	r.Title = joinValues(titles)
	r.allTitles = r.Title
	_, isTitleNamed := options.Fields[Title]
	if isTitleNamed {
		r.Title = chosen[Title].Value
		r.allTitles = joinValues(append(titles, chosen[Title]))
	}
	if err := r.validate(chosen[Text]); err != nil {
		return nil, err
	}

	r.rename(chosen, usual, options)
	if isTitleNamed {
		r.keepOneTitle(chosen[Title], titles)
	}
	return r, nil
}

// FieldsOf returns the fields from which [Read] would take a role. Only the title can have more than one.
func (o Options) FieldsOf(role Role, object jsonobject.Object) []Field {
	usual := UsualFields(object)
	if _, isNamed := o.Fields[role]; role == Title && !isNamed {
		text, _ := o.choose(Text, object, usual)
		return titlesBeside(text, usual)
	}
	if field, err := o.choose(role, object, usual); err == nil && field.Name != "" {
		return []Field{field}
	}
	return nil
}

func titlesBeside(text Field, usual []Field) []Field {
	var titles []Field
	for _, field := range usual {
		if field.Role == Title && field.Name != text.Name {
			titles = append(titles, field)
		}
	}
	return titles
}

// choose returns the field that has a role, or a Field with no Name.
func (o Options) choose(role Role, object jsonobject.Object, usual []Field) (Field, error) {
	field, err := o.find(role, object, usual)
	// "stars" is left as it is, because the pipeline reads again what the sender has converted.
	if role == Stars && field.Name != Stars.String() {
		field.Value = withScale(field.Value, usual)
	}
	return field, err
}

// withScale spells a rating as "4/10", if it is a bare number and another field of the review gives its scale.
func withScale(value string, usual []Field) string {
	i := slices.IndexFunc(usual, func(f Field) bool { return f.Role == scale && isPositive(f.Value) })
	if i < 0 || !isPositive(value) {
		return value
	}
	return value + "/" + usual[i].Value
}

func isPositive(value string) bool {
	number, err := strconv.ParseFloat(value, 64)
	return err == nil && number > 0
}

func (o Options) find(role Role, object jsonobject.Object, usual []Field) (Field, error) {
	name, isNamed := o.Fields[role]
	if isNamed && name == "" {
		return Field{}, nil
	}
	// A value of the wrong type is an error under these three names. Under any other it is just another field.
	if !isNamed && (role == Text || role == Product || role == Customer) && object[role.String()] != nil {
		name, isNamed = role.String(), true
	}
	if isNamed {
		value, ok := valueFor(role, Lookup(object, name))
		switch {
		case ok:
			return Field{Name: name, Role: role, Value: value}, nil
		case role == Text:
			return Field{}, fmt.Errorf("the review's %q must be a string", name)
		default:
			return Field{}, fmt.Errorf("the review's %q must be a string or a number", name)
		}
	}
	for _, field := range usual {
		// An empty field gives way to the next, except for the text: the next could be the shop's answer.
		isUsable := field.Value != "" || role == Text || field.rank == canonicalRank
		if field.Role == role && isUsable && (role != Product || len(field.Value) <= maxProductIDBytes) {
			return field, nil
		}
	}
	return Field{}, nil
}

// joinValues makes a paragraph of each different value.
func joinValues(fields []Field) string {
	var values []string
	for _, field := range fields {
		if field.Value != "" && !slices.Contains(values, field.Value) {
			values = append(values, field.Value)
		}
	}
	return strings.Join(values, "\n\n")
}

func (r *Review) validate(text Field) error {
	// Many things have a title, so a title makes a review only beside a field for the text.
	hasWords := strings.TrimSpace(r.Text) != "" || (text.Name != "" && strings.TrimSpace(r.Title) != "")
	switch {
	case !hasWords && r.StarsErr != nil:
		return fmt.Errorf("the review has no text, and its rating cannot be read: %w", r.StarsErr)
	case !hasWords && r.Stars == 0:
		return errors.New(`the review's "text" is missing or empty, and it has no "stars"`)
	case len(r.ProductID) > maxProductIDBytes:
		return fmt.Errorf(`the review's "productId" is over the limit of %d bytes`, maxProductIDBytes)
	default:
		return nil
	}
}

// rename gives the chosen fields their canonical names. They keep their own names too, except for the text.
func (r *Review) rename(chosen [len(canonicalNames)]Field, usual []Field, options Options) {
	// All values are taken before any is written, because one role's field can have another's canonical name.
	values := map[Role]json.RawMessage{}
	for _, role := range []Role{Product, Customer, Stars, ID} {
		field := chosen[role]
		isInPlace := field.Name == role.String() && (role != Stars || options.StarsOutOf == 0)
		switch {
		case isInPlace:
		case role == Stars && r.Stars != 0:
			// A rating such as 1/10 is less than one star, which is not on the scale.
			values[role] = strconv.AppendFloat(nil, max(1, float64(r.Stars)), 'f', -1, 64)
		case role != Stars && field.Value != "":
			values[role] = Lookup(r.object, field.Name)
		case options.overrules(role) && slices.ContainsFunc(usual, func(f Field) bool { return f.Role == role }):
			values[role] = json.RawMessage("null") // keeps the pipeline from taking the field that the sender ruled out
		}
	}
	if text := chosen[Text]; text.Name != Text.String() || text.Value == "" {
		values[Text] = jsonobject.String(text.Value)
		if text.Name != "" {
			delete(r.object, text.Name)
		}
	}
	for role, value := range values {
		r.Set(role.String(), value)
	}
}

func (o Options) overrules(role Role) bool {
	_, isNamed := o.Fields[role]
	return isNamed || (role == Stars && o.StarsOutOf != 0)
}

// keepOneTitle moves the fields that are only named as titles, such as a book's title, out of the pipeline's sight.
func (r *Review) keepOneTitle(title Field, namedAsTitles []Field) {
	for _, field := range namedAsTitles {
		if field.Name != title.Name {
			r.MoveAside(field.Name)
		}
	}
	if title.Value != "" && title.Name != Title.String() {
		r.Set(Title.String(), jsonobject.String(title.Value))
	}
}

// Set writes a field. A different value that the sender gave under that name is moved aside.
func (r *Review) Set(name string, value json.RawMessage) {
	if !slices.Equal(r.object[name], value) {
		r.MoveAside(name)
		r.object[name] = value
	}
}

// MoveAside renames a field to original_NAME, if the review has it. A member of an inner object stays in that object.
func (r *Review) MoveAside(name string) {
	outerName, innerName, isInner := strings.Cut(name, ".")
	if !isInner || r.object[name] != nil {
		moveAside(r.object, name)
	} else if inner, err := jsonobject.Parse(r.object[outerName]); err == nil {
		moveAside(inner, innerName)
		r.object[outerName] = inner.Marshal()
	}
}

func moveAside(object jsonobject.Object, name string) {
	value, ok := object[name]
	if !ok {
		return
	}
	delete(object, name)
	for taken := true; taken; _, taken = object[name] {
		name = "original_" + name
	}
	object[name] = value
}

// SetID gives an id to a review that came without one.
func (r *Review) SetID(id string) {
	r.ID = id
	if text, ok := jsonobject.Scalar(r.object["id"]); ok && text == "" {
		delete(r.object, "id") // An empty id is not worth moving aside.
	}
	r.Set("id", jsonobject.String(id))
}

// JSON returns the review with all of its fields.
func (r *Review) JSON() []byte { return r.object.Marshal() }
