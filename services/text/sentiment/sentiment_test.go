package sentiment

import (
	"bytes"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

// labelledTexts are model-written, and guard behaviour such as negation and contrast. They do not measure accuracy.
var labelledTexts = map[Label][]string{
	Positive: {
		"good", "Great product!", "This product is excellent", "I love it", "It is not bad at all.", "Not bad",
		"No problems so far.", "Couldn't be happier.", "You won’t be disappointed.", "Works as it should.",
		"The box was dented, but the kettle itself is wonderful.", "Although it is a bit slow, I really like it.",
		"I was worried by the bad reviews, but it has been perfect.", "Five stars", "👍", "Never had an issue with it.",
		"Fast delivery and it does what it says.", "My kids play with it all the time and have so much fun.",
		"I could not put this book down. The characters stayed with me for weeks.",
		"I hate cleaning, but this vacuum makes it easy.", "A warm hat.Fits perfectly",
		"Does not rust.", "Got rid of the mould.",
		"We bought this tent to replace one that leaked. It took two of us half an hour to put up the first time, because the poles " +
			"are not marked, and the pegs bend, so get others. It rained all weekend and we stayed dry. There is plenty of room for " +
			"four, and it goes back in the bag without a fight. A good tent.",
	},
	Negative: {
		"bad", "horrible", "terrible", "awful", "poor", "stupid", "not good", "NOT GOOD!!!", "This isn't very good.",
		"I don't like it", "I would not recommend this to anyone.", "It looks great but it doesn't work.",
		"Worked fine for a week, until the motor died.", "I wanted to love this.", "Too small.", "One star", "👎",
		"Stopped charging after two days.", "The plot drags and the ending makes no sense.", "Not worth the money",
		"It should have been a great film.", "The handle snapped the first time I used it.",
		"The parcel never arrived.", "Tastes like cardboard and gave me a headache.", "Not great.",
		"Never been so disappointed", "Caught fire while charging.", "It started smoking the second time I plugged it in.",
		"Gave my daughter a rash.", "Lasted two days.",
	},
	Neutral: {
		"", "  ", "12345", "The parcel arrived on Tuesday.", "It has a badge on the sleeve.", "We said goodbye at the station.",
		"I ordered the green one in April.", "The box holds a cable and two adapters.", "It is a hat.",
		"The lamp is made of brass and is 40 cm tall.", "これはペンです",
		"I bought it for my nephew.", "This product is okay", "The manual is in the box.", "I haven't plugged it in yet.", "This is a product.",
		"The product is blue.", "It was delivered by the courier at 3 pm.", "The battery is charged by USB.",
	},
}

func TestJudge(t *testing.T) {
	for want, texts := range labelledTexts {
		for _, text := range texts {
			if got := Embedded().Judge(text); got != want {
				t.Errorf("Judge(%q) = %s, want %s", text, got, want)
			}
		}
	}
}

func TestLengthDoesNotChangeAVerdict(t *testing.T) {
	const filler = "It came in a box on Monday and I put it in the kitchen. "
	for text, want := range map[string]Label{
		strings.Repeat("Excellent, I love it. "+filler, 200): Positive,
		strings.Repeat("Awful, it broke. "+filler, 200):      Negative,
		strings.Repeat(filler, 200):                          Neutral,
	} {
		if got := Embedded().Judge(text); got != want {
			t.Errorf("Judge(%.30q…) = %s, want %s", text, got, want)
		}
	}
}

func TestStem(t *testing.T) {
	for _, forms := range [][]string{
		{"love", "loves", "loved", "loving"}, {"hate", "hated"}, {"stop", "stopped", "stopping"},
		{"satisfy", "satisfied", "satisfies"}, {"waste", "wasted"}, {"crash", "crashes"}, {"mess", "messed"},
	} {
		for _, form := range forms {
			if stem(form) != stem(forms[0]) {
				t.Errorf("stem(%q) = %q, but stem(%q) = %q", form, stem(form), forms[0], stem(forms[0]))
			}
		}
	}
	for _, pair := range [][2]string{{"hat", "hate"}, {"cut", "cute"}, {"not", "noted"}, {"grip", "gripe"}, {"hard", "hardly"}} {
		if stem(pair[0]) == stem(pair[1]) {
			t.Errorf("%q and %q share a stem", pair[0], pair[1])
		}
	}
}

func TestAnyBytesAreJudgedWhateverTheirPadding(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.OneOf(rapid.String(), rapid.StringMatching(`(not |too |but |good|ed|s|ing|[a-z.,' ]){0,20}`)).Draw(t, "text")
		bare := Embedded().Judge(text)
		padded := Embedded().Judge(" \xff" + text + "\t")
		if bare != padded {
			t.Fatalf("%s without padding, %s with", bare, padded)
		}
	})
}

func TestModelFileRoundTrips(t *testing.T) {
	weights, err := parseWeights(modelFile)
	if err != nil {
		t.Fatal(err)
	}
	model := Embedded()
	for name, want := range weights {
		if f := parseFeature(name); f.Name() != name || model.weights.Get(f.hash) != want {
			t.Fatalf("feature %q is lost, or shares a hash", name)
		}
	}
	var file bytes.Buffer
	if err := weights.Write(&file); err != nil || file.String() != modelFile {
		t.Fatalf("the model does not write back as it was read (error: %v)", err)
	}
}
