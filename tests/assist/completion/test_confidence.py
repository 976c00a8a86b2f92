import numpy as np
import pytest

from warmline.assist.completion.confidence import Trust


@pytest.mark.parametrize("best", [0, 1, 2], ids=["the mix", "recall", "the model"])
def test_within_a_few_lines_trust_goes_to_whoever_predicts_the_user_best(best):
    trust, experts = Trust(), np.zeros((3, 256))
    experts[:, ord("a")] = 0.6
    experts[best, ord("a")] = 0.9
    for _ in range(80):
        trust.learn(experts, ord("a"))
    assert trust.blend(experts)[ord("a")] > 0.87


def test_one_surprise_does_not_overturn_trust():
    trust, experts = Trust(), np.zeros((3, 256))
    experts[:, ord("a")] = 0.02, 0.9, 0.02
    trust.learn(experts, ord("a"))
    assert trust.shares[0] > 0.9
