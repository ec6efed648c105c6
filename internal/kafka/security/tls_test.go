package security

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"slices"
	"testing"
	"time"
)

func TestCipherLists(t *testing.T) {
	const (
		ecdsa256 = tls.TLS_ECDHE_ECDSA_WITH_AES_256_GCM_SHA384
		rsa256   = tls.TLS_ECDHE_RSA_WITH_AES_256_GCM_SHA384
		rsa128   = tls.TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA256
	)
	for list, want := range map[string][]uint16{
		"ECDHE-RSA-AES256-GCM-SHA384":                           {rsa256},
		"DHE-RSA-AES256-GCM-SHA384,ECDHE-RSA-AES128-GCM-SHA256": {rsa128},
		"ECDHE+AESGCM:!AES128:@STRENGTH":                        {ecdsa256, rsa256},
		"!ECDSA:ECDHE+AESGCM":                                   {rsa128, rsa256},
		"HIGH:-ALL:+AES:ECDHE+ECDSA+AES256+AESGCM":              {ecdsa256},
		"HIGH:!aRSA:!aECDSA":                                    nil,
		"HIGH:@SECLEVEL=3":                                      nil,
	} {
		got, err := parseCipherList(list)
		if !slices.Equal(got, want) || (err != nil) != (want == nil) {
			t.Errorf("%s: got %x, %checker; want %x", list, got, err, want)
		}
	}
}

func TestCommonNameCountsOnlyWithoutDNSNames(t *testing.T) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		t.Fatal(err)
	}
	for _, test := range []struct {
		host     string
		dnsNames []string
		accepted bool
	}{
		{"one.example", nil, true},
		{"two.example", nil, false},
		{"one.example", []string{"two.example"}, false},
		{"two.example", []string{"two.example"}, true},
	} {
		template := &x509.Certificate{
			Subject: pkix.Name{CommonName: "one.example"}, DNSNames: test.dnsNames, NotAfter: time.Now().Add(time.Hour),
		}
		der, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
		if err != nil {
			t.Fatal(err)
		}
		presented, err := x509.ParseCertificates(der)
		if err != nil {
			t.Fatal(err)
		}
		checker := verifier{roots: x509.NewCertPool(), checkHost: true}
		checker.roots.AddCert(presented[0])
		if err := checker.verify(test.host, presented); (err == nil) != test.accepted {
			t.Errorf("%s with the DNS names %q: got %checker", test.host, test.dnsNames, err)
		}
	}
}
