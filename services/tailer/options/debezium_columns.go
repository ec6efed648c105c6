package options

import (
	"crypto/md5"
	"crypto/sha1"
	"crypto/sha256"
	"crypto/sha3"
	"crypto/sha512"
	"hash"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"heaviside/binlog/filter"
	"heaviside/binlog/format/debezium/settings"
	"heaviside/internal/javaregex"
)

const (
	columnIncludeList = "column.include.list"
	columnExcludeList = "column.exclude.list"
	hashPrefix        = "column.mask.hash."
	// maxAsterisks keeps a mistyped number from taking all memory.
	maxAsterisks = 1 << 20
)

var (
	maskProperty     = regexp.MustCompile(`^column\.mask\.with\.(\d+)\.chars$`)
	truncateProperty = regexp.MustCompile(`^column\.truncate\.to\.(\d+)\.chars$`)
	// The groups of hashProperty are all that precedes the salt, the version, the algorithm and the salt.
	hashProperty = regexp.MustCompile(`^(column\.mask\.hash\.(v2\.)?([^.]+)\.with\.salt\.)(.+)$`)
)

// hashAlgorithms has Java's digests by their names and aliases, in upper case. Only MD2 is missing.
var hashAlgorithms = map[string]func() hash.Hash{
	"MD5": md5.New, "SHA": sha1.New, "SHA-1": sha1.New, "SHA1": sha1.New,
	"SHA-224": sha256.New224, "SHA224": sha256.New224, "SHA-256": sha256.New, "SHA256": sha256.New,
	"SHA-384": sha512.New384, "SHA384": sha512.New384, "SHA-512": sha512.New, "SHA512": sha512.New,
	"SHA-512/224": sha512.New512_224, "SHA512/224": sha512.New512_224,
	"SHA-512/256": sha512.New512_256, "SHA512/256": sha512.New512_256,
	"SHA3-224": func() hash.Hash { return sha3.New224() }, "SHA3-256": func() hash.Hash { return sha3.New256() },
	"SHA3-384": func() hash.Hash { return sha3.New384() }, "SHA3-512": func() hash.Hash { return sha3.New512() },
}

// readColumnProperties returns the rules of a connector's lists and masks of columns. The last that matches a column decides.
func readColumnProperties(properties settings.Settings) filter.ColumnRules {
	var rules filter.ColumnRules
	for _, name := range properties.Names() {
		property := parseColumnProperty(properties, name)
		if property == nil {
			continue
		}
		// An error must name the property without its salt.
		list, err := javaregex.ParseList(properties.Text(name, ""))
		if err != nil {
			properties.Failf(property.Name, "%w", err)
		}
		rules = append(rules, property.Rules(list)...)
	}
	givenTwin(properties, columnIncludeList, columnExcludeList)

	// As in Debezium, a mask comes before a hash, and a hash of version 1 before one of version 2.
	rank := func(rule *filter.ColumnRule) int {
		if rule.Property.Serialized {
			return 2*int(rule.Treatment) + 1
		}
		return 2 * int(rule.Treatment)
	}
	slices.Reverse(rules) // among equals, the first name wins
	slices.SortStableFunc(rules, func(a, b *filter.ColumnRule) int { return rank(a) - rank(b) })
	return rules
}

// parseColumnProperty reads what a property's name says. It returns nil unless the property lists or masks columns.
func parseColumnProperty(properties settings.Settings, name string) *filter.ColumnProperty {
	length := func(pattern *regexp.Regexp, limit int) int {
		n, err := strconv.Atoi(pattern.FindStringSubmatch(name)[1])
		if err != nil || n > limit {
			properties.Failf(name, "the number may be at most %d", limit)
			return 0
		}
		return n
	}
	switch {
	case name == columnIncludeList:
		return &filter.ColumnProperty{Name: name}
	case name == columnExcludeList:
		return &filter.ColumnProperty{Name: name, Treatment: filter.Exclude}
	case maskProperty.MatchString(name):
		return &filter.ColumnProperty{Name: name, Treatment: filter.Mask, Length: length(maskProperty, maxAsterisks)}
	case truncateProperty.MatchString(name):
		return &filter.ColumnProperty{Name: name, Truncates: true, Length: length(truncateProperty, math.MaxInt32)}
	case strings.HasPrefix(name, hashPrefix):
		return parseHashProperty(properties, name)
	}
	return nil
}

func parseHashProperty(properties settings.Settings, name string) *filter.ColumnProperty {
	property := &filter.ColumnProperty{Name: hashPrefix + "…", Treatment: filter.Hash}
	parts := hashProperty.FindStringSubmatch(name)
	if parts == nil {
		properties.Failf(property.Name, "the name must be %sALGORITHM.with.salt.SALT, or have v2. before the algorithm", hashPrefix)
		return property
	}
	property.Name = parts[1] + "…"
	property.Serialized = parts[2] == ""
	property.NewHash = hashAlgorithms[strings.ToUpper(parts[3])]
	property.Salt = []byte(parts[4])
	if property.NewHash == nil {
		properties.Failf(property.Name, "the algorithm is not supported; use MD5, SHA-1, or one of the SHA-2 or SHA-3 family, such as SHA-256")
	}
	return property
}
