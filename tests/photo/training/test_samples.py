from dataclasses import replace
from itertools import islice

import numpy as np
from photo_builders import make_sea_image, make_spill_image

from slickscope.photo.settings import NetworkSettings
from slickscope.photo.training.data import prepare_training_data
from slickscope.photo.training.samples import SAMPLING_WEIGHTS, SampleGenerator


def test_sample_contains_only_oil_of_its_fold(rng):
    # The index of each spill is also the index of its brightest channel.
    spills = [make_spill_image(0, (255, 0, 0)), make_spill_image(1, (0, 255, 0))]
    data = prepare_training_data(
        spills, [make_sea_image(1), make_sea_image(2)], NetworkSettings(), print
    )
    weights = replace(SAMPLING_WEIGHTS["default"], pasted_spills=6)
    samples = islice(SampleGenerator(data, weights, (80, 60)).generate_samples(rng), 60)

    spill_fold_pairs = {
        (sample.image[sample.class_map > 0].mean(axis=0).argmax(), sample.fold)
        for sample in samples
        if np.count_nonzero(sample.class_map) > 50
    }

    expected = {(index, data.folds[record]) for index, record in enumerate(data.photos)}
    assert spill_fold_pairs == expected
