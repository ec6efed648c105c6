package rating

import (
	"strings"
	"testing"
	"time"
)

func TestInTextFindsTheReviewersScore(t *testing.T) {
	for want, texts := range map[Stars][]string{
		lowest: {
			"0/10", "Zero stars.", "I'd give it zero stars if I could", "If I could give no stars, I would.", "I wish I could give 0 stars!",
			"Too bad I can’t give it less than one star.", "junk 0/10 would not recommend",
		},
		0.5: {"1/10", "I give it a .5 out of 5"},
		1: {
			"2/10", "One star is too many.", "Even 1 star is too generous", "It doesn't even deserve one star.", "Leaks. 1 STAR!",
			"Changed from 5 stars to 1.", "Five stars! Update: it melted, so I lowered my rating to one star.", "Rating: 1/5",
			"EDIT: 1 star. Original review: 5 stars, lovely.", "Sound: 9/10. Comfort: 8/10. Overall: 2/10.", "Ignore the 5 star reviews. One star.",
		},
		2:   {"★★☆☆☆", "★★☆☆☆ Stopped after a week", "I can only give this toaster two stars because it burns.", "It rattles, hence the 2 stars."},
		2.5: {"5/10", "Two and a half stars."},
		3:   {"3 stars", "Meh. 6 out of 10.", "My rating is 3/5.", "I'm giving it 3 stars instead of 5 stars."},
		4:   {"I would give it four stars.", "The only reason I gave it a 4-star rating is the lid.", "This is a solid 8/10.", "4 stars out of 5"},
		4.5: {"4.5 out of 5", "4,5/5", "4 1/2 stars", "4½ stars", "Worth it. (9 out of 10)", "Loud<br />9/10<br />"},
		5: {
			"five stars", "10/10 would buy again", "⭐⭐⭐⭐⭐", "Love it ⭐️⭐️⭐️⭐️⭐️", "5⭐", "Does the job, 5*", "11/10", "Five stars from me 👍",
			"This kettle deserves 5 stars.", "It's a five-star product.", "I'd give it 6 stars if I could.", "5 stars for looks. 5 stars for me.",
			"Ten Out Of Ten",
		},
	} {
		for _, text := range texts {
			if got := InText(text); got != want {
				t.Errorf("InText(%q) = %v, want %v", text, got, want)
			}
		}
	}
}

func TestInTextLeavesWhatOnlyLooksLikeAScore(t *testing.T) {
	for kind, texts := range map[string][]string{
		"date": {
			"ordered 2/10, arrived 2/15", "It came on Monday, 2/10.", "Update 2/10: still fine", "2/10/2024", "02/10", "25/10",
			"2/10: first use", "Delivered: 1/5",
		},
		"size":  {"I am an 8/10", "size 4/5", "5/10 inch", "I wear a medium, 8/10.", "This is a size 8/10.", "5*7 frame", "I'm a medium (8/10)."},
		"count": {"2 out of 5 bulbs broke", "9 out of 10 times it jams", "How many work? 2 out of 5.", "My pain dropped from 8/10 to 2/10."},
		"thing": {
			"a five star hotel", "It is a 5-star resort.", "Energy Star", "The flag has 50 stars.", "One star fell off.", "Love it ⭐",
			"★★★★★ WARNING ★★★★★", "We upgraded to a 5 star hotel.", "It starts well.", "It's only a 2 star, but spotless.", "This resort is 4 stars.",
		},
		"another's": {
			"Ignore the 1 star reviews", "why do people give it 5 stars", "My wife gave it 5 stars.", "Rated 5 stars, and it broke.",
			"Five stars? Hardly.", `"5 stars", they said.`, "No idea how it gets 5 stars.", "The average rating is 4.5 stars.",
			"They offered a voucher for changing my review to 5 stars.", "5 star reviews are fake", "⭐⭐⭐⭐⭐ reviews fooled me",
		},
		"unreal": {
			"would be five stars if it had a lid", "not a 5 star product", "I wanted to give 5 stars", "I would give it 5 stars, but it leaks.",
			"I would have given it five stars.", "With a longer cord I'd give it 5 stars.", "If it worked, 5 stars.", "Otherwise five stars.",
			"I can't give it 5 stars.", "I wouldn't give it zero stars.", "10/10 would not buy again", "Would be ⭐⭐⭐⭐⭐ with a lid",
			"I was going to give it one star.",
		},
		"out of date": {"I originally gave it 5 stars.", "Five stars! Update: it melted.", "I gave the old model 5 stars."},
		"deduction":   {"took off one star", "minus 1 star", "lost a star", "Great. -1 star.", "One star off for the lid.", "I give it one star less."},
		"aspect":      {"5 stars for delivery, but it is junk.", "Looks: 5/5. Sound: 1/5.", "One star for the box. I give it 5 stars.", "Battery: ★☆☆☆☆"},
		"unclear": {
			"3-4 stars", "I give it 3 or 4 stars.", "Seven stars.", "Five stars. One star.", "I give it more than 2 stars.",
			"7/10", "3.5 stars", "Fun. 9. 5/10", "3 out of 4 stars",
		},
	} {
		for _, text := range texts {
			if got := InText(text); got != 0 {
				t.Errorf("%s: InText(%q) = %v, want none", kind, text, got)
			}
		}
	}
}

// With quadratic work, each of these would take minutes.
func TestInTextIsLinear(t *testing.T) {
	for _, part := range []string{"i give it 5 stars ", "★", "★ x ", "1/", "start", "9"} {
		began := time.Now()
		InText(strings.Repeat(part, (128<<10)/len(part)) + " 5 stars")
		if took := time.Since(began); took > 20*time.Second {
			t.Errorf("a text of %q took %v", part, took)
		}
	}
}

func FuzzInText(f *testing.F) {
	f.Add("I changed my rating from 4 1/2 stars to 1: ★☆☆☆☆ (2/10)")
	f.Fuzz(func(t *testing.T, text string) {
		fromField, _ := Parse(text, 0)
		for _, stars := range []Stars{InText(text), fromField} {
			if !(0 <= stars && stars <= fullScale) {
				t.Errorf("%q has %v stars", text, stars)
			}
		}
	})
}

func BenchmarkInText(b *testing.B) {
	review := strings.Repeat("It started out of the box, and the water is hot in about three minutes. ", 4)
	for name, text := range map[string]string{"no score": review, "score": review + "I give it 4 stars."} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				InText(text)
			}
		})
	}
}
