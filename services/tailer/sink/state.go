package sink

// State is what a tailer stores, as JSON values by key. A key is empty, or starts with a slash.
//
// The same type holds a set of changes to the state. There, a nil value deletes its key.
type State map[string][]byte

// Apply makes the changes in s.
func (s State) Apply(changes State) {
	for key, value := range changes {
		if value == nil {
			delete(s, key)
		} else {
			s[key] = value
		}
	}
}
