import pytest
from pyproj import network

from slickscope.core.errors import InputError
from slickscope.core.execution.parallel import map_parallel
from slickscope.core.geo.crs import open_wgs84_transformer

# This CRS is based on WGS 84, so it needs no datum grid under any network setting.
UTM_CRS = "EPSG:32631"


@pytest.fixture
def enabled_network():
    """Configure pyproj as PROJ_NETWORK=ON does."""
    was_enabled = network.is_network_enabled()
    network.set_network_enabled(True)
    yield
    network.set_network_enabled(was_enabled)


def is_transformer_online(_):
    with open_wgs84_transformer(UTM_CRS) as transformer:
        return transformer.is_network_enabled


@pytest.mark.usefixtures("enabled_network")
@pytest.mark.parametrize("workers", [1, 4])
def test_transformer_is_offline_and_network_setting_is_restored(workers):
    assert not any(map_parallel(is_transformer_online, range(40), workers))
    assert network.is_network_enabled()
    assert all(map_parallel(lambda _: network.is_network_enabled(), range(4), workers))


@pytest.mark.parametrize("crs", ["EPSG:0", "IAU_2015:49900"], ids=["unknown", "mars"])
def test_transformer_rejects_unsupported_crs(crs):
    with pytest.raises(InputError, match="coordinate system"), open_wgs84_transformer(crs):
        pass
