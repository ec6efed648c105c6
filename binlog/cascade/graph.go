package cascade

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"heaviside/binlog"
	"heaviside/binlog/row"
)

// graph holds the keys through which a cascade can reach a followed table, and the tables at their ends.
// DDL does not change a graph, but replaces it.
type graph struct {
	tables   map[binlog.TableName]*table
	problems []Problem
}

// table is a followed table that may have cascading keys, or an ancestor of one.
type table struct {
	*definition
	name     binlog.TableName
	followed bool
	// kept has the columns of the table's records. All other lists of columns hold indexes into it.
	kept []*column
	// identity has the columns that tell one row from another. It is empty if none do.
	identity []int
	// keys are the table's own foreign keys, and referrers are those of its children.
	keys, referrers []*key
	// onDelete and onUpdate are what a logged change of a row can set off.
	onDelete, onUpdate trigger
	// lineage has the table and all of its ancestors.
	lineage []*table
	// indexed is set if the table needs a key index, and can have one.
	indexed bool
	builder *row.Builder
}

// mayHaveKeys reports whether the table has keys that matter, or has a problem that keeps its keys from being read.
func (t *table) mayHaveKeys() bool { return len(t.keys) > 0 || t.problem != nil }

// keep returns the index in t.kept of a column, which it adds if need be.
func (t *table) keep(name string) int {
	i := slices.IndexFunc(t.kept, func(c *column) bool { return strings.EqualFold(c.Name, name) })
	if i >= 0 {
		return i
	}
	c := t.column(name)
	if c == nil {
		c = &column{Column: row.Column{Name: name}, position: -1, byDefault: absent} // it compares with nothing
	}
	t.kept = append(t.kept, c)
	return len(t.kept) - 1
}

// layout describes the table's index. An index can serve another graph's table that has the same layout.
func (t *table) layout() string {
	text := fmt.Sprint(t.identity)
	for _, c := range t.kept {
		text += fmt.Sprint(c.Column, c.collation)
	}
	for _, k := range t.keys {
		text += fmt.Sprint(k.columns)
		for _, c := range k.collations {
			text += fmt.Sprint(c != nil)
		}
	}
	return text
}

// graphBuilder holds the state of one call to buildGraph.
type graphBuilder struct {
	*graph
	definitions *definitions
}

func buildGraph(ctx context.Context, definitions *definitions) (*graph, error) {
	b := graphBuilder{graph: &graph{tables: map[binlog.TableName]*table{}}, definitions: definitions}
	for name := range definitions.children {
		if _, err := b.table(ctx, name); err != nil {
			return nil, err
		}
	}
	for grown := true; grown; {
		var err error
		grown, err = b.addKeys(ctx)
		if err != nil {
			return nil, err
		}
	}
	maps.DeleteFunc(b.tables, func(_ binlog.TableName, t *table) bool { return !t.mayHaveKeys() && len(t.referrers) == 0 })
	tables := b.sorted()
	linkFirings(tables)
	for _, t := range tables {
		if err := b.finish(t); err != nil {
			return nil, err
		}
	}
	b.findProblems()
	return b.graph, nil
}

func (g *graph) sorted() []*table {
	return slices.SortedFunc(maps.Values(g.tables), func(a, b *table) int { return a.name.Compare(b.name) })
}

// named returns the table with a name, if the graph has it. A name with an empty Table stands for a whole database.
func (g *graph) named(name binlog.TableName) []*table {
	if name.Table == "" {
		return slices.DeleteFunc(g.sorted(), func(t *table) bool { return t.name.Database != name.Database })
	}
	if t := g.tables[name]; t != nil {
		return []*table{t}
	}
	return nil
}

// table returns the table with a name, which it adds if need be.
func (b *graphBuilder) table(ctx context.Context, name binlog.TableName) (*table, error) {
	if t := b.tables[name]; t != nil {
		return t, nil
	}
	def, err := b.definitions.get(ctx, name)
	if err != nil {
		return nil, err
	}
	t := &table{definition: def, name: name, followed: b.definitions.cfg.Followed(name)}
	for _, c := range def.columns {
		if c.identifies {
			t.identity = append(t.identity, t.keep(c.Name))
		}
	}
	b.tables[name] = t
	return t, nil
}

// addKeys adds the keys that matter to the graph as it is, with their parents. It reports whether there were any.
func (b *graphBuilder) addKeys(ctx context.Context) (grown bool, err error) {
	for _, child := range b.sorted() {
		for i := range child.definition.keys {
			declared := &child.definition.keys[i]
			if !child.needs(declared) {
				continue
			}
			parent, err := b.table(ctx, declared.Parent)
			if err != nil {
				return false, err
			}
			k := newKey(declared, child, parent, b.definitions)
			child.keys = append(child.keys, k)
			parent.referrers = append(parent.referrers, k)
			grown = true
		}
	}
	return grown, nil
}

// needs reports whether one of the table's declared keys can change anything of interest, and has no equal in t.keys.
func (t *table) needs(declared *binlog.ForeignKey) bool {
	isEqual := func(k *key) bool {
		return k.Parent == declared.Parent && k.OnDelete == declared.OnDelete && k.OnUpdate == declared.OnUpdate &&
			slices.Equal(k.Columns, declared.Columns) && slices.Equal(k.ParentColumns, declared.ParentColumns)
	}
	isChanged := func(c *column) bool {
		return slices.ContainsFunc(declared.Columns, func(name string) bool {
			return strings.EqualFold(c.Name, name) || mentions(c.expression, name)
		})
	}
	matters := t.followed || declared.OnDelete == binlog.Cascade || slices.ContainsFunc(t.kept, isChanged)
	return matters && !slices.ContainsFunc(t.keys, isEqual)
}

// finish works out what depends on the whole graph.
func (b *graphBuilder) finish(t *table) (err error) {
	t.lineage = closure([]*table{t}, func(child *table) (parents []*table) {
		for _, k := range child.keys {
			parents = append(parents, k.parent)
		}
		return parents
	})
	t.indexed = len(t.identity) > 0 && (b.mustKnowRows(t) || b.lacksOldValues(t))
	var positions []int
	for _, c := range t.kept {
		if c.position >= 0 {
			positions = append(positions, c.position)
		}
	}
	t.builder, err = row.NewBuilder(t.shape, positions)
	return err
}

// mustKnowRows reports whether the engine has to know which of a table's rows a cascade reaches.
func (b *graphBuilder) mustKnowRows(t *table) bool {
	return slices.ContainsFunc(t.keys, func(k *key) bool {
		passesOn := k.onDelete != nil && len(k.onDelete.next) > 0 || k.onUpdate != nil && len(k.onUpdate.next) > 0
		return passesOn || t.followed && (b.definitions.cfg.Rows || k.isCollated())
	})
}

// lacksOldValues reports whether the server logs a table's changes without some of the values that its children refer to.
func (b *graphBuilder) lacksOldValues(t *table) bool {
	if b.definitions.cfg.Server.Settings["binlog_row_image"] != "MINIMAL" {
		return false
	}
	return slices.ContainsFunc(t.referrers, func(k *key) bool {
		return slices.ContainsFunc(k.parentColumns, func(i int) bool { return !t.kept[i].identifies })
	})
}

func (b *graphBuilder) findProblems() {
	for _, t := range b.sorted() {
		if !t.followed || !t.mayHaveKeys() {
			continue
		}
		for _, source := range t.lineage {
			cause := b.problemOf(source)
			if cause == nil {
				continue
			}
			link := fmt.Sprintf("cascading foreign keys lead to it from %s", source.name)
			if len(t.keys) == 0 {
				link = "it may have cascading foreign keys"
			}
			b.problems = append(b.problems, Problem{Table: t.name, Problem: binlog.Problem{
				Found: fmt.Sprintf("%s cannot be kept right, because %s, and %s", t.name, link, cause.Found),
				Fix:   cause.Fix,

				Kind:    "tables cannot be kept right through their cascading foreign keys",
				Subject: t.name.String(),
			}})
		}
	}
}

func (b *graphBuilder) problemOf(t *table) *binlog.Problem {
	if len(t.identity) == 0 && b.mustKnowRows(t) {
		return &binlog.Problem{Found: "that table has no primary key", Fix: fmt.Sprintf("add a primary key to %s", t.name)}
	}
	return t.problem
}

// closure returns the given nodes and all that can be reached from them, each once.
func closure[T comparable](start []T, next func(T) []T) []T {
	var all []T
	seen := map[T]bool{}
	for queue := slices.Clone(start); len(queue) > 0; queue = queue[1:] {
		if node := queue[0]; !seen[node] {
			seen[node] = true
			all = append(all, node)
			queue = append(queue, next(node)...)
		}
	}
	return all
}
