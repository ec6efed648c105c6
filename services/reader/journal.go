package reader

import (
	"fmt"
	"strconv"
	"strings"
)

// maxJournalEntries is how many writes are remembered for clients that are behind.
const maxJournalEntries = 10_000

// topicOffset is an offset of the currency topic, with the id of the topic that it
// belongs to. It means the same on every reader, so it serves as the id of an event.
type topicOffset struct {
	topicID string
	offset  int64
}

func (o topicOffset) String() string { return fmt.Sprintf("%d@%s", o.offset, o.topicID) }

// parseTopicOffset reads an event's id. For any other text it returns the zero value, which matches no topic.
func parseTopicOffset(text string) topicOffset {
	number, topicID, _ := strings.Cut(text, "@")
	offset, err := strconv.ParseInt(number, 10, 64)
	if err != nil {
		return topicOffset{}
	}
	return topicOffset{topicID: topicID, offset: offset}
}

// journal lists the symbols that were written most recently, oldest first. Each
// client of /events catches up from it at its own pace, so a slow client never
// delays the cache. Entries are never modified, so a copy of a journal stays valid.
type journal struct {
	// start is the offset from which the journal has every write.
	start   topicOffset
	entries []journalEntry
}

type journalEntry struct {
	symbol string
	// endOffset is the cache's offset after it applied the write, so the write's own offset is below it.
	endOffset int64
}

// add appends the symbols that were written between the previous call and end.
// A nil list means that the cache was rebuilt, so any symbol may have changed.
func (j *journal) add(symbols []string, end topicOffset) {
	if symbols == nil || len(symbols) > maxJournalEntries {
		*j = journal{start: end}
		return
	}
	for _, symbol := range symbols {
		j.entries = append(j.entries, journalEntry{symbol: symbol, endOffset: end.offset})
	}
	if excess := len(j.entries) - maxJournalEntries; excess > 0 {
		j.start.offset = j.entries[excess-1].endOffset
		j.entries = j.entries[excess:]
	}
}
