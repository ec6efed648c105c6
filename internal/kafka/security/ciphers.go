package security

import (
	"crypto/tls"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// OnlyTLS13 is a value for ssl.cipher.suites that rules out TLS 1.2. librdkafka has no setting for the TLS version.
// But it cannot use this suite, which needs a pre-shared key, so no TLS 1.2 handshake can succeed.
const OnlyTLS13 = "PSK-AES256-GCM-SHA384"

// cipherSuites lists the TLS 1.2 suites that Go implements. As in OpenSSL, ssl.cipher.suites does not affect TLS 1.3.
var cipherSuites = []struct {
	id uint16
	// keywords holds the suite's name in OpenSSL, and then every keyword that selects it there.
	keywords string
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

// These are the keywords that families of suites share.
const (
	anySuite   = " ALL DEFAULT HIGH"
	ecdhe      = " ECDHE EECDH ECDH kECDHE kEECDH" + anySuite
	ecdheECDSA = " ECDSA aECDSA" + ecdhe
	ecdheRSA   = " aRSA" + ecdhe
	plainRSA   = " RSA kRSA aRSA" + anySuite
)

// parseCipherList evaluates an OpenSSL cipher list, whose syntax is in openssl-ciphers(1). Like OpenSSL,
// it skips an item that selects no suite. For an empty list it returns nil, which gives Go's default suites.
func parseCipherList(list string) ([]uint16, error) {
	if list == "" {
		return nil, nil
	}
	var enabled, banned []uint16
	for _, item := range splitList(list) {
		// @STRENGTH only sorts the list. Other directives, such as @SECLEVEL, set limits that Go cannot apply.
		unsupportedDirective := item != "@STRENGTH" && strings.Contains(item, "@")
		if unsupportedDirective || strings.HasPrefix(item, "SUITEB") {
			return nil, fmt.Errorf("ssl.cipher.suites has %s, which Go's TLS cannot honour; name the suites", item)
		}
		matching := matchingSuites(strings.TrimLeft(item, "!-+"))
		switch item[0] {
		case '!': // No later item can enable these suites again.
			banned = append(banned, matching...)
		case '-':
			enabled = deleteAll(enabled, matching)
		case '+': // This prefix changes only the order of the suites, which Go decides by itself.
			continue
		default:
			enabled = append(deleteAll(enabled, matching), matching...)
		}
	}
	enabled = deleteAll(enabled, banned)
	if len(enabled) == 0 {
		return nil, errors.New("ssl.cipher.suites leaves no suite that the transactional producer has; " +
			"add one such as ECDHE-RSA-AES256-GCM-SHA384")
	}
	return enabled, nil
}

// matchingSuites returns the suites that have every keyword of an item such as ECDHE+AESGCM.
func matchingSuites(item string) []uint16 {
	var ids []uint16
	for _, suite := range cipherSuites {
		unmatched := deleteAll(strings.Split(item, "+"), strings.Fields(suite.keywords))
		if len(unmatched) == 0 {
			ids = append(ids, suite.id)
		}
	}
	return ids
}

// deleteAll removes from list, in place, every element that is in unwanted.
func deleteAll[T comparable](list, unwanted []T) []T {
	return slices.DeleteFunc(list, func(element T) bool { return slices.Contains(unwanted, element) })
}

// curvesByName maps OpenSSL's names, in lower case, to the curves that Go implements.
var curvesByName = map[string]tls.CurveID{
	"x25519": tls.X25519,
	"p-256":  tls.CurveP256, "prime256v1": tls.CurveP256, "secp256r1": tls.CurveP256,
	"p-384": tls.CurveP384, "secp384r1": tls.CurveP384,
	"p-521": tls.CurveP521, "secp521r1": tls.CurveP521,
}

// parseCurveList returns those of the listed curves that Go implements. For an empty list it returns nil, which gives Go's defaults.
func parseCurveList(list string) ([]tls.CurveID, error) {
	var ids []tls.CurveID
	for _, name := range splitList(list) {
		if id, ok := curvesByName[strings.ToLower(name)]; ok {
			ids = append(ids, id)
		}
	}
	if list != "" && len(ids) == 0 {
		return nil, errors.New("ssl.curves.list has no curve that the transactional producer has; add X25519, P-256, P-384 or P-521")
	}
	return ids, nil
}
