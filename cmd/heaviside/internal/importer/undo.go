package importer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strconv"

	"heaviside/internal/rate"
)

// lastImport stands for the id of the latest import that has not been undone.
const lastImport = "last"

// undone is what undoing an import did to the table and to the history.
type undone struct {
	table   rate.ImportResult
	history rate.Withdrawn
}

// List writes the imports that the updater remembers, newest first.
func (im Importer) List(ctx context.Context, out io.Writer) error {
	records, err := im.records(ctx)
	if err != nil {
		return err
	}
	p := printer{out: out}
	if len(records) == 0 {
		p.linef("Nothing has been imported.")
		return nil
	}
	rows := [][]string{{"ID", "TIME", "RATES OF", "CHANGED", "STATE", "FILE", "REASON"}}
	for _, record := range records {
		state := "done"
		if record.Undone {
			state = "undone"
		}
		rows = append(rows, []string{record.ID, record.Time, cmp.Or(record.Date, "-"), strconv.Itoa(record.Changed), state, record.File, record.Reason})
	}
	p.columns("", rows)
	return nil
}

// Undo takes an import back from the table and the history, and writes a report. The id may be "last".
// It changes nothing unless both services accept a dry run. Running it again finishes an interrupted undo.
func (im Importer) Undo(ctx context.Context, id string, out io.Writer) error {
	record, err := im.findRecord(ctx, id)
	if err != nil {
		return err
	}
	result, err := im.postUndo(ctx, record, rate.Undo{DryRun: true, Force: im.Force, Reason: im.Reason})
	if err != nil {
		return err
	}
	if !im.DryRun {
		result, err = im.postUndo(ctx, record, rate.Undo{Force: im.Force, Reason: im.Reason})
		if err != nil {
			return fmt.Errorf("%w; finish with heaviside import --undo %s", err, record.ID)
		}
	}

	p := printer{out: out, hypothetical: im.DryRun}
	if record.Undone {
		p.linef("Table: the import %s was already undone.", record.ID)
	} else {
		p.linef("%s the import %s of %s.", p.tense("Undid", "Would undo"), record.ID, cmp.Or(record.File, "a list of rates"))
		p.tableChanges(result.table)
		p.notes(result.table.Notes)
	}
	if record.Date != "" {
		p.linef("History: %s %s and %s %d.", p.tense("removed", "would remove"), count(result.history.Removed, "rate"),
			p.tense("restored", "restore"), result.history.Restored)
	}
	p.readToken(result.table.Token)
	return nil
}

// postUndo calls the services that may still have something of the import. Only an import with a date has days in the history.
func (im Importer) postUndo(ctx context.Context, record rate.ImportRecord, request rate.Undo) (result undone, err error) {
	path := "/imports/" + record.ID + "/undo"
	if !record.Undone {
		err = im.updater().call(ctx, http.MethodPost, path, request, &result.table)
	}
	if err == nil && record.Date != "" {
		err = im.history().call(ctx, http.MethodPost, "/history"+path, request, &result.history)
	}
	return result, err
}

func (im Importer) findRecord(ctx context.Context, id string) (rate.ImportRecord, error) {
	if !rate.IsImportID(id) {
		return rate.ImportRecord{}, errors.New("--undo takes the id of an import, or last; --list shows the ids")
	}
	records, err := im.records(ctx)
	if err != nil {
		return rate.ImportRecord{}, err
	}
	i := slices.IndexFunc(records, func(r rate.ImportRecord) bool { return r.ID == id || id == lastImport && !r.Undone })
	switch {
	case i >= 0:
		return records[i], nil
	case id == lastImport:
		return rate.ImportRecord{}, errors.New("there is no import left to undo")
	default:
		return rate.ImportRecord{}, fmt.Errorf("there is no import %s; --list shows the ids", id)
	}
}

func (im Importer) records(ctx context.Context) ([]rate.ImportRecord, error) {
	var list struct{ Imports []rate.ImportRecord }
	err := im.updater().call(ctx, http.MethodGet, "/imports", nil, &list)
	return list.Imports, err
}
