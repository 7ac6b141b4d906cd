import pytest
from photo_builders import (
    make_color_detector,
    make_color_model,
    make_sea_image,
    make_spill_image,
)

from slickscope import photo


@pytest.fixture(scope="session")
def detector():
    """A detector of magenta pixels."""
    return make_color_detector()


@pytest.fixture(scope="session")
def model_path(tmp_path_factory):
    """A model file that detects red pixels."""
    path = tmp_path_factory.mktemp("model") / "model.zip"
    make_color_model().save(path)
    return path


@pytest.fixture(scope="session")
def spills():
    return [make_spill_image(seed) for seed in range(6)]


@pytest.fixture(scope="session")
def backgrounds():
    """Photos of water with sky in the top 35% of the rows."""
    return [make_sea_image(seed, horizon=0.35) for seed in range(6)]


@pytest.fixture
def make_synthetic_set(spills, backgrounds):
    """A factory of small synthetic datasets with only a training split."""

    def make_dataset(dataset=spills, backgrounds=backgrounds, **settings):
        defaults = {"count": 20, "size": "320x240", "split": "1,0,0"}
        return photo.SyntheticSet(dataset, backgrounds, **defaults | settings)

    return make_dataset


@pytest.fixture
def unaugmented_paper_settings():
    """The paper's method without its photometric transforms, which would change the colors."""
    return {
        "method": "paper",
        "noise": 0,
        "blur": 0,
        "contrast": 1,
        "sharpness": 1,
        "white_balance": 0,
        "equalize": "no",
    }


@pytest.fixture(scope="session")
def simulated(tmp_path_factory):
    """A directory with the simulated datasets `train` and `test`."""
    directory = tmp_path_factory.mktemp("simulated")
    photo.simulate(directory / "train", count=12, seas=5, size="256x192")
    photo.simulate(directory / "test", count=8, seas=0, size="256x192", seed=1)
    return directory
