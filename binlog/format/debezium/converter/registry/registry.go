// Package registry gets the ids of Avro schemas from a registry that has Confluent's API.
//
// A schema is first noted, which never waits, and later resolved together with the others that are pending.
// No error of this package shows a password or a token.
package registry

import (
	"context"
	"crypto/sha256"
	"fmt"
	"math"

	"github.com/twmb/franz-go/pkg/sr"

	"heaviside/binlog/format/debezium/settings"
	"heaviside/internal/retry"
)

// Registry is one converter's view of a schema registry. It is for one goroutine.
type Registry struct {
	// properties are the converter's. Errors name them.
	properties settings.Settings
	servers    []server
	// secrets are removed from whatever a server answers.
	secrets []string
	// lookUpOnly is set if the schemas are registered by someone else.
	lookUpOnly bool

	known   map[identity]*Schema
	pending []*Schema
}

// server is one of the registry's URLs. Its address has no credentials in it.
type server struct {
	address string
	client  *sr.Client
}

type identity struct {
	subject string
	digest  [sha256.Size]byte
}

// Schema is a schema under one subject.
type Schema struct {
	// ID is 0 while the schema is pending.
	ID uint32

	subject string
	text    string // is dropped once the id is known
}

// Note returns a subject's schema with this text. If it is new, it is pending until [Registry.ResolvePending] has succeeded.
func (r *Registry) Note(subject string, text []byte) *Schema {
	key := identity{subject: subject, digest: sha256.Sum256(text)}
	schema := r.known[key]
	if schema == nil {
		schema = &Schema{subject: subject, text: string(text)}
		r.known[key] = schema
		r.pending = append(r.pending, schema)
	}
	return schema
}

// HasPending reports whether a schema has no id yet.
func (r *Registry) HasPending() bool { return len(r.pending) > 0 }

// ResolvePending registers the pending schemas, or looks them up, in the order in which they were noted.
// An error is from retry.Stopf if trying again would not help.
func (r *Registry) ResolvePending(ctx context.Context) error {
	for ; len(r.pending) > 0; r.pending = r.pending[1:] {
		schema := r.pending[0]
		id, err := r.resolve(ctx, schema)
		if err != nil {
			return err
		}
		schema.ID, schema.text = id, ""
	}
	return nil
}

// resolve asks each server in turn, until one gives a verdict. That server is asked first the next time.
func (r *Registry) resolve(ctx context.Context, schema *Schema) (uint32, error) {
	var failure error
	for i, server := range r.servers {
		id, err := r.request(ctx, server, schema)
		if err == nil {
			r.servers[0], r.servers[i] = server, r.servers[0]
			return id, nil
		}
		if ctx.Err() != nil {
			return 0, ctx.Err()
		}
		if refusal := r.refusal(server, schema, err); refusal != nil {
			return 0, refusal
		}
		// A server that is set up wrongly stops the tailer only if no other might yet answer.
		if failure == nil || retry.Permanent(failure) {
			failure = r.failure(server, schema, err)
		}
	}
	return 0, failure
}

func (r *Registry) request(ctx context.Context, server server, schema *Schema) (_ uint32, err error) {
	var found sr.SubjectSchema
	if r.lookUpOnly {
		found, err = server.client.LookupSchema(ctx, schema.subject, sr.Schema{Schema: schema.text})
	} else {
		const anyID, anyVersion = -1, -1
		found.ID, err = server.client.RegisterSchema(ctx, schema.subject, sr.Schema{Schema: schema.text}, anyID, anyVersion)
	}
	if err == nil && (found.ID <= 0 || found.ID > math.MaxInt32) {
		err = fmt.Errorf("%w: it is %d", errBadID, found.ID)
	}
	return uint32(found.ID), err
}
