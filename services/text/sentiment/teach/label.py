"""Labels each line of standard input with the teacher, a pretrained model that predicts a review's stars.

scripts/train-sentiment runs this, with the folder of the converted teacher as its argument.
"""

import sys
from collections.abc import Iterable, Iterator
from itertools import batched
from pathlib import Path

import ctranslate2
import numpy as np
from safetensors import safe_open
from tokenizers import BertWordPieceTokenizer

# How far each number of stars counts as positive.
POSITIVE = np.array([0, 0, 0.5, 1, 1])
# A text whose log-odds are closer to zero than this is labelled neutral, and so is left out of training.
MARGIN = 0.5
# Texts are sorted by length within a chunk, so that a batch needs little padding.
CHUNK, BATCH = 1024, 8


def log_odds(folder: Path, texts: Iterable[str]) -> Iterator[tuple[float, str]]:
    """Yields each text after the teacher's log-odds that it is positive. The order is not kept."""
    tokenizer = BertWordPieceTokenizer(str(folder / "vocab.txt"))
    tokenizer.enable_truncation(512)
    encoder = ctranslate2.Encoder(str(folder), intra_threads=1)
    # The converter leaves out the last layer, so it is read from the original weights.
    with safe_open(folder / "model.safetensors", "numpy") as file:
        weight, bias = file.get_tensor("classifier.weight"), file.get_tensor("classifier.bias")
    for chunk in batched(texts, CHUNK):
        encoded = sorted(((tokenizer.encode(text).ids, text) for text in chunk), key=lambda pair: len(pair[0]))
        for batch in batched(encoded, BATCH):
            pooled = np.array(encoder.forward_batch([ids for ids, _ in batch]).pooler_output)
            stars = np.exp(pooled @ weight.T + bias)
            yield from zip(np.log((stars @ POSITIVE) / (stars @ (1 - POSITIVE))), (text for _, text in batch))


if __name__ == "__main__":
    for score, review in log_odds(Path(sys.argv[1]), (line.strip() for line in sys.stdin)):
        label = "positive" if score > MARGIN else "negative" if score < -MARGIN else "neutral"
        print(label, "", review, sep="\t")
