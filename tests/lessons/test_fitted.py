from pathlib import Path

from lessond.lessons.offline.detect import LinearModel, features_of, shipped_models
from lessond.text.cues import WEIGHTS, Exchange

TRAINING = Path(__file__).resolve().parents[2] / "benchmarks" / "data" / "training"


def test_every_weighted_gram_comes_from_our_own_examples():
    """This fails too if tokens change and the weights are not fitted again."""
    own = set()
    for path in TRAINING.glob("*.tsv"):
        for line in path.read_text("utf-8").splitlines():
            own.update(features_of(Exchange(line.split("\t")[2].replace("\\n", "\n"))).grams())
    for model in shipped_models():
        assert model.grams
        assert set(model.grams) <= own


def test_the_weights_were_fitted_on_the_present_cues_and_measures():
    for model in shipped_models():
        assert set(model.measures) >= {*WEIGHTS, *features_of(Exchange("hello")).measures()}


def test_wording_counts_for_less_in_a_longer_message():
    model = LinearModel({}, {("not", "that"): 1.0})
    short = model.odds(features_of(Exchange("not that")))
    long = model.odds(features_of(Exchange("not that, " + "one more word " * 20)))
    assert short > long > 0
