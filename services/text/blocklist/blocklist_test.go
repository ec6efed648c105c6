package blocklist

import (
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestDefaultBlocksProfanityAndAbuse(t *testing.T) {
	list := Default()
	for text, want := range map[string]string{
		"What the FUCK!":               "fuck",
		"it's fucking broken":          "fuck",
		"fuckin' useless":              "fuck",
		"they fucked up":               "fuck",
		"total.shit.product":           "shit",
		"the shittiest thing":          "shitty",
		"this shit's bad":              "shit",
		"sons of bitches":              "bitch",
		"half-assed":                   "ass",
		"**assholes**":                 "asshole",
		"The sellers are idiots.":      "idiot",
		"Screw you, Acme":              "screw you",
		"Never again - screw you Acme": "screw you",
		"The seller is a prick.":       "is a prick",
		"Refund me, you pricks!":       "you prick",
		"They can go to hell":          "can go to hell",
		"You idiot. Proof is attached": "idiot",
		"fuuuuuck":                     "fuck",
		"f**k this":                    "fuck",
		"(sh!t)":                       "shit",
		"a$$hole":                      "asshole",
		"ｓｈｉｔ":                         "shit",
		"sh\u200bit":                   "shit",
		"idiot-proof, you dickheads":   "dickhead",
	} {
		if got, _ := list.Find(text); got != want {
			t.Errorf("Find(%q) = %q, want %q", text, got, want)
		}
	}
}

func TestDefaultAllowsCriticismAndInnocentWords(t *testing.T) {
	list := Default()
	for _, text := range []string{
		"bad, horrible, terrible, awful, poor and stupid", "This is crap and it sucks.",
		"a classic glass, assessed by my assistant in Scunthorpe", "sturdy, but this is excellent",
		"spices, spiced and spicy shiitake", "a cocktail dress for my cocker spaniel", "flame retardant",
		"Moby-Dick and Dickens", "a pussy-bow blouse", "idiot proof", "he cocked his head", "the screws you need",
		"the Galaxy A55 costs $55, as* noted", "5* **as** good as new!!! sooooo soft", "",
		"The kit was missing one screw. You will need to buy your own. Terrible.",
		"Great shelf, comes with every screw you need.",
		"Good lancets, you barely feel a prick.",
		"Got it at Dicks Sporting Goods",
		"You prick your finger and wait.", "All you feel is a prick.", "The seams go to hell in the wash",
		"Thank you. Losers pay double in this game.", "Philip K. Dick", "Any idiot can fit it", "a mill bastard file", "It leaks tranny fluid",
		"hard to cock", "cleans the gook off", "Fine unless you are an idiot like me", "I felt like a complete idiot", "It has an idiot mode",
		"a cock roach in the bath", "food for a nursing bitch",
	} {
		if got, found := list.Find(text); found {
			t.Errorf("Find(%q) = %q", text, got)
		}
	}
}

func TestAMaskIsBlockedOnlyIfItCanHardlyBeAnythingElse(t *testing.T) {
	list := Default()
	for want, texts := range map[string][]string{
		"fuck":     {"f***ing junk", "F**K", "f*ck", "f*****g", "f##k", "What the f***!", "f*** you", "so...f***ed"},
		"shit":     {"sh*t", "s**t", "This is sh**.", "a piece of s***", "**sh*t**", "this sh*t's bad", "$h1t"},
		"bitch":    {"b*tch", "b**ch", "son of a b****"},
		"asshole":  {"a**hole", "@sshole"},
		"ass":      {"a pain in the a**", "a$$"},
		"bullshit": {"bulls***"},
		"dick":     {"d*ck"},
		"": {
			"Great seller, A***", "A+++", "A++++ seller!!!", "s***", "size S***", "A****", "Password shown as p****, great app", "S*** M.", "F*** B. from Leeds", "5***", "5* and A*", "three A*s",
			"Thanks, Mor** and Bi***!", "user s***y", "M***n", "D**k", "a***e", "card c*** 1234", "d***ed hinge", "it s***s", "cr*p",
			"j***@example.com", "w**k", "an A** rating", "p***", "**", "!*!", "C# and F#",
		},
	} {
		for _, text := range texts {
			if got, _ := list.Find(text); got != want {
				t.Errorf("Find(%q) = %q, want %q", text, got, want)
			}
		}
	}
}

func TestReadTakesFilesAsPeopleSaveThem(t *testing.T) {
	for name, file := range map[string]string{
		"plain":  "scam\nsnake oil\n",
		"messy":  "\ufeff# ours\r\n\r\n  SCAM  \r\nSnake Oil # too",
		"commas": "scam, snake oil,",
		"UTF-16": "\xff\xfe" + strings.Join(strings.Split("scam\r\nsnake oil", ""), "\x00") + "\x00",
	} {
		list, err := Read(strings.NewReader(file))
		if err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		for text, want := range map[string]string{"I was scammed": "scam", "snake oils": "snake oil", "scampi, a snake, shit": ""} {
			if got, _ := list.Find(text); got != want {
				t.Errorf("%s: Find(%q) = %q, want %q", name, text, got, want)
			}
		}
	}
}

func TestPhrasesMatchWithinOneClause(t *testing.T) {
	list, err := Read(strings.NewReader("snake oil, ^get lost, you rat$, acme.com, up yours"))
	if err != nil {
		t.Fatal(err)
	}
	for text, want := range map[string]string{
		"snake-oil": "snake oil", "snake\r\noil": "snake oil", "a snake. Oil": "", "snake - oil": "", "snake\n\noil": "", "snakes oiled": "",
		"No, get lost now": "get lost", "parts get lost": "", "oh you rats! No": "you rat", "you rat on him": "", "see acme.com": "acme com",
		"Up yours": "up yours",
	} {
		if got, _ := list.Find(text); got != want {
			t.Errorf("Find(%q) = %q, want %q", text, got, want)
		}
	}
}

func TestReadExplainsABadList(t *testing.T) {
	for file, want := range map[string]string{
		"ok\ncaf\xe9":                          "line 2 is not UTF-8",
		"---":                                  "has no word",
		"scam*":                                "whole words",
		strings.Repeat("word\n", maxListBytes): "over the limit",
	} {
		if _, err := Read(strings.NewReader(file)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("Read(%.20q) gave %v, want %q", file, err, want)
		}
	}
}

func TestABlockedWordIsFoundAmidAnything(t *testing.T) {
	list := Default()
	noise := rapid.OneOf(rapid.String(), rapid.StringMatching(`[asé*$@!10. ]{0,12}`))
	rapid.Check(t, func(t *rapid.T) {
		before, after := noise.Draw(t, "before"), noise.Draw(t, "after")
		list.Find(before)
		if _, found := list.Find(before + " wankers " + after); !found {
			t.Fatal("not found")
		}
	})
}
