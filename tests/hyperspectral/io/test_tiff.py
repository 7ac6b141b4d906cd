import numpy as np
import pytest
import rasterio
from hyperspectral_builders import CRS, SMALL_CUBE, SMALL_CUBE_NM, TRANSFORM

from slickscope import hyperspectral

BLOCK_LAYOUTS = {
    "striped": {"blockysize": 3},
    "tiled": {"tiled": True, "blockxsize": 16, "blockysize": 16},
}


@pytest.mark.parametrize(
    ("layout", "wavelength_storage"), [("striped", "description"), ("tiled", "tag")]
)
def test_read_geotiff_with_metadata(tmp_path, layout, wavelength_storage):
    path = tmp_path / "a.tif"
    profile = {"crs": CRS, "transform": rasterio.Affine(*TRANSFORM), **BLOCK_LAYOUTS[layout]}
    with rasterio.open(path, "w", "GTiff", 9, 37, 6, dtype="int16", **profile) as dataset:
        dataset.write(SMALL_CUBE.transpose(2, 0, 1))
        dataset.scales = [0.5] * 6
        for band, wavelength in enumerate(SMALL_CUBE_NM, start=1):
            if wavelength_storage == "tag":
                dataset.update_tags(band, wavelength=wavelength, wavelength_units="Nanometers")
            else:
                dataset.set_band_description(band, f"Band {band} ({wavelength} nm)")

    cube = hyperspectral.read(path)

    np.testing.assert_array_equal(cube.read(slice(30, 37)), SMALL_CUBE[30:] / 2)
    assert cube.wavelengths_nm.tolist() == SMALL_CUBE_NM
    assert cube.georeference.transform[:6] == TRANSFORM
