package binlog

import "strings"

// objectKind is one of the server's namespaces. Tables and views share one.
type objectKind string

const (
	tableKind     objectKind = "table"
	triggerKind   objectKind = "trigger"
	functionKind  objectKind = "function"
	procedureKind objectKind = "procedure"
	databaseKind  objectKind = "database"
)

// object identifies a table, view, trigger, stored routine or database. A database's name is in name.Database.
type object struct {
	kind objectKind
	name TableName
}

func (o object) String() string { return string(o.kind) + " " + o.name.String() }

// database returns the database that holds the object.
func (o object) database() object {
	return object{databaseKind, TableName{Database: o.name.Database}}
}

// canonical spells an object's name so that names which the server treats as equal are equal under ==.
func (s *Server) canonical(o object) object {
	o.name = s.Name(o.name)
	if o.kind == functionKind || o.kind == procedureKind { // a routine's name is never case-sensitive
		o.name.Table = strings.ToLower(o.name.Table)
	}
	return o
}

// definition is the part of a table, view or routine that decides which tables a write to it, or a use of it, can change.
type definition struct {
	// body is what a view or a routine does. It is empty for a table.
	body   effects
	isView bool
	// baseTables are the tables that a write to a view changes.
	baseTables []TableName
	triggers   []trigger
	// missing says that there is no such object, or only a temporary table.
	missing bool
	// unknown is set when the other fields may be incomplete.
	unknown *uncertainty
}

// trigger runs its body when one of ops happens to a row of table.
type trigger struct {
	object
	table TableName
	ops   ops
	body  effects
}

// uncertainty says why a definition is not fully known.
type uncertainty struct {
	// reason completes the sentence "it may have changed a captured table, because …".
	reason string
	// grant, if set, would let the account see the definition. It has the form "TRIGGER ON `shop`.*".
	grant string
	// readOnlyGrant, if set, only lets the account read. It is enough if no trigger of the table's database is in use.
	readOnlyGrant string
}
