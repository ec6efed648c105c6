package tailer

import (
	"context"
	"encoding/binary"
	"errors"

	"github.com/cespare/xxhash/v2"

	"heaviside/binlog"
	"heaviside/binlog/cascade"
	"heaviside/binlog/catalog"
	"heaviside/binlog/format"
	"heaviside/binlog/row"
	"heaviside/binlog/snapshot/merge"
	"heaviside/services/tailer/internal/snapshots"
	"heaviside/services/tailer/internal/spool"
)

// maxUnmergedBytes bounds the memory for one table's cascades in one transaction, while that table's snapshot is under way.
const maxUnmergedBytes = 64 << 20

// cascadeCollector works out all of a transaction's cascades before any of its messages is sent. Only then is it known which
// message is a table's last, and whether a table must be sent again instead. The encoded messages wait in a spool.
type cascadeCollector struct {
	follower  *cascadeFollower
	planner   *planner
	catalog   *catalog.Catalog
	snapshots *snapshots.Scheduler
	// plans is valid until the next DDL statement.
	plans map[cascadePlanKey]*cascadePlan

	// spool has the messages. An entry's Position is that of the change that caused it, and its Owner an index into targets.
	spool   *spool.Spool
	targets []*cascadeTarget
	byName  map[binlog.TableName]*cascadeTarget
	// position counts the changes of the transaction that the engine has been shown.
	position uint64

	// collectEffect and spoolMessage are bound once, since binding them for each row would allocate. The rest are their arguments.
	collectEffect func(*cascade.Effect) error
	spoolMessage  format.Emit
	ctx           context.Context
	change        format.Change
	target        *cascadeTarget
	digestInput   []byte
}

type cascadePlanKey struct {
	table *row.Table
	key   *binlog.ForeignKey
}

// cascadeTarget is a table that a transaction's cascades may have changed.
type cascadeTarget struct {
	name  binlog.TableName
	index uint64
	// count is the number of its messages in the spool. lastPosition is the position of the last one.
	count, lastPosition uint64
	// digest is a hash of those messages' conditions and values. It tells whether another session has worked out the same ones.
	digest uint64

	// whyResent is set if the table is sent again, in place of those messages.
	whyResent string
	// movesRows is set if a cascade would spoil the table's running snapshot.
	movesRows bool
	// unmerged has the cascades that the running snapshot has yet to be shown. It is empty if they took too much memory.
	unmerged      []*merge.Cascade
	unmergedBytes int

	// endsTable is set if the last of the messages comes after the table's last row.
	endsTable bool
	// read counts the messages that have left the spool, and done those up to the last one that was sent.
	read, done uint64
}

func (s *session) newCascadeCollector(planner *planner) *cascadeCollector {
	c := &cascadeCollector{
		follower: s.cascades, planner: planner, catalog: s.catalog, snapshots: s.snapshots,
		plans: map[cascadePlanKey]*cascadePlan{}, spool: spool.New(s.cfg.SpillDir), byName: map[binlog.TableName]*cascadeTarget{},
	}
	c.collectEffect = c.addEffect
	c.spoolMessage = func(message *format.Message) error { return c.spool.Add(c.position, c.target.index, message) }
	return c
}

// reset must come before each transaction.
func (c *cascadeCollector) reset() {
	c.position = 0
	if len(c.targets) > 0 {
		c.spool.Reset()
		c.targets = nil
		clear(c.byName)
	}
}

// watches reports whether [cascadeCollector.add] must be shown a table's changes.
func (c *cascadeCollector) watches(table *binlog.Table) bool {
	return c.follower.engine != nil && c.follower.engine.Watches(table)
}

// add collects the cascades that a change causes. The caller must have set the fields of c.change that locate its transaction.
func (c *cascadeCollector) add(ctx context.Context, changed *binlog.Change) error {
	c.position++
	c.ctx = ctx
	c.change.Time = int64(changed.Time)
	c.change.Offset = changed.Offset
	return c.follower.engine.Change(changed, c.collectEffect)
}

// finish follows the last call of add. It marks the tables whose cascades the engine could not work out.
func (c *cascadeCollector) finish() {
	for table, reason := range c.follower.takeUnsure() {
		c.targetOf(table).whyResent = reason
	}
}

func (c *cascadeCollector) targetOf(table binlog.TableName) *cascadeTarget {
	target := c.byName[table]
	if target == nil {
		target = &cascadeTarget{name: table, index: uint64(len(c.targets))}
		c.targets = append(c.targets, target)
		c.byName[table] = target
	}
	return target
}

func (c *cascadeCollector) addEffect(effect *cascade.Effect) error {
	plan, err := c.planOf(effect)
	if err != nil {
		return err
	}
	target := c.targetOf(plan.table.name)
	if effect.After != nil && !target.movesRows {
		target.movesRows = c.wouldLoseRows(plan, effect)
	}
	if target.whyResent != "" || plan.isInvisible(effect) {
		return nil
	}
	if plan.whyUnsendable != "" {
		target.whyResent = plan.whyUnsendable
		return nil
	}

	err = c.encode(plan, target, effect)
	if errors.Is(err, format.ErrUnmatchable) {
		target.whyResent = err.Error()
		return nil
	}
	if err != nil {
		return err
	}
	target.count++
	target.lastPosition = c.position
	return c.keepForSnapshot(target, effect)
}

func (c *cascadeCollector) planOf(effect *cascade.Effect) (*cascadePlan, error) {
	key := cascadePlanKey{table: effect.Table, key: effect.Key}
	if plan := c.plans[key]; plan != nil {
		return plan, nil
	}
	plan, err := c.planner.planCascades(c.ctx, effect, c.catalog.Definition)
	c.plans[key] = plan
	return plan, err
}

func (c *cascadeCollector) wouldLoseRows(plan *cascadePlan, update *cascade.Effect) bool {
	for _, i := range plan.columns {
		if update.After.Has(i) && c.snapshots.WouldLoseRows(plan.table.name, update.Table.Columns[i].Name) {
			return true
		}
	}
	return false
}

// encode adds a cascade's message to the spool.
func (c *cascadeCollector) encode(plan *cascadePlan, target *cascadeTarget, effect *cascade.Effect) (err error) {
	change := &c.change
	change.Before = effect.Before
	change.After = effect.After
	change.Op = format.CascadeUpdate
	if effect.After == nil {
		change.Op = format.CascadeDelete
	}
	if protection := plan.table.protection; protection != nil {
		change, err = protection.Apply(change)
		if err != nil {
			return err
		}
	}
	c.target = target
	if err := plan.encoder.EncodeCascade(change, c.spoolMessage); err != nil {
		return err
	}
	c.addToDigest(target, plan, change)
	return nil
}

// addToDigest takes a change to which the column rules have been applied, since the digest is stored.
func (c *cascadeCollector) addToDigest(target *cascadeTarget, plan *cascadePlan, change *format.Change) {
	input := binary.LittleEndian.AppendUint64(c.digestInput[:0], target.digest)
	for _, i := range plan.columns {
		input = append(input, byte(i))
		input, _ = change.Before.AppendJSON(input, i) // the encoder has just written the same values
		if change.After != nil {
			input, _ = change.After.AppendJSON(append(input, '>'), i)
		}
	}
	target.digest = xxhash.Sum64(input)
	c.digestInput = input
}

// keepForSnapshot copies a cascade if rows of its table are on their way. The snapshot must see it in its place among the changes.
func (c *cascadeCollector) keepForSnapshot(target *cascadeTarget, effect *cascade.Effect) error {
	if target.unmergedBytes > maxUnmergedBytes || !c.snapshots.IsMerging(target.name) {
		return nil
	}
	copied, err := merge.NewCascade(effect.Table, effect.Before, effect.After)
	if err != nil {
		return err
	}
	target.unmerged = append(target.unmerged, copied)
	target.unmergedBytes += copied.Bytes()
	if target.unmergedBytes > maxUnmergedBytes {
		target.unmerged = nil
		c.snapshots.DropUnsentRows(target.name)
	}
	return nil
}
