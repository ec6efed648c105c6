package ratefile

import (
	"strings"
	"testing"
)

// These files have their publishers' layouts, with invented figures.
const (
	sdmxCSV = "KEY,FREQ,CURRENCY,CURRENCY_DENOM,EXR_TYPE,EXR_SUFFIX,TIME_PERIOD,OBS_VALUE,OBS_STATUS,TITLE_COMPL,UNIT,UNIT_MULT\n" +
		"EXR.D.USD.EUR.SP00.A,D,USD,EUR,SP00,A,2024-03-14,1.25,A,\"Dollar, 2.15 pm\",USD,0\n" +
		"EXR.D.USD.EUR.SP00.A,D,USD,EUR,SP00,A,2024-03-15,,H,\"Dollar, 2.15 pm\",USD,0\n" +
		"EXR.D.IDR.EUR.SP00.A,D,IDR,EUR,SP00,A,2024-03-14,17.0005,A,Rupiah,IDR,3\n"
	czechDailyText  = "14.03.2024 #53\nzemě|měna|množství|kód|kurz\nEMU|euro|1|EUR|25,125\nJaponsko|jen|100|JPY|15,500\n"
	czechYearlyText = "Datum|1 AUD|1 EUR|100 RUB\n01.03.2022|16,250|25,000|21,125\nDatum|1 AUD|1 EUR\n02.03.2022|16,500|25,500\n"
	valetCSV        = "\uFEFF\"TERMS AND CONDITIONS\"\n\"https://example.com/terms/\"\n\n\"SERIES\"\n\"id\",\"label\",\"description\"\n" +
		"\"FXUSDCAD\",\"USD/CAD\",\"US dollar in Canadian dollars\"\n\n\"OBSERVATIONS\"\n" +
		"\"date\",\"FXUSDCAD\",\"FXVNDCAD\",\"FXCADJPY\"\n\"2024-03-14\",\"1.3500\",\"\",\"110.25\"\n"
	valetJSON = `{"terms":{},"seriesDetail":{},"observations":[
{"d":"2024-03-14","FXUSDCAD":{"v":"1.3500"},"FXVNDCAD":{"v":""},"FXCADJPY":{"v":110.25}}]}`
	h10CSV = "Series Description,Pound,Yuan,Bolivar,Index\nUnit:,Currency:_Per_GBP,Currency:_Per_USD,Currency:_Per_USD,Index\n" +
		"Multiplier:,0.01,1,1,1\nCurrency:,USD,CNY,VEB,NA\nTime Period,RXI$US_N.B.UK,RXI_N.B.CH,RXI_N.B.VE,JRXWTFB_N.B\n" +
		"2024-03-14,1.2800,7.2,36,120\n2024-03-15,ND,ND,ND,ND\n"
	fredCSV            = "observation_date,DEXUSUK,DEXCHUS\n2024-03-14,1.28,7.2\n2024-03-15,.,\n"
	frankfurterRange   = `{"amount":10.0,"base":"GBP","start_date":"2024-03-13","end_date":"2024-03-14","rates":{"2024-03-14":{"USD":12.5},"2024-03-13":{"USD":12}}}`
	frankfurterRecords = `[{"date":"2024-03-14","base":"GBP","quote":"USD","rate":1.25,"providers":["ECB"]},
{"date":"2024-03-13","base":"GBP","quote":"JPY","rate":190}]`
)

// layoutCase is a file, and either the summary of its rates or a part of the error that refuses it.
type layoutCase struct {
	text    string
	options Options
	want    string
}

func expectRates(t *testing.T, cases []layoutCase) {
	t.Helper()
	for _, c := range cases {
		if got, err := readSummary(c.text, c.options); got != c.want {
			t.Errorf("%.200q with %+v gives %s (%v), want %s", c.text, c.options, got, err, c.want)
		}
	}
}

func expectRefusals(t *testing.T, cases []layoutCase) {
	t.Helper()
	for _, c := range cases {
		if got, err := readSummary(c.text, c.options); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%.200q with %+v gives %s (%v), want the error %q", c.text, c.options, got, err, c.want)
		}
	}
}

func TestPublishersLayouts(t *testing.T) {
	const (
		czech  = "CZK 2024-03-14[EUR:1/25.125 JPY:100/15.5]"
		canada = "CAD 2024-03-14[JPY:110.25 USD:1/1.35]"
		fed    = "USD 2024-03-14[CNY:7.2 GBP:1/1.28]"
		v2     = "GBP 2024-03-13[JPY:190] 2024-03-14[USD:1.25]"
	)
	expectRates(t, []layoutCase{
		{text: sdmxCSV, want: "EUR 2024-03-14[IDR:17000.5 USD:1.25]"},
		{text: "DATE,TIME PERIOD,Dollar/Euro (EXR.D.USD.EUR.SP00.A)\n2024-03-14,14 Mar 2024,1.25\n", want: "EUR 2024-03-14[USD:1.25]"},
		{text: czechDailyText, want: czech},
		{text: strings.Replace(czechDailyText, "|100|", "|1,0E+02|", 1), want: czech},
		{czechDailyText, Options{Base: "czk", Direction: inBase, Date: "2024-03-14"}, czech},
		{text: "14 Mar 2024 #53\nCountry|Currency|Amount|Code|Rate\nEMU|euro|1|EUR|25.125\nJapan|yen|100|JPY|15.500\n", want: czech},
		{text: "14.03.2024 #53;;;;\nzem\xec;m\xecna;mno\x9estv\xed;k\xf3d;kurz\nEMU;euro;1;EUR;25,125\nJaponsko;jen;100;JPY;15,5\n", want: czech},
		{text: "Country,Currency,Amount,Code,Rate,Base\nEMU,euro,1,EUR,23.505,CZK\n", want: "CZK [EUR:1/23.505]"},
		{text: czechYearlyText, want: "CZK 2022-03-01[AUD:1/16.25 EUR:1/25 RUB:100/21.125] 2022-03-02[AUD:1/16.5 EUR:1/25.5]"},
		{text: valetCSV, want: canada},
		{text: valetJSON, want: canada},
		{text: h10CSV, want: fed},
		{text: fredCSV, want: fed},
		{text: frankfurterRange, want: "GBP 2024-03-13[USD:12/10] 2024-03-14[USD:12.5/10]"},
		{text: frankfurterRecords, want: v2},
		{text: strings.ReplaceAll(frankfurterRecords[1:len(frankfurterRecords)-1], ",\n", "\n"), want: v2},
		{text: "date,base,quote,rate\n2024-03-14,GBP,USD,1.25\n2024-03-13,GBP,JPY,190\n", want: v2},
		{text: `{"license":"x","timestamp":1710460799,"base":"USD","rates":{"USD":1,"BTC":1.4000000000000000001e-5}}`,
			want: "USD 2024-03-14[BTC:0.000014000000000000000001]"},
		{text: `{"success":true,"historical":true,"date":"2024-03-14","timestamp":1,"base":"EUR","rates":{"USD":1.25}}`, want: "EUR 2024-03-14[USD:1.25]"},
	})
}

func TestOtherSeriesOfPublishersAreRefused(t *testing.T) {
	edit := strings.ReplaceAll
	expectRefusals(t, []layoutCase{
		{text: edit(edit(sdmxCSV, ".D.", ".M."), ",D,", ",M,"), want: `line 2: "EXR.M.USD.EUR.SP00.A" is a series of monthly averages`},
		{text: edit(sdmxCSV, "SP00", "EN00"), want: "not a spot rate"},
		{text: "KEY,TIME_PERIOD,OBS_VALUE\nEXR.M.USD.EUR.SP00.E,2024-03,1\n", want: "not the daily reference rate"},
		{text: edit(sdmxCSV, ",D,IDR", ",D,INR"), want: `line 4: "INR" contradicts the key`},
		{text: edit(sdmxCSV, "IDR,3", "EUR,3"), want: "line 4: the UNIT is"},
		{text: edit(sdmxCSV, "IDR,3", "IDR,k"), want: "line 4: the UNIT_MULT"},
		{text: "KEY,TIME_PERIOD,OBS_VALUE\nICP.M.U2,2024-03,2.4\n", want: "SDMX CSV, but not of the ECB's exchange rates"},
		{text: edit(czechDailyText, "25,125", "25125"), want: "line 3: EUR: \"25125\" reads as 25125"},
		{text: "Base: EUR\n" + czechDailyText, want: "a title says that the base is EUR"},
		{text: edit(valetCSV, "FXUSD", "FXMUSD"), want: "FXMUSDCAD is a series of monthly averages"},
		{text: edit(valetJSON, "FXUSD", "FXAUSD"), want: `line 2: "FXAUSDCAD" is a series of annual averages`},
		{text: edit(valetJSON, "FXUSDCAD", "V39079"), want: "not a daily exchange rate"},
		{text: edit(h10CSV, "_N.B.", "_N.M."), want: "monthly or annual averages"},
		{text: edit(h10CSV, "0.01,1", "1,100"), want: `line 3: RXI_N.B.CH has the multiplier "100"`},
		{text: edit(fredCSV, "DEXCH", "EXCH"), want: "monthly or annual averages"},
		{text: edit(fredCSV, "DEXCHUS", "DEXCHUS_PCH"), want: `the column "DEXCHUS_PCH"`},
		{text: edit(fredCSV, "DEXCHUS", "CNY"), want: `the column "CNY" does not belong`},
		{text: "DATE,DEXUSEU\n2024-01-01,1.1\n2024-02-01,1.1\n2024-03-01,1.1\n", want: "FRED's averages"},
		{text: "DATE,DEXUSEU\n2024-01-05,1.1\n2024-01-12,1.1\n2024-01-19,1.1\n", want: "FRED's averages"},
	})
}

func TestTheECBsCSVIsRecognisedByItsColumnsAndTheKrone(t *testing.T) {
	file := func(currencies []string, separator, krone string) string {
		cells := strings.Repeat(separator+"2", len(currencies)-1)
		return "Date" + separator + strings.Join(currencies, separator) + "\n14 March 2024" + separator + krone + cells + "\n"
	}
	currencies := strings.Fields("DKK USD JPY CZK GBP HUF PLN RON SEK CHF ISK NOK TRY AUD BRL CAD CNY HKD IDR ILS")
	for _, text := range []string{file(currencies, ", ", "7.4601"), "Euro rates\n" + strings.ToLower(file(currencies, ";", "7,4601"))} {
		if got, err := Read(strings.NewReader(text), Options{}); err != nil || got.Base != "EUR" || got.Layout != "the ECB's CSV" {
			t.Errorf("%q gives %+v (%v)", text, got, err)
		}
	}
	expectRefusals(t, []layoutCase{
		{text: file(currencies, ",", "0.134"), want: "--file-base"},
		{text: file(currencies[:19], ",", "7.4601"), want: "--file-base"},
		{text: file(append(currencies, "EUR"), ",", "7.4601"), want: "--file-base"},
		{text: strings.Replace(file(currencies, ",", "7.4601"), "CHF", "ZAR", 1), want: "--file-base"},
		{file(currencies, ",", "7.4601"), Options{Base: "USD"}, "--file-base USD contradicts"},
		{text: strings.Replace(dailyXML, "<Cube>", "<e:name>Another Bank</e:name><Cube>", 1), want: "--file-base"},
	})
}

func TestBaseDirectionAndUnitComeFromTheFileOrFlags(t *testing.T) {
	const rupees = "Date,USD,GBP\n2024-03-14,93.33,125.26\n"
	const yen = "Currency,Unit,Rate\nJPY,100,0.6256\n"
	expectRates(t, []layoutCase{
		{rupees, Options{Base: "INR", Direction: inBase}, "INR 2024-03-14[GBP:1/125.26 USD:1/93.33]"},
		{rupees, Options{Base: "XAU", Direction: perBase, Unit: "10"}, "XAU 2024-03-14[GBP:125.26/10 USD:93.33/10]"},
		{yen, Options{Base: "USD", Direction: inBase}, "USD [JPY:100/0.6256]"},
		{"Date,100 JPY\n2024-03-14,0.6\n", Options{Base: "CHF", Direction: inBase}, "CHF 2024-03-14[JPY:100/0.6]"},
		{"USD,1.25\n", Options{Base: "GBP", Date: "2024-03-14"}, "GBP 2024-03-14[USD:1.25]"},
		{"Prices in INR\n" + rupees, Options{Base: "INR", Direction: inBase}, "INR 2024-03-14[GBP:1/125.26 USD:1/93.33]"},
		{`{"rates":{"USD":83}}`, Options{Base: "INR", Direction: inBase}, "INR [USD:1/83]"},
		{text: "Base: GBP\nDate,USD\n2024-03-14,1.25\n", want: "GBP 2024-03-14[USD:1.25]"},
		{text: "Base currency;gbp\nDate;14.03.2024\nsymbol;rate\nUSD;1,25\n", want: "GBP 2024-03-14[USD:1.25]"},
		{text: "symbol,rate\nUSD,1.25\n# base=GBP\n", want: "GBP [USD:1.25]"},
		{text: "Date,Base,USD\n2024-03-14,GBP,1.25\n", want: "GBP 2024-03-14[USD:1.25]"},
		{text: "from,currency,rate\nEUR,GBP,0.87058\n", want: "EUR [GBP:0.87058]"},
		{text: "currency,to,rate\nUSD,INR,83\nGBP,INR,105\n", want: "INR [GBP:1/105 USD:1/83]"},
		{text: "from,to,rate\nEUR,USD,1.25\nUSD,JPY,150\n", want: "USD [EUR:1/1.25 JPY:150]"},
		{text: ",symbol,name,rate,updated_at\n0,EUR,Euro,0.9,2024-03-14\n", want: "[EUR:0.9]"},
	})
	expectRefusals(t, []layoutCase{
		{text: rupees, want: "line 1: the file does not say which currency its rates are against; pass --file-base"},
		{text: "date,symbol,rate\n2024-03-14,USD,1.25\n", want: "--file-base"},
		{text: `{"rates":{"USD":83}}`, want: "--file-base"},
		{"USD,83\n", Options{Direction: inBase}, "--file-base"},
		{"USD,83\n", Options{Base: "INR", Unit: "100"}, "--file-direction"},
		{yen, Options{Base: "USD"}, "--file-direction"},
		{text: "Date,1 USD,100 JPY\n2024-03-14,0.9,0.6\n", want: "--file-direction"},
		{text: "Country,Currency,Amount,Code,Rate\nEMU,euro,1,EUR,4.3\n", want: "--file-direction"},
		{strings.Replace(yen, "100", "1.000", 1), Options{Base: "USD", Direction: inBase}, `line 2: JPY: the unit "1.000"`},
		{text: "Prices in rupees\nsymbol,rate\nUSD,83\n", want: `line 1: the title "Prices in rupees"`},
		{text: "Base: INR, INR for each\n" + rupees, want: "line 1: the title"},
		{"Per 100\n" + rupees, Options{Base: "INR", Direction: inBase}, "--file-unit"},
		{text: "Base: GBP\nDate: 01/02/2024\nsymbol,rate\nUSD,1.25\n", want: "--date-order"},
		{text: "Base: GBP\nBase: EUR\n" + rupees, want: "line 2: the base is EUR here"},
		{text: "Base: GBP\nsymbol,rate,base\nUSD,1,EUR\n", want: "line 3: the base is EUR here"},
		{text: "Unit,100\nJPY,0.6\n", want: "line 1: UNIT is not a currency"},
		{text: "from,to,rate\nEUR,USD,1.25\nGBP,JPY,190\n", want: "line 3: this rate is from GBP to JPY"},
		{text: "symbol,rate,from\nUSD,1.25,20240314\n", want: `"20240314" is not a currency`},
		{text: "symbol,rate,inverse\nEUR,1.1,yes\n", want: `line 1: the column "inverse"`},
		{text: "symbol,rate,rate\nEUR,1.1,0.9\n", want: `the column "rate"`},
		{"Date,USD,Bid,Ask\n2024-03-14,1,1,1\n", Options{Base: "EUR"}, `the column "Bid"`},
		{text: "symbol,rate,currency\nGBP,1.17,EUR\n", want: `line 2: "EUR" in the column "currency"`},
		{text: "symbol,rate,source\nGBP,1.17,eur\n", want: `line 2: "eur" in the column "source"`},
		{text: "symbol,rate,note\nGBP,1.17,price in EUR\n", want: `line 2: "price in EUR" in the column "note"`},
		{text: "symbol,rate,note\nJPY,0.6,per 100\n", want: `line 2: "per 100" in the column "note"`},
		{text: "symbol,,rate\nJPY,100,0.6\n", want: "column 2, which has no name"},
		{text: "symbol,rate,note\nEUR,1,\"\nGBP,2,\"\n", want: "line 2: a quotation mark is not closed"},
	})
}

func TestWrongFlagsAreRefused(t *testing.T) {
	expectRefusals(t, []layoutCase{
		{"Base: GBP\nsymbol,rate\nUSD,1.25\n", Options{Base: "EUR"}, "--file-base EUR contradicts"},
		{frankfurterRange, Options{Unit: "1"}, "--file-unit 1 contradicts the file, which says that 10 GBP = 12.5 USD on 2024-03-14"},
		{frankfurterRecords, Options{Decimal: "comma"}, "--decimal comma contradicts"},
		{czechDailyText, Options{Direction: perBase}, "line 3: --file-direction per-base contradicts"},
		{czechDailyText, Options{Date: "2024-03-13"}, "--file-date 2024-03-13 contradicts"},
		{fredCSV, Options{Direction: inBase}, "--file-direction in-base contradicts"},
		{dailyXML, Options{Unit: "100"}, "--file-unit 100 contradicts"},
		{"EUR,1", Options{Base: "E R"}, "--file-base: "},
		{"EUR,1", Options{Direction: "up"}, "--file-direction must"},
		{"EUR,1", Options{Unit: "0"}, "--file-unit must"},
		{"EUR,1", Options{Date: "14/03/2024"}, "--file-date must"},
	})
}

func TestUnknownFilesAreNamed(t *testing.T) {
	expectRefusals(t, []layoutCase{
		{text: "<!DOCTYPE html>\n<p>Sign in", want: "a web page (HTML)"},
		{text: "%PDF-1.7\n\x00", want: "this is a PDF document. Heaviside reads"},
		{text: "\xD0\xCF\x11\xE0\x00", want: "an Excel workbook"},
		{text: "<ValCurs><Valute/></ValCurs>", want: `XML with the root element "ValCurs"`},
		{text: strings.Replace(dailyXML, "rate='1600.5'", "rate='1' unit='100'", 1), want: `line 4: this is XML whose Cube has the attribute "unit"`},
		{text: `{"source":"USD","quotes":{}}`, want: `JSON of an unknown layout, with the members ["quotes" "source"]`},
		{text: `[{"table":"A","rates":[]}]`, want: "JSON of an unknown layout"},
		{text: `[]`, want: "no rates"},
		{text: `{"base":"EUR","inverse":true,"rates":{"USD":1}}`, want: `the member "inverse"`},
		{text: `{"base":"EUR","base":"USD","rates":{"GBP":1}}`, want: `"base" appears twice`},
		{text: "{\"base\":\"USD\",\"rates\":{\n\"GBP\":1,\n\"EUR\":{\"bid\":1}}}", want: "line 3: EUR: "},
		{text: `{"base":"EUR","rates":{"USD":1,"2024-03-14":{"USD":2}}}`, want: "some have none"},
		{text: `{"base":"EUR","timestamp":1710460799000,"rates":{"USD":1}}`, want: "not in seconds"},
		{text: frankfurterRange + frankfurterRange, want: "more text follows"},
		{text: frankfurterRecords[:100], want: "line 2: the JSON is damaged or cut short"},
		{text: frankfurterRecords + "]", want: "line 2: the JSON is damaged"},
		{text: `{"error":true,"status":401,"message":"invalid_app_id","description":"Sign up.\u001b"}`, want: `"401: invalid_app_id: Sign up.\x1b"`},
		{text: `{"success":false,"error":{"code":104,"info":"Quota used."}}`, want: `"104: Quota used."`},
		{text: `{"message":"not found"}`, want: `error and has no rates: "not found"`},
	})
}

func TestNotesSayWhatWasAssumedOrLeftOut(t *testing.T) {
	for _, c := range []layoutCase{
		{"Date,USD\n2024-03-14,93.33\n", Options{Base: "INR"}, "Read line 2 as 1 INR = 93.33 USD."},
		{text: "symbol,rate,name\nEUR,0.9,Euro\n", want: `Skipped the column "name".`},
		{text: "Exported 2024-03-20\nsymbol,rate\nEUR,0.9\n", want: `Did not use the date in the title "Exported 2024-03-20"`},
		{text: h10CSV, want: `Skipped "RXI_N.B.VE", which is one series for several`},
		{text: frankfurterRecords, want: "lacks 1 of the currencies of the week before it: JPY."},
	} {
		file, err := Read(strings.NewReader(c.text), c.options)
		if err != nil || !strings.Contains(strings.Join(file.Notes, " "), c.want) {
			t.Errorf("%.80q gives %+v (%v), want the note %q", c.text, file, err, c.want)
		}
	}
}

func TestAStatedDateIsNeverDropped(t *testing.T) {
	const list, dated = "symbol,rate\nUSD,1.25\n", "EUR 2024-03-14[USD:1.25]"
	expectRates(t, []layoutCase{
		{text: "day,symbol,rate,base\n2024-03-14,USD,1.25,EUR\n", want: dated},
		{text: "date,day,symbol,rate,base\n2024-03-14,Thu,USD,1.25,EUR\n", want: dated},
		{text: "Base: EUR\nRates as of 2024-03-14\n" + list, want: dated},
		{text: "Base: EUR, rates for March 14, 2024 (close)\nExported 2024-03-20\n" + list, want: dated},
		{text: "Base: EUR\n" + list + "# Rate date: 14.03.2024\n", want: dated},
		{text: "Base: EUR\nExported 2024-03-20\nDate,USD\n2024-03-14,1.25\n", want: dated},
		{"Date: 2024-03-14\n" + list, Options{Base: "EUR"}, dated},
		{"Exported 2024-03-20\n" + list, Options{Base: "EUR", Date: "2024-03-14"}, dated},
		{"Date: 01/02/2024\n" + list, Options{Base: "EUR", DateOrder: "dmy"}, "EUR 2024-02-01[USD:1.25]"},
		{text: "Exported 2024-03-20\n" + list, want: "[USD:1.25]"},
		{text: "Export date: 01/02/2024\n" + list, want: "[USD:1.25]"},
		{text: "day,symbol,rate\nThu,USD,1.25\n", want: "[USD:1.25]"},
	})
	expectRefusals(t, []layoutCase{
		{text: "Date: 2024-03-14\n" + list, want: "--file-base"},
		{text: "Date: 01/02/2024\n" + list, want: "--file-base"},
		{text: "day,symbol,rate\n2024-03-14,USD,1.25\n", want: "--file-base"},
		{text: "symbol,rate,base,day\nGBP,0.8,EUR\nUSD,1.25,EUR,2024-03-14\n", want: "line 2: the row"},
		{text: "Base: EUR\nExported 2024-03-20T08:00Z\n" + list, want: "--file-date"},
		{text: "Rates for March 2024\nfrom,to,rate\nEUR,USD,1.25\n", want: "--file-date"},
		{text: "Base: EUR\nRates for 2024-03-11 to 2024-03-15\n" + list, want: "--file-date"},
		{text: "Base: EUR\nDate: 2024-03-14\nAs of 2024-03-15\n" + list, want: "2024-03-15 on line 3"},
		{"As of 2024-03-14\n" + list, Options{Base: "EUR", Date: "2024-03-15"}, "--file-date 2024-03-15 contradicts"},
	})
}

// The importer hides a URL's key in an error, but it can find only a whole one.
func TestErrorsQuoteAKeyWholeOrNotAtAll(t *testing.T) {
	const key = "Zq7-k3y_0f+the/URL.0123456789"
	for _, layout := range []string{
		"%s", `{"message":"%s"}`, `{"%s":1}`, `<%s/>`, `{"base":"EUR","rates":{"%s":1}}`, `{"base":"EUR","rates":{"USD":"%s"}}`,
		"symbol,rate\n%s,1", "symbol,rate\nEUR,%s", "symbol,rate,%s\nEUR,1,1", "Per %s\nsymbol,rate\nEUR,1",
	} {
		for length := range 150 {
			_, err := readSummary(strings.Replace(layout, "%s", strings.Repeat("a ", length)+"key="+key, 1), Options{})
			if err == nil || strings.Contains(strings.ReplaceAll(err.Error(), key, ""), key[:2]) {
				t.Errorf("%q gives %v", layout, err)
				break
			}
		}
	}
}
