package threat

// positions is a set of places in a window of tokens. Bit i is the place before token i.
type positions uint64

const everywhere = ^positions(0)

// A pattern is a part of a rule. It is matched from many places at once, so it never backtracks.
type pattern interface {
	// match returns every place at which a match can end, if it begins at one of starts.
	match(m *matcher, starts positions) positions
}

// A wordSet matches one token.
type wordSet struct {
	words []string
	// index is the set's place in [matcher.inWindow].
	index int
}

func (s *wordSet) match(m *matcher, starts positions) positions {
	return (starts & m.inWindow[s.index]) << 1
}

// A named pattern is a part of many others, which often try it from the same places. So its latest result is kept.
type named struct {
	pattern
	// index is the pattern's place in [matcher.latest].
	index int
	keys  []key
}

type result struct{ starts, ends positions }

func (n *named) match(m *matcher, starts positions) positions {
	if latest := &m.latest[n.index]; latest.starts != starts {
		*latest = result{starts: starts, ends: n.pattern.match(m, starts)}
	}
	return m.latest[n.index].ends
}

type sequence []pattern

func (s sequence) match(m *matcher, starts positions) positions {
	for _, part := range s {
		starts = part.match(m, starts)
		if starts == 0 {
			break
		}
	}
	return starts
}

type choice []pattern

func (c choice) match(m *matcher, starts positions) (ends positions) {
	for _, alternative := range c {
		ends |= alternative.match(m, starts)
	}
	return ends
}

// A repeat matches its pattern from zero to limit times.
type repeat struct {
	pattern
	limit int
}

func (r repeat) match(m *matcher, starts positions) positions {
	ends := starts
	for i := 0; i < r.limit && starts != 0; i++ {
		starts = r.pattern.match(m, starts)
		ends |= starts
	}
	return ends
}

// notBefore matches no tokens, at a place where its pattern does not begin.
type notBefore struct{ pattern }

func (n notBefore) match(m *matcher, starts positions) positions {
	if n.pattern.match(m, starts) == 0 {
		return starts
	}
	for rest := starts; rest != 0; rest &= rest - 1 {
		if start := rest & -rest; n.pattern.match(m, start) != 0 {
			starts &^= start
		}
	}
	return starts
}

// notAfter matches no tokens, at a place where its pattern does not end.
type notAfter struct{ pattern }

func (n notAfter) match(m *matcher, starts positions) positions {
	return starts &^ n.pattern.match(m, everywhere)
}

// A topic matches no tokens, in a text that has one of the set's words anywhere.
type topic struct{ set *wordSet }

func (t topic) match(m *matcher, starts positions) positions {
	if m.textHas(t.set.index) {
		return starts
	}
	return 0
}
