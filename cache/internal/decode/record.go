package decode

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"unsafe"

	"github.com/go-faster/jx"
)

// Record sets *into to the row in a mirror's record.
//
// A column that the record lacks counts as NULL, because a tailer with output_nulls=false leaves those out.
func (d *Decoder[K, V]) Record(value []byte, into *V) error {
	var zero V
	*into = zero
	return d.records.fill(unsafe.Pointer(into), value, &d.cell)
}

// Unmatched lists the fields that the latest record had no column for, other than the optional ones. Each is misspelled,
// or its column was renamed or dropped, or it is NULL under output_nulls=false. The list is empty before the first record.
func (d *Decoder[K, V]) Unmatched() (paths []string) {
	if d.records.last == nil {
		return nil
	}
	for _, f := range d.records.last.unbound {
		if !f.optional {
			paths = append(paths, f.path)
		}
	}
	return paths
}

// member is a member of a JSON object. It points into the object's text.
type member struct{ name, raw []byte }

// recordPlan says how to read the records whose members have these names, in this order.
type recordPlan struct {
	names   []string
	bound   []binding
	unbound []*field
}

// recordReader splits records into their members, and finds the plan for each.
type recordReader struct {
	target *rowType
	parser jx.Decoder
	// members are those of the latest record.
	members []member

	// plans is keyed by the members' names, each followed by a zero byte.
	plans   map[string]*recordPlan
	planKey []byte
	last    *recordPlan
}

func newRecordReader(target *rowType) recordReader {
	return recordReader{target: target, plans: map[string]*recordPlan{}}
}

// fill stores a record in the row at p.
func (r *recordReader) fill(p unsafe.Pointer, record []byte, cell *value) error {
	plan, err := r.read(record)
	if err != nil {
		return err
	}
	r.target.open(p, len(plan.bound))
	for i := range plan.bound {
		b := &plan.bound[i]
		if err := cell.setJSON(r.members[b.column].raw); err != nil {
			return fmt.Errorf("column %q: %w", b.name, err)
		}
		if err := r.target.store(b, cell); err != nil {
			return err
		}
	}
	cell.kind = nullValue
	for _, f := range plan.unbound {
		if f.convert(r.target.bases[f.base], cell) != nil {
			return fmt.Errorf("no column matches field %s, which cannot be NULL; the row has %s. %s", f, listNames(plan.names), noColumnAdvice)
		}
	}
	return nil
}

// read splits a record into r.members, and returns the plan for them.
func (r *recordReader) read(record []byte) (*recordPlan, error) {
	if err := r.split(record); err != nil {
		return nil, fmt.Errorf("the record is not a row in JSON: %w", err)
	}
	hasName := func(m member, name string) bool { return string(m.name) == name }
	if r.last != nil && slices.EqualFunc(r.members, r.last.names, hasName) {
		return r.last, nil
	}
	r.planKey = r.planKey[:0]
	for _, m := range r.members {
		r.planKey = append(append(r.planKey, m.name...), 0)
	}
	plan := r.plans[string(r.planKey)]
	if plan == nil {
		var err error
		plan, err = r.addPlan()
		if err != nil {
			return nil, err
		}
	}
	r.last = plan
	return plan, nil
}

var errTrailingData = errors.New("more follows its end")

func (r *recordReader) split(record []byte) error {
	r.members = r.members[:0]
	r.parser.ResetBytes(record)
	object, err := r.parser.ObjIter()
	if err != nil {
		return err
	}
	for object.Next() {
		raw, err := r.parser.Raw()
		if err != nil {
			return err
		}
		r.members = append(r.members, member{name: object.Key(), raw: raw})
	}
	if err := object.Err(); err != nil {
		return err
	}
	return expectEnd(&r.parser)
}

func expectEnd(parser *jx.Decoder) error {
	if !errors.Is(parser.Skip(), io.EOF) {
		return errTrailingData
	}
	return nil
}

func (r *recordReader) addPlan() (plan *recordPlan, err error) {
	plan = &recordPlan{names: make([]string, len(r.members))}
	for i, m := range r.members {
		plan.names[i] = string(m.name)
	}
	plan.bound, plan.unbound, err = r.target.bind(plan.names)
	if err != nil {
		return nil, err
	}
	if len(r.plans) >= maxPlans {
		clear(r.plans)
	}
	r.plans[string(r.planKey)] = plan
	return plan, nil
}
