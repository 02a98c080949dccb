"""Writes texts.csv and vectors.npy: a simulated stand-in for labelled texts and their embeddings."""

from pathlib import Path

import numpy as np

INTENTS, ROWS, WIDTH = ["refund", "delivery", "password"], 300, 96

random = np.random.default_rng(0)
classes = random.integers(len(INTENTS), size=ROWS)
vectors = 0.3 * random.normal(size=(len(INTENTS), WIDTH))[classes] + random.normal(
    size=(ROWS, WIDTH)
)
np.save("vectors.npy", (vectors / np.linalg.norm(vectors, axis=1, keepdims=True)).astype("float32"))
lines = [f"simulated text {row},{INTENTS[own]}\n" for row, own in enumerate(classes)]
Path("texts.csv").write_text("text,label\n" + "".join(lines))
print(f"wrote {ROWS} simulated rows")
