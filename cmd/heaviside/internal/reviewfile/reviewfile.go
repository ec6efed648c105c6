// Package reviewfile reads a file of reviews for `heaviside send reviews`: CSV, JSON, JSON Lines or bare texts.
//
// It streams. format.go detects the format, and csv.go, json.go or bare.go turns the file into rows, which are JSON
// objects. sample.go and stars.go check the first rows, before any is sent. Package review then reads each row.
package reviewfile

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"time"

	"heaviside/cmd/heaviside/internal/sheet"
	"heaviside/internal/readahead"
	"heaviside/services/text"
	"heaviside/services/text/jsonobject"
	"heaviside/services/text/review"
)

// sampleLimits end the sample. The wait keeps a slow source, such as tail -f, from being held up.
var sampleLimits = readahead.Limits{Wait: time.Second, Items: 1000, Bytes: 4 << 20}

// readAheadRows is how many rows can wait while earlier ones are converted.
const readAheadRows = 64

// Options say how to read a file.
type Options struct {
	// Options has the user's choices. A field's name may differ from the file's in case and punctuation.
	review.Options
	// BareText says that each line is the text of a review.
	BareText bool
	// Again leaves out the fingerprints, so that every review is counted even if it was sent before.
	Again bool
	// Note is called with each sentence that tells the user how the file is read.
	Note func(string)
}

// A row is one review of a file, or the error for which it is refused.
type row struct {
	position text.Position
	object   jsonobject.Object
	size     int
	err      error
}

// A table is a file whose format is known.
type table struct {
	format string
	// columns has the names in a CSV file's header.
	columns []string
	// readRows calls yield with each row, until yield returns false.
	readRows func(yield func(row) bool) error
	// readAgain does the same without disturbing readRows. It is nil for a file that can be read only once.
	readAgain func(yield func(row) bool) error
}

// Source returns the reviews of a file, as messages for the reviews pipeline.
func Source(file io.Reader, options Options) text.Source {
	return func(yield func(text.Message) bool) error {
		decoded, err := decode(file)
		if err != nil {
			return err
		}
		t, err := open(decoded, options)
		if err != nil {
			return err
		}
		t.readAgain = secondReader(file, options)
		err = t.yieldReviews(options, yield)
		if decoded.HasWindows1252() {
			options.Note("the file is not all UTF-8, so its other bytes were read as Windows-1252")
		}
		return err
	}
}

// secondReader returns a table's readAgain.
func secondReader(file io.Reader, options Options) func(yield func(row) bool) error {
	seekable, ok := file.(io.ReaderAt)
	if !ok {
		return nil
	}
	if _, err := seekable.ReadAt(make([]byte, 1), 0); err != nil { // A named pipe has the method too.
		return nil
	}
	return func(yield func(row) bool) error {
		t, err := open(sheet.Decode(io.NewSectionReader(seekable, 0, math.MaxInt64)), options)
		if err != nil {
			return err
		}
		return t.readRows(yield)
	}
}

// decode returns a file's text, unless it is plainly not text.
func decode(file io.Reader) (*sheet.Text, error) {
	buffered := bufio.NewReader(file)
	if _, err := buffered.Peek(1); err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	start, _ := buffered.Peek(buffered.Buffered())
	if kind := sheet.BinaryFormat(start); kind != "" {
		return nil, errors.New("this is " + kind)
	}
	return sheet.Decode(buffered), nil
}

func (t *table) yieldReviews(options Options, yield func(text.Message) bool) error {
	ctx, stopReading := context.WithCancel(context.Background())
	defer stopReading()
	rows := readahead.Start(ctx, readAheadRows, t.readRows)
	first, _ := rows.Batch(ctx, sampleLimits, func(r row) int { return r.size })
	c := converter{options: options}
	if !options.BareText {
		var err error
		c.options.Options, err = newSample(t, first).settle(options)
		if err != nil {
			return err
		}
	}
	defer c.noteUnreadStars()
	for _, r := range first {
		if !yield(c.convert(r)) {
			return nil
		}
	}
	for r := range rows.Items() {
		if !yield(c.convert(r)) {
			return nil
		}
	}
	return rows.Err()
}

// A converter makes a message of each row of one file.
type converter struct {
	options  Options
	sequence review.Sequence
	// unreadStars counts the reviews whose rating could not be read, and firstUnread describes the first of them.
	unreadStars int
	firstUnread string
}

func (c *converter) convert(r row) text.Message {
	if r.err != nil {
		return text.Message{Position: r.position, Err: r.err}
	}
	parsed, err := review.Read(r.object, c.options.Options)
	if err != nil {
		return text.Message{Position: r.position, Err: err}
	}
	if parsed.StarsErr != nil {
		if c.unreadStars == 0 {
			c.firstUnread = fmt.Sprintf("%s: %v", r.position, parsed.StarsErr)
		}
		c.unreadStars++
	}
	var fingerprint review.Fingerprint
	if !c.options.Again {
		fingerprint = c.sequence.Next(parsed)
	}
	record, err := text.ReviewRecord(parsed, fingerprint)
	return text.Message{Position: r.position, Record: record, Err: err}
}

func (c *converter) noteUnreadStars() {
	if c.unreadStars > 0 {
		c.options.Note(fmt.Sprintf("ratings that cannot be read, so that the text decides: %d; the first is at %s", c.unreadStars, c.firstUnread))
	}
}
