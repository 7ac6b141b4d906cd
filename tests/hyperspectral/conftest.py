import numpy as np
import pytest
from hyperspectral_builders import (
    FAST_TRAINING_SETTINGS,
    MAP_INFO,
    make_aviris_cube,
    make_spill,
    make_spill_tile,
    simulate_flights,
)

from slickscope import hyperspectral
from slickscope.hyperspectral.io import envi
from slickscope.hyperspectral.spectra.wavelengths import AVIRIS_NM


@pytest.fixture
def spill_path(tmp_path):
    """The data file of a georeferenced ENVI cube that contains `make_spill()`."""
    values, _ = make_spill()
    path = tmp_path / "line.img"
    envi.write_cube(path, values, {"map info": MAP_INFO, "wavelength": AVIRIS_NM.tolist()})
    return path


@pytest.fixture(scope="session")
def default_model():
    arrays, target_masks = simulate_flights(range(4))
    return hyperspectral.train(
        arrays, labels=target_masks, sensor="aviris", **FAST_TRAINING_SETTINGS
    )


@pytest.fixture(scope="session")
def paper_model():
    values, target_mask = make_spill_tile()
    return hyperspectral.train(
        make_aviris_cube(np.tile(values, (4, 4, 1))),
        labels=np.tile(target_mask, (4, 4)),
        method="paper",
        epochs=50,
        forest_pixels=3000,
    )
