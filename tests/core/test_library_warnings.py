import warnings

from PIL import Image

from slickscope.core.io.geotiff import open_raster
from slickscope.core.library_warnings import ignore_library_warnings
from slickscope.core.visualization.plots import create_figure, render_png


def record_warnings(function):
    with warnings.catch_warnings(record=True, action="always") as records:
        function()
    return records


def assert_warnings_are_ignored(function):
    def call_with_filters():
        ignore_library_warnings()
        function()

    assert record_warnings(function)
    assert not record_warnings(call_with_filters)


def test_missing_georeference_warning_is_ignored(tmp_path):
    path = tmp_path / "plain.tif"
    Image.new("L", (8, 8)).save(path)

    def open_tiff():
        with open_raster(path):
            pass

    assert_warnings_are_ignored(open_tiff)


def test_pillow_warning_is_ignored(monkeypatch):
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 50)
    assert_warnings_are_ignored(lambda: Image.new("L", (9, 9)).crop((0, 0, 8, 8)))


def test_missing_glyph_warning_is_ignored():
    def render_title():
        figure, (axes,) = create_figure(1)
        axes.set_title("軽油")
        render_png(figure)

    assert_warnings_are_ignored(render_title)
