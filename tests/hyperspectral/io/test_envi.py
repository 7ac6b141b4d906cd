import numpy as np
import pytest
import rasterio
from hyperspectral_builders import MAP_INFO, SMALL_CUBE, SMALL_CUBE_NM

from slickscope import hyperspectral
from slickscope.core.errors import InputError
from slickscope.hyperspectral.io import envi
from slickscope.hyperspectral.io.readers import get_cube_stem

AXES_BY_INTERLEAVE = {"bsq": (2, 0, 1), "bil": (0, 2, 1), "bip": (0, 1, 2)}
REAL_ENVI_DIRECTORY = "data/hyperspectral/envi"


def write_envi_pair(
    directory,
    *extra_lines,
    values=SMALL_CUBE,
    interleave="bil",
    data_name="a.img",
    header_name="a.hdr",
):
    """Write a cube without using `envi.write_cube`, and return the header's path."""
    (directory / data_name).write_bytes(values.transpose(AXES_BY_INTERLEAVE[interleave]).tobytes())
    lines = [
        "ENVI",
        "samples = 9",
        "lines = 37",
        "bands = 6",
        f"data type = {envi.CODE_BY_DTYPE[values.dtype.str[1:]]}",
        f"interleave = {interleave}",
        f"byte order = {1 if values.dtype.byteorder == '>' else 0}",
        *extra_lines,
    ]
    header_path = directory / header_name
    header_path.write_text("\n".join(lines) + "\n")
    return header_path


def write_tiff(path):
    with rasterio.open(path, "w", "GTiff", 9, 37, 6, dtype="int16") as dataset:
        dataset.write(SMALL_CUBE.transpose(2, 0, 1))


def format_list(items):
    return "{" + ", ".join(map(str, items)) + "}"


@pytest.mark.parametrize("interleave", AXES_BY_INTERLEAVE)
@pytest.mark.parametrize("dtype", ["<i2", ">i2", ">u2", "<f4", ">f8", "<i4"])
def test_read_supports_interleave_and_dtype(tmp_path, interleave, dtype):
    header_path = write_envi_pair(tmp_path, values=SMALL_CUBE.astype(dtype), interleave=interleave)
    cube = hyperspectral.read(header_path)
    np.testing.assert_array_equal(cube.read(), SMALL_CUBE)
    np.testing.assert_array_equal(cube.read(slice(5, 11)), SMALL_CUBE[5:11])


@pytest.mark.parametrize(
    ("data_name", "header_name"),
    [("a.img", "a.hdr"), ("a", "a.hdr"), ("a.dat", "a.dat.hdr"), ("a.BIL", "a.HDR")],
)
def test_read_accepts_header_or_data_path(tmp_path, data_name, header_name):
    write_envi_pair(tmp_path, data_name=data_name, header_name=header_name)
    paths = [tmp_path / data_name, tmp_path / header_name]
    for path in paths:
        cube = hyperspectral.read(path)
        np.testing.assert_array_equal(cube.read(), SMALL_CUBE)
        assert {file.name for file in cube.describe_files()} == {data_name, header_name}
        assert get_cube_stem(path) == "a"
    assert len(hyperspectral.find_cubes([*paths, tmp_path])) == 1


def test_read_applies_calibration_nodata_and_bad_band_list(tmp_path):
    values = SMALL_CUBE.copy()
    values[0, 0] = -9999
    header_path = write_envi_pair(
        tmp_path,
        "; a comment = 3",
        "Data Gain Values = {1, 2,\n 3, 4, 5, 6}",
        "data offset values={0,0,0,0,0,10}",
        "sensor type =",
        "reflectance scale factor = 1e4",
        "data ignore value = -9999.0",
        "bbl = {1.0, 1, 0.0, 1, 1, 1}",
        "wavelength units = Unknown",
        f"wavelength = {format_list(np.divide(SMALL_CUBE_NM, 1000))}",
        values=values,
    )
    expected = (SMALL_CUBE * np.arange(1, 7) + [0, 0, 0, 0, 0, 10]) / 1e4
    expected[0, 0] = np.nan

    cube = hyperspectral.read(header_path)

    np.testing.assert_allclose(cube.read(), expected, rtol=1e-6)
    np.testing.assert_allclose(cube.wavelengths_nm, SMALL_CUBE_NM)
    assert cube.usable_bands.tolist() == [True, True, False, True, True, True]
    assert cube.quantity_hint == "reflectance"
    projections = cube.project_bands(cube.get_blocks()[0], np.eye(6, dtype="f4"))
    np.testing.assert_allclose(projections.transpose(1, 2, 0), expected, rtol=1e-5)


@pytest.mark.parametrize("options", ["units=Meters, rotation=30", "rotation = 30, units=Meters"])
def test_map_info_rotates_counterclockwise_about_tie_point(tmp_path, options):
    map_info = f"map info = {{UTM, 3, 5, 500000, 6260000, 2, 2, 31, North, WGS-84, {options}}}"
    georeference = hyperspectral.read(write_envi_pair(tmp_path, map_info)).georeference
    a, b, c, d, e, f = georeference.transform[:6]
    assert (a, b, d, e) == pytest.approx((3**0.5, 1, 1, -(3**0.5)))
    assert (2 * a + 4 * b + c, 2 * d + 4 * e + f) == pytest.approx((500_000, 6_260_000))
    assert rasterio.CRS.from_wkt(georeference.crs).to_epsg() == 32631


def test_read_parses_wavelengths_from_band_names(tmp_path):
    band_names = [f"{wavelength} Nanometers" for wavelength in SMALL_CUBE_NM]
    header_path = write_envi_pair(tmp_path, f"band names = {format_list(band_names)}")
    assert hyperspectral.read(header_path).wavelengths_nm.tolist() == SMALL_CUBE_NM


def test_read_does_not_parse_band_numbers_as_wavelengths(tmp_path):
    header_path = write_envi_pair(tmp_path, "band names = {1, 2, 3, 4, 5, 6}")
    assert hyperspectral.read(header_path).wavelengths_nm is None


def test_read_requires_interleave_in_header_or_suffix(tmp_path):
    header_path = write_envi_pair(tmp_path)
    header_path.write_text(header_path.read_text().replace("interleave = bil", ""))
    with pytest.raises(InputError, match="no 'interleave'"):
        hyperspectral.read(header_path)
    (tmp_path / "a.img").rename(tmp_path / "a.BIL")
    np.testing.assert_array_equal(hyperspectral.read(header_path).read(), SMALL_CUBE)


def test_find_cubes_lists_both_data_files_of_one_header(tmp_path):
    write_envi_pair(tmp_path, data_name="a.dat")
    paths = [write_envi_pair(tmp_path), tmp_path / "a.dat"]
    assert hyperspectral.find_cubes(paths) == paths


@pytest.mark.parametrize("header_name", ["a.hdr", "a.tif.hdr"])
def test_read_applies_sidecar_header_to_tiff(tmp_path, header_name):
    write_tiff(tmp_path / "a.tif")
    header_path = write_envi_pair(
        tmp_path,
        "file type = TIFF",
        "reflectance scale factor = 2",
        f"wavelength = {format_list(SMALL_CUBE_NM)}",
        data_name="unused",
        header_name=header_name,
    )
    for path in (header_path, tmp_path / "a.tif", tmp_path):
        cube = hyperspectral.read(path)
        np.testing.assert_array_equal(cube.read(), SMALL_CUBE / 2)
        assert cube.wavelengths_nm.tolist() == SMALL_CUBE_NM


def test_tiff_ignores_header_of_raw_copy(tmp_path):
    write_envi_pair(tmp_path, "reflectance scale factor = 2")
    write_tiff(tmp_path / "a.tif")
    np.testing.assert_array_equal(hyperspectral.read(tmp_path / "a.tif").read(), SMALL_CUBE)
    assert len(hyperspectral.find_cubes(tmp_path)) == 2


@pytest.mark.parametrize(
    ("header_line", "message_pattern"),
    [
        ("header offset = 4", r"a\.img .*3996 .*4000"),
        ("data type = 1", "3996 .*1998"),
        ("lines = many", "lines = many"),
        ("data type = 6", "data type = 6"),
        ("wavelength = {400, 500}", "6 bands .*2 wavelengths"),
        ("bbl = {1, x}", "bbl"),
        ("map info = {UTM, 1, 1}", "map info"),
        ("map info = {Geographic Lat/Lon, 1, 1, 5e5, 6e6, 5, 5, WGS-84}", "georeference"),
        ("data gain values = {0, 0, 0, 0, 0, 0}", "gains"),
        ("bands = 1", "band count of 1"),
    ],
)
def test_read_rejects_invalid_header(tmp_path, header_line, message_pattern):
    with pytest.raises(InputError, match=message_pattern) as error_info:
        hyperspectral.read(write_envi_pair(tmp_path, header_line))
    assert error_info.value.parameter is None


def test_write_cube_output_matches_gdal(tmp_path):
    envi.write_cube(tmp_path / "a.img", SMALL_CUBE, {"map info": [*MAP_INFO, "rotation=-27"]})
    georeference = hyperspectral.read(tmp_path / "a.hdr").georeference
    with rasterio.open(tmp_path / "a.img") as dataset:
        np.testing.assert_array_equal(dataset.read().transpose(1, 2, 0), SMALL_CUBE)
        assert georeference.transform[:6] == pytest.approx(dataset.transform[:6])


@pytest.mark.parametrize(
    ("file_name", "expected_hint", "first_wavelength_nm"),
    [
        ("AV320250308t200738_rdn.img", "radiance", 389.75),
        ("ang20140912t192359_corr_v1c_img_2580-2590_540-550.img", "reflectance", 346.3),
        ("corn-kernel-hyperspectral.raw", None, 366.55),
        ("f080702t01p00r08rdn_c_sc01_ort_img_123_456.img", "radiance", 365.93),
        ("prm20231110t071521_rdn_two_px", "radiance", 350.55),
    ],
)
def test_read_matches_gdal_on_real_files(
    shared_directory, file_name, expected_hint, first_wavelength_nm
):
    path = shared_directory / REAL_ENVI_DIRECTORY / file_name
    cube = hyperspectral.read(path)
    assert cube.quantity_hint == expected_hint
    assert cube.wavelengths_nm[0] == pytest.approx(first_wavelength_nm, abs=0.01)
    if cube.shape[:2] == (1, 1):  # GDAL cannot open a file this small
        return
    with rasterio.open(path) as dataset:
        np.testing.assert_array_equal(cube.read(), dataset.read().transpose(1, 2, 0))
        if cube.georeference:
            assert cube.georeference.transform[:6] == pytest.approx(dataset.transform[:6])


@pytest.mark.parametrize(
    ("file_name", "message_pattern"),
    [("arcgis.hdr", "not an ENVI header"), ("darkReference.hdr", "data file")],
)
def test_read_rejects_real_unusable_headers(shared_directory, file_name, message_pattern):
    with pytest.raises(InputError, match=message_pattern):
        hyperspectral.read(shared_directory / REAL_ENVI_DIRECTORY / file_name)
