import numpy as np
import pytest

from slickscope.core.errors import InputError
from slickscope.core.masks import OIL, WATER
from slickscope.segmentation.datasets.samples import Sample, split_samples


def build_samples(group_count, oil_group_count):
    """Return two samples per group. The first `oil_group_count` groups contain oil."""
    image = np.zeros((4, 4), np.uint8)
    return [
        Sample(image, np.full_like(image, OIL if index < oil_group_count else WATER), str(index))
        for index in range(group_count)
        for _ in range(2)
    ]


def get_groups(samples):
    return {sample.group for sample in samples}


def test_split_samples_keeps_groups_together_with_oil_in_both_splits(rng):
    training, validation = split_samples(build_samples(22, oil_group_count=2), rng, 0.2)
    assert get_groups(training).isdisjoint(get_groups(validation))
    assert len(get_groups(training)) == 17
    assert len(get_groups(validation)) == 5
    assert any(sample.mask.any() for sample in training)
    assert any(sample.mask.any() for sample in validation)


def test_split_samples_limits_validation_group_count(rng):
    _, validation = split_samples(build_samples(2000, oil_group_count=1000), rng, 0.2)
    assert len(get_groups(validation)) == 300


def test_split_samples_rejects_single_oil_group(rng):
    with pytest.raises(InputError, match="at least 2"):
        split_samples(build_samples(19, oil_group_count=1), rng, 0.2)
