package review

import (
	"cmp"
	"encoding/json"
	"iter"
	"slices"
	"strings"
	"unicode"

	"heaviside/services/text/jsonobject"
)

// A Role is what a field means to the pipeline.
type Role int

const (
	Text Role = iota
	Title
	Product
	Customer
	Stars
	ID
	// Date only helps to tell reviews apart.
	Date

	// scale gives the top of a rating's scale, as schema.org's reviewRating.bestRating does.
	scale
	// circumstance tells who bought the product, or where. It only helps to tell reviews apart.
	circumstance
)

// Roles lists the roles that a sender can give to a field.
var Roles = []Role{Text, Title, Product, Customer, Stars, ID, Date}

var canonicalNames = [...]string{
	Text: "text", Title: "title", Product: "productId", Customer: "customerId", Stars: "stars", ID: "id", Date: "date",
	scale: "bestRating", circumstance: "orderId",
}

// String returns the role's canonical name, which its field has in the pipeline's output.
func (r Role) String() string { return canonicalNames[r] }

// usualNames lists each role's names as [Fold] spells them, with the best first.
// A name may also have "review" or "reviews" before it, and then ranks above those that do not.
var usualNames = [...]string{
	Text:  "text body content review reviews comment commentcontent comments commenttext feedback message customerreview verifiedreviews",
	Title: "title summary headline heading subject",
	Product: "productid asin parentasin asins itemid clothingid businessid listingid appid placeid hotelid commentpostid productexternalid " +
		"sku productsku productcode producthandle packagename product productname producttitle",
	Customer: "customerid reviewerid userid authorid consumerid consumeruserid buyerid profileid " +
		"customeremail revieweremail useremail commentauthoremail email customer reviewer author user commentauthor " +
		"customername reviewername username authorname profilename displayname consumerdisplayname reviewerdisplayname nickname",
	Stars: "stars rating starrating overall overallrating ratingvalue ratingratingvalue score rate star ratings rating15 starrating15 ratingoutof5",
	ID:    "id commentid uuid",
	Date: "date createdat created createdutc createdon createddate createtime creationdate datecreated datereviewed dateadded " +
		"dateposted postedat datepublished publishedat publisheddate publishedatdate submittedat submissiondate submissiontime " +
		"commentdate submitdateandtime datetime timestamp timestampcreated unixreviewtime time at",
	scale: "bestrating ratingbestrating maxrating ratingmax ratingscale maxscore scoremax",
	circumstance: "name fullname firstname lastname buyer buyername guest guestname order orderid ordernumber orderno " +
		"transactionid bookingid reservationid store storeid branch location locationid hotel hotelname restaurant",
}

// The rank of a name is one of these, plus the name's index in usualNames. The lowest rank wins.
const (
	canonicalRank = 0
	prefixedRank  = 100
	plainRank     = 200
)

type meaning struct {
	role Role
	rank int
}

var meanings = func() map[string]meaning {
	all := map[string]meaning{}
	for index, names := range usualNames {
		role := Role(index)
		for i, name := range strings.Fields(names) {
			all[name] = meaning{role, plainRank + i}
			all["review"+name] = meaning{role, prefixedRank + i}
			all["reviews"+name] = meaning{role, prefixedRank + i}
		}
	}
	return all
}()

// Fold returns a name in lower case, without the spaces and punctuation that exports put between its words.
func Fold(name string) string {
	return strings.Map(func(r rune) rune {
		switch r {
		case ' ', '\u00a0', '_', '-', '.', '/', '(', ')':
			return -1
		default:
			return unicode.ToLower(r)
		}
	}, name)
}

// RoleOf returns the one of [Roles] for which name is a usual name.
func RoleOf(name string) (Role, bool) {
	found, ok := meanings[Fold(name)]
	return found.role, ok && slices.Contains(Roles, found.role)
}

// A Field is a member of a review that has a usual name, and a string, a number or null as its value.
type Field struct {
	// Name has a dot between the two names of a member of an inner object, as in "product.id".
	Name  string
	Role  Role
	Value string
	rank  int
}

// IsVague reports whether the field's name, such as "comment" or "message", could well mean something else.
func (f Field) IsVague() bool { return f.rank > plainRank }

// IsSpecific reports whether the field's name says that it belongs to the review, as "review_id" does.
func (f Field) IsSpecific() bool { return prefixedRank <= f.rank && f.rank < plainRank }

// UsualFields returns an object's fields that have usual names, with the best of each role first.
func UsualFields(object jsonobject.Object) []Field {
	fields := make([]Field, 0, len(Roles)+1)
	for name, value := range Members(object) {
		found, ok := meanings[Fold(name)]
		if !ok {
			continue
		}
		if name == found.role.String() {
			found.rank = canonicalRank
		}
		if text, ok := valueFor(found.role, value); ok {
			fields = append(fields, Field{Name: name, Role: found.role, Value: text, rank: found.rank})
		}
	}
	slices.SortFunc(fields, func(a, b Field) int { return cmp.Or(cmp.Compare(a.rank, b.rank), strings.Compare(a.Name, b.Name)) })
	return fields
}

// valueFor returns a value's text, if its type suits the role.
func valueFor(role Role, value json.RawMessage) (string, bool) {
	text, ok := jsonobject.Scalar(value)
	if role == Text && text != "" {
		return text, value[0] == '"'
	}
	return text, ok
}

// Members yields an object's members, and those of the objects directly inside it, under names such as "product.id".
func Members(object jsonobject.Object) iter.Seq2[string, json.RawMessage] {
	return func(yield func(string, json.RawMessage) bool) {
		for name, value := range object {
			if !yield(name, value) {
				return
			}
			if value[0] != '{' {
				continue
			}
			inner, _ := jsonobject.Parse(value) // The value is a valid object.
			for innerName, innerValue := range inner {
				if !yield(name+"."+innerName, innerValue) {
					return
				}
			}
		}
	}
}

// Lookup returns the value that [Members] yields for a name, or nil.
func Lookup(object jsonobject.Object, name string) json.RawMessage {
	if value, ok := object[name]; ok {
		return value
	}
	for member, value := range Members(object) {
		if member == name {
			return value
		}
	}
	return nil
}
