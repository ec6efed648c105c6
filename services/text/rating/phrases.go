package rating

// What can lead up to a score.
var (
	// fillers can stand before a score, a subject or a verb without changing whose score it is.
	fillers = newPhrases(`a, an, the, so, but, hence, thus, therefore, still, only, just, even, overall, now, really, truly, honestly,
		definitely, absolutely, easily, totally, certainly, happily, gladly, sadly, unfortunately, reluctantly, also, probably, simply,
		solid, easy, big, fat, full, perfect, strong, firm, generous, definite, well, deserved, earned, about, of, rating`)
	auxiliaries = newPhrases("am, are, will, would, have, had, has, must, can, do, did, to, going, gonna, gotta, got, decided, be, m, ll, d")
	giveVerbs   = newPhrases("give, gave, giving, given, rate, rated, rating, award, awarded, awarding, score, scored, leave, leaving")
	earnVerbs   = newPhrases("gets, get, deserves, deserve, earns, earn, earned, merits, rates")
	copulas     = newPhrases("is, are")
	// products start a phrase for the thing under review as a whole.
	products = newPhrases("it, this, them, they, these, the product, the item, the book, the movie, the film, the game, the app, the place")
	// notInObjects change the meaning of a phrase such as "give it … 5 stars".
	notInObjects = newPhrases(`than, to, from, for, and, or, with, at, in, on, by, instead, another, extra, additional, more, less, minus,
		negative, half, least, most, away, off, back, old, older, other, previous, last, first, original, size, who, that, which, its`)

	ratingNouns      = newPhrases("rating, score, verdict, grade, vote, review")
	ratingAdjectives = newPhrases("my, our, final, overall, total, personal, new, updated, revised, so, imdb")
	overalls         = newPhrases("overall, over all, all in all, in total, final, bottom line")
	revisionVerbs    = newPhrases(`changed, changing, lowered, lowering, raised, raising, downgraded, downgrading, upgraded, upgrading,
		updated, updating, revised, revising, bumped, bumping, dropped, dropping, reduced, reducing, increased, increasing, edited`)
)

// What can follow a score.
var (
	// ratedThings are the nouns that a score can describe, as in "a 5 star product". A hotel's stars are its class.
	ratedThings = newPhrases("product, item, purchase, buy, experience, read, book, movie, film, game, app, rating, review")
	closers     = newPhrases(`because, bc, b / c, cause, cuz, due, since, only because, only due, just because, overall, from me, from us,
		for me, for us, for sure, for this, for now, all the way, all around, all round, hands down, in my book, in my opinion, imo,
		at best, at most, instead, rather, it is, despite, though, anyway`)
	// closersOfGiven can follow a score that someone is said to give. After a bare one they could start a statement about it.
	closersOfGiven = newPhrases(`and, but, as, is, was, so, only, just, simply, mainly, mostly, primarily, solely, based, here, now, i,
		although, even though, without hesitation`)
	advice      = newPhrases("would, will buy, will be buying, recommend, recommended, highly recommend, highly recommended, do not recommend")
	aspectLinks = newPhrases("for, only for, just for, on, in, to, under, service, quality")
	refusals    = newPhrases("would not, would never, will not, never again, do not, my ass, my foot, yeah right, not really")
	tooMany     = newPhrases(`is too many, is too much, is too generous, is too good, is too high, is generous, is being generous,
		is one too many, is more than it deserves, is way too many, is way too much`)
	notEven = newPhrases(`not even give, not even deserve, not deserve even, not even worth, not worth even, not even rate`)
)

// What makes a mention something other than the reviewer's present score.
var (
	negations = newPhrases(`not, no, never, hardly, barely, rarely, seldom, nothing, dont, didnt, doesnt, cant, wont, wouldnt, couldnt, isnt,
		almost, nearly, far from, how, minus, regret`)
	conditions    = newPhrases("if, unless, otherwise, except, until, once, wish, hoped, hoping, wanted, expected, expecting, thought")
	hypotheticals = newPhrases("would, could, should, might, will, d, ll")
	reservations  = newPhrases(`if, but, however, except, unless, until, when, once, were, had, although, though, yet, without, with,
		unfortunately, sadly, apart, aside, other than, besides`)
	pasts = newPhrases(`originally, initially, previously, formerly, at first, earlier, before, ago, used to, last time, last year, usually,
		normally, by mistake, accidentally`)
	reports = newPhrases(`people, reviewer, reviewers, reviews, ratings, others, everyone, someone, anyone, whoever, critics, average, asked, asks,
		asking, offered, offers, offering, exchange, said, says, told, claims, advertised, listed, please, for which, as for`)
	abilities = newPhrases("could, can, possible, option, allowed, allow, let, wish")
	lodgings  = newPhrases("hotel, resort, motel, hostel, inn, property, place")
	// measures are the words that go with a date, a size or a count.
	measures = newPhrases(`/, size, sizes, sized, sizing, wear, wearing, medium, small, large, petite, lbs, inch, inches, pain, ordered, order,
		bought, purchased, shipped, delivered, delivery, arrived, received, placed, date, dated, due, expires, expired, update, updated, edit,
		on, today, yesterday, tomorrow, monday, tuesday, wednesday, thursday, friday, saturday, sunday, some, many, several, few, most, half`)
)
