package security

import (
	"crypto/tls"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// OnlyTLS13, as ssl.cipher.suites, rules out TLS 1.2. librdkafka has no setting for
// the version, but it cannot use this suite, which needs a pre-shared key.
const OnlyTLS13 = "PSK-AES256-GCM-SHA384"

// suites gives each TLS 1.2 suite that Go has its name in OpenSSL, and the keywords that select it there.
// As in OpenSSL, ssl.cipher.suites does not bear on TLS 1.3.
var suites = []struct {
	id    uint16
	words string
}{
	{tls.TLS_ECDHE_ECDSA_WITH_AES_128_GCM_SHA256, "ECDHE-ECDSA-AES128-GCM-SHA256 AES AES128 AESGCM TLSv1.2" + ecdheECDSA},
	{tls.TLS_ECDHE_ECDSA_WITH_AES_256_GCM_SHA384, "ECDHE-ECDSA-AES256-GCM-SHA384 AES AES256 AESGCM TLSv1.2" + ecdheECDSA},
	{tls.TLS_ECDHE_ECDSA_WITH_CHACHA20_POLY1305_SHA256, "ECDHE-ECDSA-CHACHA20-POLY1305 CHACHA20 TLSv1.2" + ecdheECDSA},
	{tls.TLS_ECDHE_ECDSA_WITH_AES_128_CBC_SHA256, "ECDHE-ECDSA-AES128-SHA256 AES AES128 CBC SHA256 TLSv1.2" + ecdheECDSA},
	{tls.TLS_ECDHE_ECDSA_WITH_AES_128_CBC_SHA, "ECDHE-ECDSA-AES128-SHA AES AES128 CBC SHA SHA1 TLSv1 TLSv1.0" + ecdheECDSA},
	{tls.TLS_ECDHE_ECDSA_WITH_AES_256_CBC_SHA, "ECDHE-ECDSA-AES256-SHA AES AES256 CBC SHA SHA1 TLSv1 TLSv1.0" + ecdheECDSA},
	{tls.TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA256, "ECDHE-RSA-AES128-GCM-SHA256 AES AES128 AESGCM TLSv1.2" + ecdheRSA},
	{tls.TLS_ECDHE_RSA_WITH_AES_256_GCM_SHA384, "ECDHE-RSA-AES256-GCM-SHA384 AES AES256 AESGCM TLSv1.2" + ecdheRSA},
	{tls.TLS_ECDHE_RSA_WITH_CHACHA20_POLY1305_SHA256, "ECDHE-RSA-CHACHA20-POLY1305 CHACHA20 TLSv1.2" + ecdheRSA},
	{tls.TLS_ECDHE_RSA_WITH_AES_128_CBC_SHA256, "ECDHE-RSA-AES128-SHA256 AES AES128 CBC SHA256 TLSv1.2" + ecdheRSA},
	{tls.TLS_ECDHE_RSA_WITH_AES_128_CBC_SHA, "ECDHE-RSA-AES128-SHA AES AES128 CBC SHA SHA1 TLSv1 TLSv1.0" + ecdheRSA},
	{tls.TLS_ECDHE_RSA_WITH_AES_256_CBC_SHA, "ECDHE-RSA-AES256-SHA AES AES256 CBC SHA SHA1 TLSv1 TLSv1.0" + ecdheRSA},
	{tls.TLS_RSA_WITH_AES_128_GCM_SHA256, "AES128-GCM-SHA256 AES AES128 AESGCM TLSv1.2" + plainRSA},
	{tls.TLS_RSA_WITH_AES_256_GCM_SHA384, "AES256-GCM-SHA384 AES AES256 AESGCM TLSv1.2" + plainRSA},
	{tls.TLS_RSA_WITH_AES_128_CBC_SHA256, "AES128-SHA256 AES AES128 CBC SHA256 TLSv1.2" + plainRSA},
	{tls.TLS_RSA_WITH_AES_128_CBC_SHA, "AES128-SHA AES AES128 CBC SHA SHA1 SSLv3" + plainRSA},
	{tls.TLS_RSA_WITH_AES_256_CBC_SHA, "AES256-SHA AES AES256 CBC SHA SHA1 SSLv3" + plainRSA},
}

const (
	anySuite   = " ALL DEFAULT HIGH"
	ecdhe      = " ECDHE EECDH ECDH kECDHE kEECDH" + anySuite
	ecdheECDSA = " ECDSA aECDSA" + ecdhe
	ecdheRSA   = " aRSA" + ecdhe
	plainRSA   = " RSA kRSA aRSA" + anySuite
)

func splitList(list string) []string {
	return strings.FieldsFunc(list, func(r rune) bool { return r == ':' || r == ',' || r == ' ' })
}

// cipherSuites evaluates an OpenSSL cipher list. As there, a word that selects no suite is passed over.
func cipherSuites(list string) ([]uint16, error) {
	if list == "" {
		return nil, nil
	}
	var chosen, banned []uint16
	for _, item := range splitList(list) {
		if item != "@STRENGTH" && strings.Contains(item, "@") || strings.HasPrefix(item, "SUITEB") {
			return nil, fmt.Errorf("ssl.cipher.suites has %s, which the transactional producer cannot honour; name the suites", item)
		}
		selected := selectSuites(strings.TrimLeft(item, "!-+"))
		switch item[0] {
		case '!':
			banned = append(banned, selected...)
		case '-':
			chosen = without(chosen, selected)
		case '+': // it changes only the order, which Go chooses itself
		default:
			chosen = append(without(chosen, selected), selected...)
		}
	}
	chosen = without(chosen, banned)
	if len(chosen) == 0 {
		return nil, errors.New("ssl.cipher.suites leaves no suite that the transactional producer has; add one such as ECDHE-RSA-AES256-GCM-SHA384")
	}
	return chosen, nil
}

// selectSuites returns the suites that have every keyword of an item such as ECDHE+AESGCM.
func selectSuites(item string) (ids []uint16) {
	for _, suite := range suites {
		if len(without(strings.Split(item, "+"), strings.Fields(suite.words))) == 0 {
			ids = append(ids, suite.id)
		}
	}
	return ids
}

func without[T comparable](all, unwanted []T) []T {
	return slices.DeleteFunc(all, func(v T) bool { return slices.Contains(unwanted, v) })
}

var curveIDs = map[string]tls.CurveID{
	"x25519": tls.X25519,
	"p-256":  tls.CurveP256, "prime256v1": tls.CurveP256, "secp256r1": tls.CurveP256,
	"p-384": tls.CurveP384, "secp384r1": tls.CurveP384,
	"p-521": tls.CurveP521, "secp521r1": tls.CurveP521,
}

// curves returns those of the listed curves that Go has.
func curves(list string) (ids []tls.CurveID, err error) {
	for _, name := range splitList(list) {
		if id, ok := curveIDs[strings.ToLower(name)]; ok {
			ids = append(ids, id)
		}
	}
	if list != "" && len(ids) == 0 {
		return nil, errors.New("ssl.curves.list has no curve that the transactional producer has; add X25519, P-256, P-384 or P-521")
	}
	return ids, nil
}
