package ratefile

import (
	"regexp"

	"heaviside/internal/rate"
)

// The Bank of Canada's Valet service names a series after its pair: FXUSDCAD is the price of one USD in CAD.
var canadaCSV = &publisher{name: "the Bank of Canada's Valet CSV", base: "CAD"}

// canadaName matches a series' name. An M or an A after FX marks monthly or annual averages.
var canadaName = regexp.MustCompile(`^FX([MA]?)([A-Z]{3})([A-Z]{3})$`)

func canadaSeries(name string) (series, bool) {
	match := canadaName.FindStringSubmatch(name)
	if match == nil || match[2] != "CAD" && match[3] != "CAD" {
		return series{}, false
	}
	found := series{publisher: canadaCSV, from: rate.Symbol(match[2]), to: rate.Symbol(match[3])}
	if match[1] != "" {
		found.refusal = "a series of " + frequencyNames[match[1]] + " averages; download the group FX_RATES_DAILY"
	}
	return found, true
}

// readValetJSON reads the member "observations": [{"d":"2024-01-02","FXUSDCAD":{"v":"1.3316"}}].
func readValetJSON(observations jsonValue, given flags) (*File, error) {
	builder, err := newFileBuilder("the Bank of Canada's Valet JSON", canadaCSV.base, given)
	if err != nil {
		return nil, err
	}
	err = observations.each(func(_ string, observation jsonValue) error { return addValetObservation(builder, observation) })
	if err != nil {
		return nil, err
	}
	return builder.build()
}

func addValetObservation(builder *fileBuilder, observation jsonValue) error {
	members, err := observation.object()
	if err != nil {
		return err
	}
	if !members.has("d") {
		return lineErrorf(observation.line, "%w", unknownKind(`JSON with "observations", but not the Bank of Canada's`))
	}
	date, err := members["d"].date()
	if err != nil {
		return err
	}
	for _, name := range members.names() {
		if name == "d" {
			continue
		}
		if err := addValetValue(builder, date, name, members[name]); err != nil {
			return err
		}
	}
	return nil
}

func addValetValue(builder *fileBuilder, date, name string, member jsonValue) error {
	found, ok := canadaSeries(name)
	if !ok {
		found.refusal = "not a daily exchange rate such as FXUSDCAD"
	}
	if found.refusal != "" {
		return lineErrorf(member.line, "%.40q is %s", name, found.refusal)
	}
	fields, err := member.object()
	if err != nil {
		return err
	}
	if err := fields.checkKnown("v"); err != nil {
		return err
	}
	return addJSONRate(builder, figure{date: date, from: found.from, to: found.to, unit: rate.One}, name, fields["v"])
}
