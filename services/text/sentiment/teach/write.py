"""Has a language model write reviews of many kinds of product, one to a line, for the teacher to label.

scripts/train-sentiment runs this. Its arguments are the folder of the converted writer, a seed and a number of batches.
"""

import random
import sys
from collections.abc import Iterator
from pathlib import Path

import ctranslate2
from tokenizers import Tokenizer

BATCH = 128

# The titles of one- to five-star reviews. A title steers the writer better than a number of stars does.
TITLES = [
    "Do not buy|Waste of money|Broke after a month|Terrible|Returned it|Does not work|Not as described|Junk|Never again|Unsafe",
    "Disappointed|Not for me|Expected more|Nice idea, poor quality|Good at first|Not worth it|Too many problems|Meh|Looks good but|Not impressed",
    "It is okay|Some good, some bad|Average|You get what you pay for|Could be better",
    "Good, with a few flaws|Does the job|Good for the price|Almost perfect|Not bad|Works fine|Minor issues|Better than my old one|Pros and cons|Solved my problem",
    "Love it|Excellent|Just what I needed|Ignore the bad reviews|No problems|Still going strong|Finally one that works|Worth every penny|As described|A great gift",
]


def read_subjects() -> list[tuple[str, str]]:
    """Returns each subject in subjects.txt, after its kind."""
    lines = (Path(__file__).parent / "subjects.txt").read_text().splitlines()
    entries = [line.split(": ") for line in lines if not line.startswith("#")]
    return [(kind, subject) for kind, subjects in entries for subject in subjects.split(", ")]


def prompt(kind: str, subject: str, rng: random.Random) -> str:
    """Asks for one review. Low ratings are asked for more often, because the writer drifts towards praise."""
    [stars] = rng.choices([1, 2, 3, 4, 5], weights=[5, 5, 1, 5, 3])
    mood = "negative" if stars <= 3 else "positive"
    if kind == "app":
        return f"Generate a {stars}-star review (1 being lowest and 5 being highest) about an app with package {subject}."
    if kind == "place":
        return f"Write a {mood} yelp review of {subject}."
    title = rng.choice(TITLES[stars - 1].split("|"))
    return rng.choice([
        f"Write a {mood} Amazon product review about {subject}.",
        f"Write a {stars} star Amazon review of {subject}.",
        f"Write a {mood} review of {subject} with the title: {title}",
        f"Write a {stars} star review of {subject} with the title: {title}",
    ])


def write(folder: Path, seed: int, batches: int) -> Iterator[str]:
    """Yields reviews. It uses one thread, so that a seed always gives the same ones."""
    ctranslate2.set_random_seed(seed)
    rng = random.Random(seed)
    writer = ctranslate2.Translator(str(folder), intra_threads=1)
    tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
    subjects = read_subjects()
    for _ in range(batches):
        prompts = [tokenizer.encode(prompt(*rng.choice(subjects), rng)).tokens for _ in range(BATCH)]
        shortest = rng.choice([6, 15, 30, 30, 50, 80])
        results = writer.translate_batch(
            prompts, beam_size=1, sampling_topk=80, sampling_temperature=0.95, disable_unk=True,
            min_decoding_length=shortest, max_decoding_length=shortest + 60,
        )
        for result in results:
            yield tokenizer.decode([tokenizer.token_to_id(token) for token in result.hypotheses[0]])


if __name__ == "__main__":
    for review in write(Path(sys.argv[1]), int(sys.argv[2]), int(sys.argv[3])):
        print(review, flush=True)
