package ratefile

import (
	"archive/zip"
	"bytes"
	"fmt"
	"regexp"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
	"pgregory.net/rapid"

	"heaviside/internal/rate"
)

// readSummary reads a file, and returns its base and its days as one line of text.
func readSummary(text string, options Options) (string, error) {
	file, err := Read(strings.NewReader(text), options)
	if err != nil {
		return "", err
	}
	got := string(file.Base)
	for _, day := range file.Days {
		figures := map[rate.Symbol]string{}
		for symbol, quote := range day.Rates {
			figures[symbol] = formatQuote(quote)
		}
		got += " " + day.Date + strings.TrimPrefix(fmt.Sprint(figures), "map")
	}
	return strings.TrimSpace(got), nil
}

// ownBase matches the lists and the publishers' files in these tests.
var ownBase = regexp.MustCompile(`(?i)symbol|code|^eur|from|CAD|DEX|RXI|kurz|datum|base`)

// baseOfDailyFile gives --file-base EUR to a file that needs a base.
func baseOfDailyFile(text string) Options {
	if ownBase.MatchString(text[:min(len(text), 300)]) {
		return Options{}
	}
	return Options{Base: "EUR"}
}

func zipped(t *testing.T, namesAndContents ...string) string {
	t.Helper()
	var buffer bytes.Buffer
	archive := zip.NewWriter(&buffer)
	for i := 0; i < len(namesAndContents); i += 2 {
		w, err := archive.Create(namesAndContents[i])
		if err != nil {
			t.Fatal(err)
		}
		if _, err := w.Write([]byte(namesAndContents[i+1])); err != nil {
			t.Fatal(err)
		}
	}
	if err := archive.Close(); err != nil {
		t.Fatal(err)
	}
	return buffer.String()
}

const (
	dailyCSV = "Date,USD,ISK,JPY,\n2024-03-14,1.25,N/A,1600.5,\n2024-03-01,1.125,140,1590,\n"
	dailyXML = `<?xml version="1.0" encoding="UTF-8"?>
<e:Envelope xmlns:e="urn:e" xmlns="` + ecbNamespace + `"><Cube>
<Cube time='2024-03-14'><Cube currency='USD' rate='1.2500'/>
<Cube currency='JPY' rate='1600.5'/></Cube>
<Cube time="2024-03-01"><Cube currency="USD" rate="1.125"/><Cube currency="ISK" rate="140"/><Cube currency="JPY" rate="1590"/></Cube>
</Cube></e:Envelope>`
)

func TestAllFormatsGiveTheSameRates(t *testing.T) {
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(strings.ReplaceAll(dailyCSV, ",", "\t"))
	for want, texts := range map[string][]string{
		"EUR 2024-03-01[ISK:140 JPY:1590 USD:1.125] 2024-03-14[JPY:1600.5 USD:1.25]": {
			dailyCSV, dailyXML, utf16, zipped(t, "x/rates.CSV", dailyCSV, "__MACOSX/._rates.csv", "\x00"), zipped(t, "rates.xml", dailyXML),
			"Date, USD, ISK, JPY, \n14 March 2024, 1.2500, N/A, 1600.50, \n01 March 2024, 1.125, 140, 1590, \n",
			"\uFEFFDate;USD;ISK;JPY\r\n14.03.2024;1,25;;1.600,5\r\n01.03.2024;1,125;140;1.590\r\n;;;\r\n",
			"Rates\r\rdate,usd,isk,jpy\r3/14/2024 0:00,1.25,#N/A,\"1,600.5\"\r3/1/2024 0:00,1.125,140,\"1,590\"",
			"USD\tISK\tJPY\tDate\n1,25\t\t1\u00a0600,5\t14/03/24\n1,125\t1,4E+02\t1590\t01/03/24\n",
		},
		"[EUR:0.9 IDR:16250.125 JPY:150.125]": {
			"symbol,rate\nEUR,0.9\nJPY,150.125\nIDR,16250.125\n",
			"eur , .9\n\njpy,150.125\nIDR,16250.125\nEUR,0.90",
			"\uFEFFsep=;\r\n\"Symbol\";\"Rate\"\r\nEUR;0,9\r\nJPY;150,125\r\nIDR;16.250,125\r\n",
			"Rate,Currency,Code\n9e-1,Euro,EUR\n150.125,Yen,JPY\n16'250.125,\"Rupiah, Indonesian\",IDR\n",
		},
		"[JPY:150.125]":  {"symbol,rate\nJPY,150.125\n"},
		"GBP [USD:1.25]": {"base,symbol,rate\nGBP,USD,1.25\ngbp,GBP,1\n"},
	} {
		for _, text := range texts {
			if got, err := readSummary(text, baseOfDailyFile(text)); got != want {
				t.Errorf("%.200q gives %s (%v), want %s", text, got, err, want)
			}
		}
	}
}

func TestOptionsResolveAmbiguousCells(t *testing.T) {
	const text = "Date;JPY\n01/02/2024;1.234\n"
	for options, want := range map[Options]string{
		{Base: "EUR", Decimal: "point", DateOrder: "dmy"}: "EUR 2024-02-01[JPY:1.234]",
		{Base: "eur", Decimal: "comma", DateOrder: "mdy"}: "EUR 2024-01-02[JPY:1234]",
	} {
		if got, err := readSummary(text, options); got != want {
			t.Errorf("%v gives %s (%v), want %s", options, got, err, want)
		}
	}
	_, err := readSummary("EUR;0,9", Options{Decimal: "point"})
	if err == nil || !strings.Contains(err.Error(), "not a number with a decimal point") {
		t.Errorf("got %v", err)
	}
}

func TestBadFilesAreRejected(t *testing.T) {
	for text, want := range map[string]string{
		" \n":                                    "empty",
		"symbol,rate\n":                          "no rates",
		"\nEUR,abc\nGBP,1\n":                     `line 2: this is text in an unknown layout: "EUR,abc" is neither`,
		"symbol,rate\nEUR,1\n\nGBP,x\n":          `line 4: GBP: "x" is not a number`,
		"symbol,rate\nEUR,1\nTotal,1\n":          "line 3: TOTAL is a spreadsheet",
		"symbol,rate\nEUR,0\n":                   "line 2: EUR: the rate must be positive",
		"symbol,rate\nEUR,-1.5\n":                "line 2: EUR: the rate must be positive",
		"symbol,rate\nEUR,1e300\n":               "line 2: the rate of EUR is over 40",
		"symbol,rate\nEUR,\n":                    "line 2: EUR has no rate",
		"symbol,rate\nE R,1\n":                   "line 2: the symbol",
		"symbol,rate\nEUR,0,9\n":                 "line 2: the row has more than 2 cells",
		"symbol,rate\nEUR,1\neur,2\n":            "line 3: EUR is 2 here and 1 on line 2",
		"symbol,rate,x\nEUR,1,\"a\nGBP,2,b\n":    "line 2: a quotation mark is not closed",
		"symbol;rate\nJPY;1,234\n":               `line 2: JPY: "1,234" could be 1234 or 1.234; pass --decimal`,
		"symbol;rate\nEUR;0,9\nJPY;150.125\n":    `line 3: JPY: "150.125" could be`,
		"symbol,rate\nEUR,0.9\nJPY,\"1,234\"\n":  `line 3: JPY: "1,234" could be`,
		"symbol;rate\nEUR;0,9\nGBP;0.8\n":        "line 3: GBP: the file has a decimal point",
		"Date,USD\n01/02/2024,1.1\n":             `line 2: "01/02/2024" could be 2024-02-01 or 2024-01-02; pass --date-order`,
		"Date,USD\n13/02/2024,1\n02/14/2024,1\n": "the month first in \"02/14/2024\" on line 3",
		"Date,USD\n2023-02-29,1.1\n":             `line 2: "2023-02-29" is not a date`,
		"Date,USD\n2999-01-01,1.1\n":             "line 2: the date 2999-01-01 is not between",
		"Date,EUR\n2024-01-02,0.9\n":             "line 2: EUR is 0.9, but",
		dailyCSV + "2024-02-29,1.1":              "line 4: the row",
		"EUR,1\n" + strings.Repeat("x", 70_000):  "line 2: the row is over the limit",

		dailyXML[:strings.Index(dailyXML, "1600")]:            "line 4: the XML is damaged",
		strings.Replace(dailyXML, "1600.5", "1600,5", 1):      "line 4: JPY: the rate",
		strings.Replace(dailyXML, "time='2024-03-14'", "", 1): "line 3: this rate is not inside",
		strings.Repeat("<a>", 40):                             "line 1: the XML is over the limit",
		zipped(t, "a.csv", dailyCSV)[:60]:                     "damaged",
		zipped(t, "a.csv", dailyCSV, "b.csv", dailyCSV):       "holds 2",
		zipped(t, "[Content_Types].xml", ""):                  "save it as CSV",
		zipped(t, "a.csv", strings.Repeat("\n", maxBytes+1)):  "over the limit of 32 MiB",
	} {
		if got, err := readSummary(text, baseOfDailyFile(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.80q gives %s (%v), want %q", text, got, err, want)
		}
	}
}

func TestDamagedFilesGiveRatesOrAnError(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.SampledFrom([]string{
			dailyCSV, dailyXML, "symbol;rate;base\nEUR;0,9;USD\n", "EUR,1\n", "from,to,rate\nEUR,GBP,0.8\n",
			sdmxCSV, czechDailyText, czechYearlyText, valetCSV, valetJSON, h10CSV, fredCSV, frankfurterRange, frankfurterRecords,
		}).Draw(t, "file")
		for range rapid.IntRange(1, 4).Draw(t, "edits") {
			from := rapid.IntRange(0, len(text)).Draw(t, "from")
			to := rapid.IntRange(from, min(from+5, len(text))).Draw(t, "to")
			text = text[:from] + rapid.StringMatching(`[-,;."<>/{}\[\]:|e019\n\t ]{0,3}`).Draw(t, "insert") + text[to:]
		}
		file, err := Read(strings.NewReader(text), baseOfDailyFile(text))
		if err != nil {
			return
		}
		for _, day := range file.Days {
			for symbol, value := range day.Rates {
				if !value.IsValid() || value.Rat().Sign() <= 0 || day.Lines[symbol] == 0 {
					t.Fatalf("%s is %s, on line %d", symbol, value, day.Lines[symbol])
				}
			}
		}
	})
}
