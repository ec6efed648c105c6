package text

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
)

// Names says what topics and consumer groups are called. The zero value gives the defaults.
type Names struct {
	// Renamed maps a default name, such as "countin", to the name to use.
	Renamed map[string]string
	// Prefix goes before every name that is not renamed, so that several deployments can share a cluster.
	Prefix string
}

// resolve returns the name in use for a default name.
func (n Names) resolve(defaultName string) string {
	return cmp.Or(n.Renamed[defaultName], n.Prefix+defaultName)
}

var legalKafkaName = regexp.MustCompile(`^[a-zA-Z0-9._-]{1,249}$`)

// validate refuses the renaming of an unknown name, a name that Kafka does not allow, and two names that would be the same.
func (n Names) validate(defaultNames map[string]bool) error {
	sorted := slices.Sorted(maps.Keys(defaultNames))
	for defaultName := range n.Renamed {
		if !defaultNames[defaultName] {
			return fmt.Errorf("there is no topic or group %q to rename; the names are %s", defaultName, strings.Join(sorted, ", "))
		}
	}
	usedBy := map[string]string{}
	for _, defaultName := range sorted {
		name := n.resolve(defaultName)
		if !legalKafkaName.MatchString(name) {
			return fmt.Errorf("%q cannot be a Kafka name: use up to 249 letters, digits, dots, hyphens and underscores", name)
		}
		// With a shared name a pipeline could read its own output, and would never stop.
		if other, used := usedBy[name]; used {
			return fmt.Errorf("%s and %s would both be called %s; give each its own name", other, defaultName, name)
		}
		usedBy[name] = defaultName
	}
	return nil
}
