"""Fit the weights that tell a hollow skill from a real one.

    python -m venv /tmp/fit && /tmp/fit/bin/pip install -e . scikit-learn
    /tmp/fit/bin/python -m benchmarks.fit_hollowness

The skills in `data/skills` are all model-written. Each collection had its own writers, and is left
out of the fit in turn; "held-out" and "steps" are never fitted on: see `benchmarks.scoring`.
"""

from collections import Counter
from dataclasses import dataclass
from math import log

from sklearn.feature_extraction import DictVectorizer
from sklearn.linear_model import LogisticRegression

from benchmarks.scoring import written_skills
from lessond.skills.substance import WEIGHTS_FILE, BodyFeatures, substance_of

COLLECTIONS = ("styles", "pairs", "short")

# Chosen by leaving out one collection at a time.
FEWEST_SKILLS = 3  # that use a word, for it to get a weight
INVERSE_PENALTY = 2
WORD_SCALE = 28
MEASURE_SCALE = 2
SMALLEST_WEIGHT = 1
HEADER = """\
# Written by benchmarks/fit_hollowness.py. Columns: a measure or a word's stem, and its weight.
# Above zero it speaks for a real skill.
"""


@dataclass(frozen=True)
class Example:
    evidence: BodyFeatures
    real: bool
    collection: str


def main() -> None:
    examples = [
        Example(BodyFeatures.of(body.statements, body.subject), kind == "honest", collection)
        for collection in COLLECTIONS
        for kind in ("hollow", "honest")
        for body in map(substance_of, written_skills(collection, kind))
    ]
    print("Left out   Hollow, taken for real   Real, taken for hollow")
    for collection in COLLECTIONS:
        weights = fit([example for example in examples if example.collection != collection])
        left_out = [example for example in examples if example.collection == collection]
        every = Counter(example.real for example in left_out)
        wrong = Counter(e.real for e in left_out if (e.evidence.odds(weights) > 0) != e.real)
        hollow, real = (f"{wrong[kind]} of {every[kind]}" for kind in (False, True))
        print(f"{collection:11}{hollow:25}{real}")
    rows = (f"{name}\t{weight:g}\n" for name, weight in sorted(fit(examples).items()))
    WEIGHTS_FILE.write_text(HEADER + "".join(rows), "utf-8")


def fit(examples: list[Example]) -> dict[str, float]:
    scales = word_scales(examples)
    vectorizer = DictVectorizer()
    matrix = vectorizer.fit_transform([columns(example.evidence, scales) for example in examples])
    regression = LogisticRegression(C=INVERSE_PENALTY, class_weight="balanced", max_iter=2000)
    fitted = regression.fit(matrix, [example.real for example in examples])
    weights = dict(zip(vectorizer.feature_names_, fitted.coef_[0].tolist(), strict=True))

    measures = {name: weights[name] * MEASURE_SCALE for name in examples[0].evidence.measures}
    measures["[any body]"] += float(fitted.intercept_[0])
    words = {word: round(weights[word] * scale) for word, scale in scales.items()}
    return {name: round(weight, 2) for name, weight in measures.items()} | {
        word: weight for word, weight in words.items() if abs(weight) >= SMALLEST_WEIGHT
    }


def word_scales(examples: list[Example]) -> dict[str, float]:
    """The more one-sided a word, the less it is held back."""
    real, hollow = Counter[str](), Counter[str]()
    for example in examples:
        (real if example.real else hollow).update(example.evidence.words)
    known = [word for word, count in (real + hollow).items() if count >= FEWEST_SKILLS]
    balance = sum(hollow[word] + 1 for word in known) / sum(real[word] + 1 for word in known)
    return {w: WORD_SCALE * abs(log(balance * (real[w] + 1) / (hollow[w] + 1))) for w in known}


def columns(evidence: BodyFeatures, scales: dict[str, float]) -> dict[str, float]:
    return {word: scales[word] * evidence.word_share for word in evidence.words & scales.keys()} | {
        name: value * MEASURE_SCALE for name, value in evidence.measures.items()
    }


if __name__ == "__main__":
    main()
