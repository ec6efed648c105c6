package rate

import "strings"

// minorUnits follows ISO 4217's list of 1 January 2026. CLDR, which golang.org/x/text/currency and browsers use,
// describes how people write amounts, and so has fewer places for currencies such as IQD, IDR and HUF.
var minorUnits = indexByCode(map[int]string{
	0: `BIF CLP DJF GNF ISK JPY KMF KRW PYG RWF UGX UYI VND VUV XAF XOF XPF`,
	2: `AED AFN ALL AMD AOA ARS AUD AWG AZN BAM BBD BDT BMD BND BOB BOV BRL BSD BTN BWP BYN BZD CAD CDF CHE CHF CHW CNY
		COP COU CRC CUP CVE CZK DKK DOP DZD EGP ERN ETB EUR FJD FKP GBP GEL GHS GIP GMD GTQ GYD HKD HNL HTG HUF IDR ILS
		INR IRR JMD KES KGS KHR KPW KYD KZT LAK LBP LKR LRD LSL MAD MDL MGA MKD MMK MNT MOP MRU MUR MVR MWK MXN MXV MYR
		MZN NAD NGN NIO NOK NPR NZD PAB PEN PGK PHP PKR PLN QAR RON RSD RUB SAR SBD SCR SDG SEK SGD SHP SLE SOS SRD SSP
		STN SVC SYP SZL THB TJS TMT TOP TRY TTD TWD TZS UAH USD USN UYU UZS VED VES WST XAD XCD XCG YER ZAR ZMW ZWG`,
	3: `BHD IQD JOD KWD LYD OMR TND`,
	4: `CLF UYW`,
}, withdrawnMinorUnits)

// withdrawnMinorUnits has the withdrawn currencies that rate histories still list, with the
// places that java.util.Currency gives them. The standard's list of withdrawn codes has no minor units.
var withdrawnMinorUnits = map[int]string{
	0: `BYR ROL TRL`,
	2: `ANG BGN CUC CYP EEK HRK LTL LVL MRO MTL SIT SKK SLL STD VEF ZMK ZWL`,
}

func indexByCode(lists ...map[int]string) map[Symbol]int {
	index := map[Symbol]int{}
	for _, list := range lists {
		for places, codes := range list {
			for code := range strings.FieldsSeq(codes) {
				index[Symbol(code)] = places
			}
		}
	}
	return index
}

// MinorUnits returns the number of decimal places of the currency's minor unit in ISO 4217: 2 for USD, and 0 for JPY.
// It returns false if the standard gives none, as for XAU, or does not have the symbol.
func (s Symbol) MinorUnits() (places int, ok bool) {
	places, ok = minorUnits[s]
	return places, ok
}
