package text

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/labstack/echo/v4"

	"heaviside/pipeline"
	"heaviside/services/text/blocklist"
	"heaviside/services/text/words"
)

const (
	wordsPath = "/api/words"
	// defaultTop and maxTop are for the query parameter "top": how many of the most frequent words to return.
	defaultTop = 10
	maxTop     = 100_000
)

// buildWords adds a step that counts the words of each batch, and one that sums those counts.
func buildWords(b *builder, inputTopic string) error {
	repartition := wordRepartition(b.name("text-words-repartition"))
	addStep(b, "text-words", inputTopic, textStep{
		Outputs: []pipeline.Topic{{Name: repartition.Topic}},
		Decode:  decodeText,
		NewHandler: func(_ context.Context, task *statelessTask) (pipeline.Handler[pipeline.Record], error) {
			return newWordCounter(repartition.NewCombiner(task)), nil
		},
	})
	// The public topic is not the state topic, so that nothing written to the public one can change a count.
	output := pipeline.Topic{Name: b.name("countout"), Compacted: true}
	queries := wordQueries{counts: addTotals(b, repartition, "text-words-sum", "text-words-state", output), blockList: b.cfg.BlockList}
	b.queries[wordsPath] = queries.getTop
	b.queries[wordsPath+"/:word"] = queries.getWord
	return nil
}

func wordRepartition(topic string) pipeline.Repartition[int64] {
	return pipeline.Repartition[int64]{Topic: topic, Merge: func(a, b int64) int64 { return a + b }, Codec: pipeline.Int64()}
}

// newWordCounter returns a handler that adds one to counts for each word of a text.
func newWordCounter(counts *pipeline.Combiner[int64]) pipeline.Handler[pipeline.Record] {
	return pipeline.Handler[pipeline.Record]{
		Handle: func(r pipeline.Record) error {
			// A word becomes a key, so it must fit in a record. The check comes first, so that no word of a refused text is counted.
			if len(r.Value) > MaxMessage && longestWord(r.Value) > MaxMessage {
				return fmt.Errorf("a word is over the limit of %d bytes", MaxMessage)
			}
			words.Each(r.Value, func(word []byte) { counts.Add(word, 1) })
			return nil
		},
		Flush: counts.Flush,
	}
}

// longestWord returns the size of the longest word, in bytes.
func longestWord(text []byte) int {
	longest := 0
	words.Each(text, func(word []byte) { longest = max(longest, len(word)) })
	return longest
}

type wordCount struct {
	Word  string `json:"word"`
	Count int64  `json:"count"`
}

// wordQueries has the HTTP handlers that read the counts.
type wordQueries struct {
	counts    totals[int64]
	blockList *blocklist.List
}

func (q wordQueries) getTop(c echo.Context) error {
	limit := defaultTop
	if given := c.QueryParam("top"); given != "" {
		parsed, err := strconv.Atoi(given)
		if err != nil || parsed < 1 || parsed > maxTop {
			return badRequest(fmt.Sprintf("top must be a whole number from 1 to %d, not %.40q", maxTop, given))
		}
		limit = parsed
	}
	wanted := anyWord
	if c.QueryParams().Has("only") {
		if only := c.QueryParam("only"); only != "content" {
			return badRequest(fmt.Sprintf(`only must be "content", not %.40q`, only))
		}
		wanted = q.isContent
	}
	view, err := q.counts.view()
	if err != nil {
		return err
	}
	return c.JSON(http.StatusOK, mostFrequent(view.All(), limit, wanted))
}

func anyWord(string) bool { return true }

// isContent is the filter of only=content. It leaves out stop words, markup and blocked words.
func (q wordQueries) isContent(word string) bool {
	if !words.IsContent(word) {
		return false
	}
	_, blocked := q.blockList.Find(word)
	return !blocked
}

func (q wordQueries) getWord(c echo.Context) error {
	// The word is taken from the path, which is always decoded. Echo leaves some route parameters percent-encoded.
	word := strings.TrimPrefix(c.Request().URL.Path, wordsPath+"/")
	if err := validateUTF8([]byte(word)); err != nil {
		return badRequest(err.Error())
	}
	view, err := q.counts.view()
	if err != nil {
		return err
	}
	word = words.Lower(word)
	count, _ := view.Get(word)
	return c.JSON(http.StatusOK, wordCount{Word: word, Count: count})
}

// mostFrequent returns up to limit wanted words, from the highest count down, with ties in order of spelling.
//
// It never holds the whole vocabulary. Whenever it has twice the limit in candidates, it sorts them and keeps the better half.
func mostFrequent(counts iter.Seq2[string, int64], limit int, wanted func(word string) bool) []wordCount {
	byRank := func(a, b wordCount) int {
		return cmp.Or(cmp.Compare(b.Count, a.Count), strings.Compare(a.Word, b.Word))
	}
	candidates := []wordCount{} // not nil, so that it is encoded as []
	pruned := false
	for word, count := range counts {
		candidate := wordCount{Word: word, Count: count}
		// After a pruning, a word that ranks below the last one kept cannot be in the result.
		if pruned && byRank(candidate, candidates[limit-1]) > 0 {
			continue
		}
		if !wanted(word) {
			continue
		}
		candidates = append(candidates, candidate)
		if len(candidates) == 2*limit {
			slices.SortFunc(candidates, byRank)
			candidates = candidates[:limit]
			pruned = true
		}
	}
	slices.SortFunc(candidates, byRank)
	return candidates[:min(limit, len(candidates))]
}
