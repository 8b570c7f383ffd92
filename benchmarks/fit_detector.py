"""Fit the offline detector's weights, and print how well they do on sources left out of the fit.

    python -m venv /tmp/fit && /tmp/fit/bin/pip install scikit-learn
    PYTHONPATH=. /tmp/fit/bin/python benchmarks/fit_detector.py

scikit-learn is needed only here, so it stays out of the project's own environment. The same
inputs give the same `lessond/lessons/offline/weights.tsv`.

Two logistic regressions are fitted on our model-written examples and on the shared messages. No
wording is taken from the latter: a word or pair gets a weight only if our own examples use it.
"""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from math import log

from sklearn.feature_extraction import DictVectorizer
from sklearn.linear_model import LogisticRegression
from understanding import HELD_OUT, OWN, SHARED, SIGNALS, read, scores

from lessond.lessons.lesson import Reading
from lessond.lessons.offline.detect import (
    WEIGHTS_FILE,
    Features,
    Gram,
    LinearModel,
    Models,
    features_of,
    reading_of,
)
from lessond.text.cues import Exchange

# Chosen by leaving out one shared source at a time.
FEWEST_EXAMPLES = 3  # that use a gram, for it to get a weight
INVERSE_PENALTY = 0.3
GRAM_SCALE = 4.5
REAL_WEIGHT = 3  # of a real message, against one that a model wrote
SMALLEST_WEIGHT = 0.1
# Added after fitting, as wording predicts our own examples better than it does real messages,
# and none of them follows a question.
SIGNAL_TRUST = {"signal by cues": 0.3, "answers a question": -0.3}
DURABLE_TRUST = {"signal by cues": 0.15}

SIGNAL_PRECISION, DURABLE_PRECISION = 0.81, 0.65
THRESHOLDS = [step / 10 for step in range(-20, 31)]
OWN_FOLDS = 5
HEADER = """\
# Written by benchmarks/fit_detector.py. Columns: feature, weight for "signal", for "durable".
# In brackets, a family of cues or a measure; else one or two tokens, "," being a clause's edge.
"""


@dataclass(frozen=True)
class Example:
    features: Features
    signal: bool
    durable: bool
    language: str
    source: str  # what is left out together
    real: bool


# An example, and models that were fitted without its source.
Trial = tuple[Example, Models]


def main() -> None:
    examples = [*own_examples(), *shared_examples()]
    if not any(example.real for example in examples):
        raise SystemExit("Thresholds are set on the shared messages. Nothing was written.")
    trials = list(cross_validated(examples))
    real = [trial for trial in trials if trial[0].real]
    signal = lowest(SIGNAL_PRECISION, lambda at: outcomes(real, at, 0)[0])
    durable = lowest(DURABLE_PRECISION, lambda at: outcomes(real, signal, at)[1])
    WEIGHTS_FILE.write_text(HEADER + table(shifted(fit(examples), signal, durable)), "utf-8")

    print(f"Thresholds {signal} and {durable}, set on all the shared rows below.")
    print(f"{'Out of fold':28}{'n':>5}   {'Signal P / R / F1':24}Durable P / R / F1")
    for name, group in groups(trials):
        signals, durables = outcomes(group, signal, durable)
        print(f"{name:28}{len(group):5}   {scores(signals):24}{scores(durables)}")


def own_examples() -> Iterator[Example]:
    for path in sorted((OWN / "training").glob("*.tsv")):
        language = path.name.partition(".")[0]
        for number, line in enumerate(path.read_text("utf-8").splitlines()):
            label, durable, text = line.split("\t")
            features = features_of(Exchange(text.replace("\\n", "\n")))
            fold = f"fold {number % OWN_FOLDS}"
            yield Example(features, label in SIGNALS, durable == "1", language, fold, real=False)


def shared_examples() -> Iterator[Example]:
    for row in read(SHARED / "turns.jsonl"):
        features = features_of(Exchange(row["text"], row["previous"]))
        signal = row["label"] in SIGNALS
        yield Example(features, signal, row["durable"], row["lang"], row["source"], real=True)


def cross_validated(examples: list[Example]) -> Iterator[Trial]:
    for source in sorted({example.source for example in examples}):
        models = fit([example for example in examples if example.source != source])
        yield from ((example, models) for example in examples if example.source == source)


def fit(examples: list[Example]) -> Models:
    return Models(
        regression(examples, [example.signal for example in examples], SIGNAL_TRUST),
        regression(examples, [example.durable for example in examples], DURABLE_TRUST),
    )


def regression(examples: list[Example], truths: list[bool], trust: dict[str, float]) -> LinearModel:
    scales = gram_scales(examples, truths)
    vectorizer = DictVectorizer()
    matrix = vectorizer.fit_transform([columns(example, scales) for example in examples])
    fitted = LogisticRegression(C=INVERSE_PENALTY, tol=1e-6, max_iter=1000).fit(
        matrix, truths, [REAL_WEIGHT if example.real else 1 for example in examples]
    )
    weights = dict(zip(vectorizer.feature_names_, fitted.coef_[0].tolist(), strict=True))

    measures = {name[1:-1]: weight for name, weight in weights.items() if name.startswith("[")}
    measures["any message"] += float(fitted.intercept_[0])
    for name, extra in trust.items():
        measures[name] += extra
    grams = {gram: weights[spelled(gram)] * scale for gram, scale in scales.items()}
    return LinearModel(
        {name: round(weight, 2) for name, weight in measures.items()},
        {gram: round(w, 1) for gram, w in grams.items() if abs(w) >= SMALLEST_WEIGHT},
    )


def gram_scales(examples: list[Example], truths: list[bool]) -> dict[Gram, float]:
    """The more one-sided a gram, the less it is held back (Wang and Manning's NBSVM)."""
    own = Counter(gram for e in examples if not e.real for gram in set(e.features.grams()))
    yes, no = Counter[Gram](), Counter[Gram]()
    for example, truth in zip(examples, truths, strict=True):
        (yes if truth else no).update(set(example.features.grams()))
    known = [gram for gram, count in own.items() if count >= FEWEST_EXAMPLES]
    balance = sum(no[gram] + 1 for gram in known) / sum(yes[gram] + 1 for gram in known)
    return {g: GRAM_SCALE * abs(log(balance * (yes[g] + 1) / (no[g] + 1))) for g in known}


def columns(example: Example, scales: dict[Gram, float]) -> dict[str, float]:
    features, share = example.features, example.features.gram_share()
    known = Counter(gram for gram in features.grams() if gram in scales)
    return {
        **{spelled(gram): scales[gram] * share * times for gram, times in known.items()},
        **{f"[{name}]": value for name, value in features.measures().items()},
        # Takes up the difference in base rates, and is not shipped.
        "<model-written>": 0 if example.real else 3,
    }


def shifted(models: Models, *thresholds: float) -> Models:
    """The same models, with each threshold moved to zero."""
    return Models(
        *(
            LinearModel(measures | {"any message": measures["any message"] - threshold}, grams)
            for (measures, grams), threshold in zip(models, thresholds, strict=True)
        )
    )


Outcomes = list[tuple[bool, bool]]  # (predicted, true)


def outcomes(trials: list[Trial], signal: float, durable: float) -> tuple[Outcomes, Outcomes]:
    """Of the whole detector, since a reading without a usable rule is not durable."""
    readings: list[tuple[Reading, Example]] = [
        (reading_of(example.features, shifted(models, signal, durable)), example)
        for example, models in trials
    ]
    return (
        [(reading.kind.is_signal, example.signal) for reading, example in readings],
        [(reading.durable, example.durable) for reading, example in readings],
    )


def lowest(precision: float, outcomes_at: Callable[[float], Outcomes]) -> float:
    for threshold in THRESHOLDS:
        truths = [true for predicted, true in outcomes_at(threshold) if predicted]
        if truths and sum(truths) / len(truths) >= precision:
            return threshold
    raise SystemExit(f"No threshold reaches a precision of {precision}. Nothing was written.")


def groups(trials: list[Trial]) -> Iterator[tuple[str, list[Trial]]]:
    for name, group in {
        "shared": [t for t in trials if t[0].real],
        "shared, unseen by the cues": [t for t in trials if t[0].source in HELD_OUT],
        "model-written": [t for t in trials if not t[0].real],
    }.items():
        yield name, group
        for language in sorted({example.language for example, _ in group}):
            yield f"  {language}", [t for t in group if t[0].language == language]


def table(models: Models) -> str:
    named = [
        {f"[{name}]": weight for name, weight in model.measures.items()}
        | {spelled(gram): weight for gram, weight in model.grams.items()}
        for model in models
    ]
    names = sorted(set().union(*named), key=lambda name: (not name.startswith("["), name))
    rows = ([name, *(f"{round(w.get(name, 0), 2) + 0:g}" for w in named)] for name in names)
    return "".join("\t".join(row) + "\n" for row in rows)


def spelled(gram: Gram) -> str:
    return gram if isinstance(gram, str) else " ".join(gram)


if __name__ == "__main__":
    main()
