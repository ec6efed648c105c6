package converter

import (
	"fmt"
	"slices"
	"unique"

	"heaviside/binlog/format/debezium/connect"
)

// encoding is what sets one way of writing values apart from the others. The planner does the rest.
type encoding interface {
	// nullMarks returns the bytes of a node's null, and those that go before any other of its values.
	nullMarks(node *connect.Node) (null, present []byte)
	// structMarks returns the bytes that go before each field of a struct, and those that end it.
	structMarks(node *connect.Node) (before [][]byte, end []byte)
	// scalar returns the appender of a type that has no nodes inside.
	scalar(node *connect.Node) appender
	// collection returns the appender of an array or a map. keys is nil for an array.
	collection(node *connect.Node, keys, items *slot) appender
}

// appender appends a value that is not null.
type appender func(dst []byte, value *connect.Value) ([]byte, error)

// slot writes any value of one node, together with the constant bytes that come before it.
type slot struct {
	present []byte // goes before a value that is not null
	write   appender
	null    []byte // is all that is written for a null
	// required is set if a null is an error. path then names the field.
	required bool
	path     string
}

func (s *slot) append(dst []byte, value *connect.Value) ([]byte, error) {
	if !value.Null {
		return s.write(append(dst, s.present...), value)
	}
	if s.required {
		return nil, fmt.Errorf("%s is null, but its schema is not optional", describePath(s.path))
	}
	return append(dst, s.null...), nil
}

func describePath(path string) string {
	if path == "" {
		return "the value"
	}
	return "the field " + path
}

// prepend puts constant bytes before whatever the slot writes.
func (s *slot) prepend(constant []byte) {
	s.null = slices.Concat(constant, s.null)
	if len(s.present) == 0 {
		s.present = s.null[:len(constant)]
	} else {
		s.present = slices.Concat(constant, s.present)
	}
}

// step reads one value and writes it, or else writes a run of steps that change together.
type step struct {
	slot
	read connect.Reader
	run  *run
}

// run is a series of steps whose values share a revision. It keeps the bytes that they last wrote.
type run struct {
	steps    []step
	revision *uint64
	// written is from when the revision was seen. It is nil until the steps have run.
	written []byte
	seen    uint64
}

func (r *run) append(dst []byte) ([]byte, error) {
	if r.written != nil && r.seen == *r.revision {
		return append(dst, r.written...), nil
	}
	start := len(dst)
	dst, err := appendSteps(dst, r.steps)
	if err != nil {
		return nil, err
	}
	r.written, r.seen = append(r.written[:0], dst[start:]...), *r.revision
	return dst, nil
}

func appendSteps(dst []byte, steps []step) (_ []byte, err error) {
	for i := range steps {
		step := &steps[i]
		if step.run != nil {
			dst, err = step.run.append(dst)
			if err != nil {
				return nil, err
			}
			continue
		}
		value, err := step.read()
		if err != nil {
			return nil, err
		}
		// This is the common case of slot.append, without the cost of the call.
		if !value.Null {
			dst, err = step.write(append(dst, step.present...), value)
		} else {
			dst, err = step.append(dst, value)
		}
		if err != nil {
			return nil, err
		}
	}
	return dst, nil
}

// planner turns a node into steps. All that is known ahead of the rows is written once, and merged.
type planner struct {
	encoding encoding
	// useDefaults makes a null into the node's default, if it has one.
	useDefaults bool

	steps []step
	// constant has the bytes that follow the last step.
	constant []byte
}

// writer returns the writer of a node's value, with constant bytes on either side.
func (p planner) writer(head []byte, node *connect.Node, tail []byte) (connect.Writer, error) {
	if err := p.add(node, "", nil); err != nil {
		return nil, err
	}
	steps, end := slices.Clone(p.steps), slices.Concat(p.constant, tail)
	// A head may be a whole schema, which is the same for each kind of message about a table.
	sharedHead := unique.Make(string(head))
	return func(dst []byte) ([]byte, error) {
		dst, err := appendSteps(append(dst, sharedHead.Value()...), steps)
		if err != nil {
			return nil, err
		}
		return notNil(append(dst, end...)), nil
	}, nil
}

// notNil keeps an empty result from standing for a null.
func notNil(result []byte) []byte {
	if result == nil {
		return []byte{}
	}
	return result
}

// add plans a node that has a source. revision is that of the nearest struct around it that has one.
func (p *planner) add(node *connect.Node, path string, revision *uint64) error {
	if revision == nil {
		revision = node.Revision
	}
	if node.Constant == nil && node.Read == nil {
		return p.addFields(node, path, revision)
	}
	slot, err := p.slot(node, path)
	if err != nil {
		return err
	}
	if node.Constant != nil && (!node.Constant.Null || !slot.required) {
		p.constant, err = slot.append(p.constant, node.Constant)
		return err
	}
	// A constant that is wrongly null fails only if such a message is ever written.
	slot.prepend(p.constant)
	p.constant = nil
	p.addStep(step{slot: *slot, read: node.Reader()}, revision)
	return nil
}

func (p *planner) addFields(node *connect.Node, path string, revision *uint64) error {
	if node.Type != connect.Struct {
		return fmt.Errorf("the %s %q has no source", node.Type, path)
	}
	_, present := p.encoding.nullMarks(node)
	before, end := p.encoding.structMarks(node)
	p.constant = append(p.constant, present...)
	for i, field := range node.Fields {
		p.constant = append(p.constant, before[i]...)
		if err := p.add(field.Node, fieldPath(path, field.Name), revision); err != nil {
			return err
		}
	}
	p.constant = append(p.constant, end...)
	return nil
}

func (p *planner) addStep(next step, revision *uint64) {
	if revision == nil {
		p.steps = append(p.steps, next)
		return
	}
	if len(p.steps) > 0 {
		if last := p.steps[len(p.steps)-1].run; last != nil && last.revision == revision {
			last.steps = append(last.steps, next)
			return
		}
	}
	p.steps = append(p.steps, step{run: &run{steps: []step{next}, revision: revision}})
}

func fieldPath(parent, name string) string {
	if parent == "" {
		return name
	}
	return parent + "." + name
}

// slot returns the slot for a node's whole value. It ignores the node's source, and those of the nodes inside.
func (p *planner) slot(node *connect.Node, path string) (*slot, error) {
	write, err := p.appender(node, path)
	if err != nil {
		return nil, err
	}
	made := &slot{write: write, required: !node.Optional, path: path}
	made.null, made.present = p.encoding.nullMarks(node)
	if p.useDefaults && hasDefault(node) {
		made.required = false
		made.null, err = made.append(nil, node.Default)
	}
	return made, err
}

func hasDefault(node *connect.Node) bool { return node.Default != nil && !node.Default.Null }

func (p *planner) appender(node *connect.Node, path string) (appender, error) {
	switch node.Type {
	case connect.Struct:
		return p.structAppender(node, path)
	case connect.Array, connect.Map:
		items, err := p.slot(node.Items, path+"[]")
		var keys *slot
		if err == nil && node.Type == connect.Map {
			keys, err = p.slot(node.Keys, path+"[]")
		}
		return p.encoding.collection(node, keys, items), err
	default:
		return p.encoding.scalar(node), nil
	}
}

func (p *planner) structAppender(node *connect.Node, path string) (appender, error) {
	before, end := p.encoding.structMarks(node)
	fields := make([]slot, len(node.Fields))
	for i, field := range node.Fields {
		slot, err := p.slot(field.Node, fieldPath(path, field.Name))
		if err != nil {
			return nil, err
		}
		slot.prepend(before[i])
		fields[i] = *slot
	}
	return func(dst []byte, value *connect.Value) (_ []byte, err error) {
		for i := range fields {
			dst, err = fields[i].append(dst, &value.Items[i])
			if err != nil {
				return nil, err
			}
		}
		return append(dst, end...), nil
	}, nil
}

// writeNull is the writer of a null that has no schema.
func writeNull([]byte) ([]byte, error) { return nil, nil }

// wholeWriter returns a writer that reads a node's whole value, and gives Kafka a null for a null.
func wholeWriter(node *connect.Node, write appender) connect.Writer {
	read := node.Reader()
	return func(dst []byte) ([]byte, error) {
		value, err := read()
		if err != nil || value.Null {
			return nil, err
		}
		dst, err = write(dst, value)
		if err != nil {
			return nil, err
		}
		return notNil(dst), nil
	}
}
