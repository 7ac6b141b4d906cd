import numpy as np
import pytest
from fluorescence_builders import make_library

from slickscope import fluorescence


@pytest.fixture(scope="session")
def library():
    return make_library(np.random.default_rng(1))


@pytest.fixture(scope="session")
def default_model(library):
    return fluorescence.train(library)


@pytest.fixture(scope="session", params=["default", "paper"])
def model(request, library):
    """A model of each method."""
    return fluorescence.train(library, method=request.param)


@pytest.fixture
def query(rng):
    """Labelled samples of the library's classes that the library does not contain."""
    return make_library(rng, 4, prefix="new")
