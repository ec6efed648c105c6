package ratefile

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"heaviside/internal/rate"
)

// The European Central Bank (ECB) publishes units of each currency for one euro.
var (
	ecbCSV    = &publisher{name: "the ECB's CSV", base: rate.Euro, direction: perBase}
	ecbSDMX   = &publisher{name: "the ECB's SDMX CSV", base: rate.Euro}
	ecbPortal = &publisher{name: "the ECB Data Portal's CSV", base: rate.Euro}
)

// ecbCurrencies are those of the ECB's history. Its daily file has about 30 of them.
var ecbCurrencies = strings.Fields(`USD JPY BGN CYP CZK DKK EEK GBP HUF LTL LVL MTL PLN ROL RON SEK SIT SKK CHF ISK NOK HRK RUB TRL TRY
	AUD BRL CAD CNY HKD IDR ILS INR KRW MXN MYR NZD PHP SGD THB ZAR`)

const (
	minECBCurrencies = 20
	// Denmark has kept the krone within this band around 7.46038 for one euro since 1999.
	minKrone, maxKrone = 7.29252, 7.62824
)

// isECBDaily reports whether the file is eurofxref.csv or eurofxref-hist.csv. Those do not name their base, and a spreadsheet changes
// their spelling. The columns show the source, and the Danish krone's rate proves that the figures are still for one euro.
func (f *csvFile) isECBDaily() bool {
	columns := map[rate.Symbol]int{}
	for _, s := range f.series {
		if s.symbol == "" || s.symbol == rate.Euro || !s.unit.IsZero() {
			return false
		}
		if slices.Contains(ecbCurrencies, string(s.symbol)) {
			columns[s.symbol] = s.column
		}
	}
	// A file for one of these, which have been near the euro, would lack that column.
	isAbsent := func(symbol rate.Symbol) bool { _, ok := columns[symbol]; return !ok }
	if len(columns) < minECBCurrencies || slices.ContainsFunc([]rate.Symbol{"USD", "GBP", "CHF", "DKK"}, isAbsent) {
		return false
	}
	pegged := 0
	for _, r := range f.rows {
		readings := readNumber(r.Cells[columns["DKK"]])
		if isKroneForEuro(readings.point) || isKroneForEuro(readings.comma) {
			pegged++
		}
	}
	return 2*pegged > len(f.rows)
}

func isKroneForEuro(text string) bool {
	value, err := strconv.ParseFloat(text, 64)
	return err == nil && value >= minKrone && value <= maxKrone
}

var (
	// ecbKey matches the key of a series of exchange rates, such as EXR.D.USD.EUR.SP00.A. Its groups are the sdmxDimensions.
	ecbKey         = regexp.MustCompile(`\bEXR\.(\w+)\.(\w+)\.(\w+)\.(\w+)\.(\w+)\)?$`)
	sdmxDimensions = []string{"freq", "currency", "currency denom", "exr type", "exr suffix"}
	frequencyNames = map[string]string{"M": "monthly", "Q": "quarterly", "H": "half-yearly", "S": "half-yearly", "A": "annual", "W": "weekly"}

	sdmxColumnsRead = append([]string{"key", "unit", "unit mult"}, sdmxDimensions...)
	// sdmxAttributes describe a series or an observation, and do not change its value.
	sdmxAttributes = strings.Split("dataflow,structure,structure id,action,obs status,obs conf,obs pre break,obs com,time format,breaks,collection,"+
		"compiling org,diss org,dom ser ids,publ ecb,publ mu,publ public,unit index base,compilation,coverage,decimals,nat title,"+
		"source agency,source pub,title,title compl", ",")
)

// ecbSeries reads a column's name from the ECB Data Portal, such as "US dollar/Euro (EXR.D.USD.EUR.SP00.A)".
func ecbSeries(name string) (series, bool) {
	match := ecbKey.FindStringSubmatch(name)
	if match == nil {
		return series{}, false
	}
	found := seriesOfKey(match[1:])
	found.publisher, found.name = ecbPortal, strings.TrimSuffix(match[0], ")")
	return found, true
}

// seriesOfKey interprets the values of the sdmxDimensions.
func seriesOfKey(key []string) series {
	const advice = "; download the daily spot rates, such as EXR.D.USD.EUR.SP00.A"
	frequency, kind, suffix := key[0], key[3], key[4]
	to, toErr := parseSymbol(key[1])
	from, fromErr := parseSymbol(key[2])
	switch {
	case kind != "SP00" || toErr != nil || fromErr != nil:
		return series{refusal: "not a spot rate, but another series such as an effective exchange rate index" + advice}
	case frequency != "D" && suffix == "A":
		return series{refusal: "a series of " + cmp.Or(frequencyNames[frequency], "periodic") + " averages" + advice}
	case frequency != "D" || suffix != "A":
		return series{refusal: "not the daily reference rate, but another series such as values at the end of a period" + advice}
	default:
		return series{from: from, to: to}
	}
}

// findSDMXColumns fills in the columns of SDMX CSV, and reports whether the header is one.
func (l *layout) findSDMXColumns() bool {
	l.rate = l.find("obs value")
	l.isSDMX = l.rate != noColumn && l.find("time period") != noColumn
	if !l.isSDMX {
		l.rate = noColumn
	}
	return l.isSDMX
}

// sdmxSeries returns the series of a row, which its KEY or its dimensions name.
func sdmxSeries(r row) (series, error) {
	whole := strings.ToUpper(r.cell(r.Cells, "key"))
	match := ecbKey.FindStringSubmatch(whole)
	key := make([]string, len(sdmxDimensions))
	if match != nil {
		key = match[1:]
	}
	for i, dimension := range sdmxDimensions {
		cell := strings.ToUpper(r.cell(r.Cells, dimension))
		key[i] = cmp.Or(key[i], cell)
		if key[i] == "" {
			return series{}, unknownKind(sprintf("SDMX CSV, but not of the ECB's exchange rates (EXR): the row begins with %.40q", r.Cells[0]))
		}
		if cell != "" && cell != key[i] {
			return series{}, errorf("%.40q contradicts the key %.60q", cell, whole)
		}
	}
	found := seriesOfKey(key)
	if found.refusal != "" {
		return series{}, errorf("%.60q is %s", "EXR."+strings.Join(key, "."), found.refusal)
	}
	if unit := r.cell(r.Cells, "unit"); unit != "" && !strings.EqualFold(unit, string(found.to)) {
		return series{}, errorf("the UNIT is %.40q, but the series is in %s", unit, found.to)
	}
	return found, nil
}

// sdmxFigures returns a row's figure, or none if the day has no rate. The value is OBS_VALUE times ten to the power of UNIT_MULT.
func (f *csvFile) sdmxFigures(r row) ([]figure, error) {
	found, err := sdmxSeries(r)
	if err != nil || isMissing(r.Cells[r.rate]) {
		return nil, err
	}
	next := figure{line: r.Line, from: found.from, to: found.to, unit: rate.One}
	if next.date, err = f.dates.parse(r.Cells[r.date]); err != nil {
		return nil, err
	}
	if next.value, err = f.parseRate(r.Cells[r.rate]); err != nil {
		return nil, errorf("%s: %w", found.to, err)
	}
	if cell := r.cell(r.Cells, "unit mult"); cell != "" && cell != "0" {
		exponent, ok := parseCount(cell)
		if next.value, err = rate.ParseStored(next.value.String() + "e" + exponent.String()); err != nil || !ok {
			return nil, errorf("the UNIT_MULT %.40q is not a power of ten such as 0 or 2", cell)
		}
	}
	return []figure{next}, nil
}
