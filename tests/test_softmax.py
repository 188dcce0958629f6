import numpy as np
import pytest
from support import separation, small, topics

from fastw2v._weights.outputs import MAX_SOFTMAX


@pytest.mark.parametrize("workers", [1, 4])
@pytest.mark.parametrize("sg", [0, 1])
def test_it_learns_the_true_distribution(sg, workers):
    # At the default rate, the last few steps alone move a chance by up to 0.04.
    settings = {"alpha": 0.005, "epochs": 10, "workers": workers, "batch_words": 500}
    model = small(topics(2000), softmax=True, sg=sg, **settings)
    assert separation(model.wv) > 0.5
    assert model.loss_history[-1] == pytest.approx(np.log(8), abs=0.1)
    for word, chance in model.predict_output_word(["g1w1"], 8):
        assert word.startswith("g1") and chance == pytest.approx(1 / 8, abs=0.04)
    assert model.score([["g1w1", "g1w2"]])[0] == pytest.approx(-2 * np.log(8), abs=0.6)


def test_a_large_vocabulary_is_refused():
    model = small(softmax=True)
    with pytest.raises(ValueError, match="negative="):
        model.build_vocab([list(range(MAX_SOFTMAX + 1))])
    assert not len(model.wv)


@pytest.mark.parametrize("other", [{"hs": 1}, {"negative": 10}])
def test_other_losses_are_refused_beside_it(other):
    with pytest.raises(ValueError, match="replaces"):
        small(softmax=True, **other)


def test_divergence_is_reported():
    with pytest.raises(FloatingPointError, match="alpha"):
        small(topics(), softmax=True, sg=1, alpha=100)
