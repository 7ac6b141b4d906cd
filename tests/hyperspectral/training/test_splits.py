import numpy as np

from slickscope.hyperspectral.presets import PAPER_SPLIT_FRACTIONS
from slickscope.hyperspectral.training.splits import TEST, TRAINING, VALIDATION, DatasetSplit

HOSD_SHAPES = [
    (1243, 684), (1786, 699), (1386, 690), (1466, 676), (2085, 682), (2088, 691),
    (1965, 492), (1532, 567), (1569, 517), (1084, 680), (1185, 682), (842, 640),
    (836, 572), (1342, 527), (1260, 523), (1033, 437), (600, 400), (1175, 563),
]  # fmt: skip
PAPER_SPLIT = DatasetSplit(seed=0, fractions=PAPER_SPLIT_FRACTIONS)


def test_tile_split_reproduces_paper_tile_counts():
    tile_splits = [
        PAPER_SPLIT.compute_split_map(scene_index, shape)[::64, ::64].ravel()
        for scene_index, shape in enumerate(HOSD_SHAPES)
    ]
    assert np.bincount(np.concatenate(tile_splits)).tolist() == [2290, 759, 780]


def test_scene_split_assigns_each_scene_to_one_split():
    split = PAPER_SPLIT.assign_scenes(18)
    assert np.bincount(split.scene_splits).tolist() == [10, 3, 5]
    for scene_index, expected_split in enumerate(split.scene_splits):
        assert (split.compute_split_map(scene_index, (300, 300)) == expected_split).all()


def test_three_scenes_fill_all_splits():
    assert sorted(PAPER_SPLIT.assign_scenes(3).scene_splits) == [TRAINING, VALIDATION, TEST]
