package ratefile

import (
	"cmp"
	"errors"
	"strconv"
	"strings"
	"time"

	"heaviside/internal/rate"
)

// envelopeMembers are the members that Frankfurter v1, Open Exchange Rates and Fixer put around their rates.
var envelopeMembers = []string{
	"base", "rates", "amount", "date", "timestamp", "start_date", "end_date",
	"success", "historical", "timeseries", "disclaimer", "license",
}

// errFound ends a walk early.
var errFound = errors.New("found")

// readJSON tells the layouts apart by the file's first value.
func readJSON(text string, given flags) (*File, error) {
	var first jsonValue
	err := eachDocument(text, func(_ string, document jsonValue) error {
		first = document
		return errFound
	})
	if !errors.Is(err, errFound) {
		return nil, err
	}
	if first.isArray() {
		return readRecords(text, given)
	}
	members, err := first.object()
	if err != nil {
		return nil, err
	}
	if message := serviceError(members); message != "" {
		return nil, errorf("this is a rate service's error and has no rates: %.300q", message)
	}
	switch {
	case members.has("quote"):
		return readRecords(text, given)
	case strings.TrimSpace(text) != first.text:
		return nil, lineErrorf(first.line+strings.Count(first.text, "\n"), "more text follows the JSON that ends here; import one response at a time")
	case members.has("observations"):
		return readValetJSON(members["observations"], given)
	case members["rates"].isObject():
		return readEnvelope(members, given)
	default:
		return nil, unknownLayout(members)
	}
}

func unknownLayout(members jsonObject) error {
	names := members.names()
	var quoted []string
	for _, name := range names[:min(len(names), 8)] {
		quoted = append(quoted, sprintf("%.30q", name))
	}
	return unknownKind(sprintf("JSON of an unknown layout, with the members %s", quoted))
}

// serviceError returns what an error's body says, or "" if the object is not one. Fixer nests the details under "error".
func serviceError(members jsonObject) string {
	isFailure := members["success"].text == "false" || members["error"].text == "true"
	hasData := members.has("rates") || members.has("observations")
	if !isFailure && (hasData || !members.has("error") && !members.has("message")) {
		return ""
	}
	if details, err := members["error"].object(); err == nil {
		members = details
	}
	var parts []string
	for _, name := range []string{"status", "code", "type", "error", "message", "description", "info"} {
		if part := members[name].scalar(); part != "" && part != "true" {
			parts = append(parts, part)
		}
	}
	return cmp.Or(strings.Join(parts, ": "), "no reason given")
}

// readEnvelope reads {"base":"EUR","date":…,"rates":{"USD":1.1}}, or the same with a date around each set of rates.
func readEnvelope(members jsonObject, given flags) (*File, error) {
	if err := members.checkKnown(envelopeMembers...); err != nil {
		return nil, err
	}
	common, err := envelopeTerms(members)
	if err != nil {
		return nil, err
	}
	builder, err := newFileBuilder(envelopeName(members), common.from, given)
	if err != nil {
		return nil, err
	}
	if err := builder.requireBase(members["rates"].line); err != nil {
		return nil, err
	}
	direction := perBase
	if common.from == "" {
		direction, common.unit = given.direction, cmp.Or(common.unit, given.unit)
	}
	common.unit = cmp.Or(common.unit, rate.One)
	add := func(date, name string, value jsonValue) error {
		symbol, err := parseSymbol(name)
		if err != nil {
			return lineErrorf(value.line, "%w", err)
		}
		next := figure{date: date, unit: common.unit}
		next.from, next.to = builder.against(symbol, direction)
		return addJSONRate(builder, next, name, value)
	}
	err = members["rates"].each(func(name string, value jsonValue) error {
		if !rate.IsDate(name) {
			return add(common.date, name, value)
		}
		return value.each(func(symbol string, value jsonValue) error { return add(name, symbol, value) })
	})
	if err != nil {
		return nil, err
	}
	if _, hasUndated := builder.days[""]; hasUndated && len(builder.days) > 1 {
		return nil, errors.New("some of the rates have a date and some have none")
	}
	return builder.build()
}

// envelopeTerms returns the base (as from), the unit and the date that an envelope states. Frankfurter's rates are for "amount" units of the base.
func envelopeTerms(members jsonObject) (figure, error) {
	var terms figure
	var baseErr, unitErr, dateErr error
	if members.has("base") {
		terms.from, baseErr = members["base"].symbol()
	}
	if members.has("amount") {
		terms.unit, unitErr = members["amount"].positive("amount")
	}
	if members.has("date") {
		terms.date, dateErr = members["date"].date()
	} else if timestamp := members["timestamp"]; timestamp.text != "" {
		terms.date, dateErr = dateOfTimestamp(timestamp)
	}
	return terms, cmp.Or(baseErr, unitErr, dateErr)
}

func dateOfTimestamp(timestamp jsonValue) (string, error) {
	seconds, err := strconv.ParseUint(timestamp.scalar(), 10, 33)
	if err != nil {
		return "", lineErrorf(timestamp.line, "the timestamp %.40q is not in seconds since 1970", timestamp.scalar())
	}
	return time.Unix(int64(seconds), 0).UTC().Format(time.DateOnly), nil
}

func envelopeName(members jsonObject) string {
	switch {
	case members.has("success"):
		return "Fixer's JSON"
	case members.has("disclaimer") || members.has("license"):
		return "Open Exchange Rates' JSON"
	case members.has("amount"):
		return "Frankfurter's v1 JSON"
	default:
		return "JSON with a base and rates"
	}
}

// readRecords reads Frankfurter's v2 records, {"date":…,"base":"EUR","quote":"USD","rate":1.1}: an array of them, or one on each line.
func readRecords(text string, given flags) (*File, error) {
	var builder *fileBuilder
	addRecord := func(_ string, record jsonValue) error {
		next, value, err := parseRecord(record)
		if err != nil {
			return err
		}
		if builder == nil {
			if builder, err = newFileBuilder("Frankfurter's v2 JSON", next.from, given); err != nil {
				return err
			}
		}
		return addJSONRate(builder, next, string(next.to), value)
	}
	err := eachDocument(text, func(_ string, document jsonValue) error {
		if document.isArray() {
			return document.each(addRecord)
		}
		return addRecord("", document)
	})
	if err != nil {
		return nil, err
	}
	return cmp.Or(builder, &fileBuilder{}).build()
}

// parseRecord returns a record's figure without its value, and the member that has the value.
func parseRecord(record jsonValue) (figure, jsonValue, error) {
	members, err := record.object()
	if err != nil {
		return figure{}, jsonValue{}, err
	}
	if !members.has("date") || !members.has("base") || !members.has("quote") || !members.has("rate") {
		return figure{}, jsonValue{}, lineErrorf(record.line, "%w", unknownLayout(members))
	}
	date, dateErr := members["date"].date()
	from, fromErr := members["base"].symbol()
	to, toErr := members["quote"].symbol()
	err = cmp.Or(members.checkKnown("date", "base", "quote", "rate", "providers"), dateErr, fromErr, toErr)
	return figure{date: date, from: from, to: to, unit: rate.One}, members["rate"], err
}

// addJSONRate completes a figure with its value, and adds it. A null or an empty string means that there is no rate.
func addJSONRate(builder *fileBuilder, next figure, name string, value jsonValue) error {
	if value.scalar() == "" {
		return nil
	}
	var err error
	if next.value, err = value.positive(name); err != nil {
		return err
	}
	next.line = value.line
	return builder.add(next)
}
