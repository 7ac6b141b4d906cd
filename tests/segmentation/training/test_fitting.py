import math

import numpy as np
import pytest

from slickscope.core.masks import compose_mask
from slickscope.segmentation.datasets.samples import Sample
from slickscope.segmentation.inference.segmenter import GRAPH_MEMBER, Segmenter
from slickscope.segmentation.training.fitting import fit_segmenter

torch = pytest.importorskip("torch")

STEP_COUNT = 2


@pytest.fixture(scope="module")
def samples():
    is_oil = np.zeros((64, 64), bool)
    is_oil[16:40, 8:56] = True
    return [Sample(np.where(is_oil, 40, 160).astype(np.uint8), compose_mask(is_oil))]


def fit_unet(samples, seed):
    """Return the trained graph and the distinct values of the training progress."""
    fractions = set()

    def record_progress(stage, fraction):
        if stage == "Training":
            fractions.add(fraction)

    rng = np.random.default_rng(seed)
    result = fit_segmenter(
        Segmenter("unet", b""),
        samples,
        samples,
        "simulated",
        rng,
        math.inf,
        record_progress,
        step_count=STEP_COUNT,
        device="cpu",
    )
    assert result.segmenter.device == "cpu"
    return result.members[GRAPH_MEMBER], fractions


def test_unet_training_by_steps_depends_only_on_seed(samples):
    torch_rng_state = torch.get_rng_state()
    graph, fractions = fit_unet(samples, seed=1)
    assert fractions == {0.5, 1}
    assert fit_unet(samples, seed=1)[0] == graph
    assert fit_unet(samples, seed=2)[0] != graph
    assert torch.equal(torch.get_rng_state(), torch_rng_state)
