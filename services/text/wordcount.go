package text

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"iter"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/labstack/echo/v4"

	"heaviside/internal/kafka"
	"heaviside/internal/loop"
	"heaviside/services/text/words"
)

const (
	defaultTop = 10
	maxTop     = 100_000
	wordsPath  = "/api/words"
)

func buildWords(b *builder, input string) error {
	counts := wordCounts(b.name("text-words-repartition"))
	addStep(b, "text-words", input, loop.Step[kafka.Record, loop.None]{
		Outputs: []kafka.Topic{{Name: counts.Topic}},
		Decode:  decodeText,
		Handle:  countWords(counts),
		Flush:   counts.Flush,
	})
	// The state has a topic of its own, so that nothing written to the public one can change a count.
	output := kafka.Topic{Name: b.name("countout"), Compacted: true}
	b.runners = append(b.runners, loop.New(counts.Fold(b.name("text-words-sum"), b.name("text-words-state"), b.name(deadLetters), output)))

	q := wordQueries{addTotals(b, b.name("text-words-state"), decodeCount)}
	b.queries[wordsPath], b.queries[wordsPath+"/:word"] = q.top, q.one
	return nil
}

func wordCounts(topic string) *loop.Repartition[int64] {
	return &loop.Repartition[int64]{Topic: topic, Merge: func(a, b int64) int64 { return a + b }, Encode: encodeCount, Decode: decodeCount}
}

// encodeCount writes what Java's LongSerializer does.
func encodeCount(n int64) []byte { return binary.BigEndian.AppendUint64(nil, uint64(n)) }

func decodeCount(b []byte) (int64, error) {
	if len(b) != 8 {
		return 0, fmt.Errorf("a count has 8 bytes, not %d", len(b))
	}
	return int64(binary.BigEndian.Uint64(b)), nil
}

func countWords(counts *loop.Repartition[int64]) func(*loop.Task[loop.None], kafka.Record) error {
	return func(t *loop.Task[loop.None], r kafka.Record) error {
		// A word becomes a key, so it must fit in a record. This is checked first: a refused text counts for nothing.
		if len(r.Value) > MaxMessage {
			longest := 0
			words.Each(r.Value, func(word []byte) { longest = max(longest, len(word)) })
			if longest > MaxMessage {
				return fmt.Errorf("a word is over the limit of %d bytes", MaxMessage)
			}
		}
		words.Each(r.Value, func(word []byte) { counts.Add(t, word, 1) })
		return nil
	}
}

type wordCount struct {
	Word  string `json:"word"`
	Count int64  `json:"count"`
}

type wordQueries struct{ counts totals[int64] }

func (q wordQueries) top(c echo.Context) error {
	n := defaultTop
	if given := c.QueryParam("top"); given != "" {
		var err error
		if n, err = strconv.Atoi(given); err != nil || n < 1 || n > maxTop {
			return echo.NewHTTPError(http.StatusBadRequest, fmt.Sprintf("top must be a whole number from 1 to %d, not %.40q", maxTop, given))
		}
	}
	view, err := q.counts.current()
	if err != nil {
		return err
	}
	return c.JSON(http.StatusOK, mostFrequent(view.All(), n))
}

func (q wordQueries) one(c echo.Context) error {
	// Echo leaves some parameters percent-encoded. The path is always decoded.
	word := strings.TrimPrefix(c.Request().URL.Path, wordsPath+"/")
	if err := checkUTF8([]byte(word)); err != nil {
		return echo.NewHTTPError(http.StatusBadRequest, err.Error())
	}
	view, err := q.counts.current()
	if err != nil {
		return err
	}
	word = words.Lower(word)
	count, _ := view.Get(word)
	return c.JSON(http.StatusOK, wordCount{word, count})
}

// mostFrequent returns the n highest counts, with ties in order of spelling. It holds at most 2n at once.
func mostFrequent(counts iter.Seq2[string, int64], n int) []wordCount {
	order := func(a, b wordCount) int {
		return cmp.Or(cmp.Compare(b.Count, a.Count), strings.Compare(a.Word, b.Word))
	}
	best, cut := []wordCount{}, false
	for word, count := range counts {
		if cut && order(wordCount{word, count}, best[n-1]) > 0 {
			continue
		}
		if best = append(best, wordCount{word, count}); len(best) == 2*n {
			slices.SortFunc(best, order)
			best, cut = best[:n], true
		}
	}
	slices.SortFunc(best, order)
	return best[:min(n, len(best))]
}
