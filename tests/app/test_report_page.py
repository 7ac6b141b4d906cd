"""The report's HTML page in Chromium.

This test is with the app's because it needs their `browser` fixture: a process can run only one
Playwright instance.
"""

import io
import shutil

import numpy as np
from PIL import Image
from result_builders import EAST_M, make_square_mask, write_detection

from slickscope.report import report

PHONE_VIEWPORT = {"width": 390, "height": 800}
MIN_TINT = 25  # difference between the red and blue channels of a colored pixel
MAX_GRAY_CHANNEL_RANGE = 16


def decode_screenshot(png):
    return Image.open(io.BytesIO(png)).convert("RGB")


def assert_map_colors(map_image):
    """Check one pixel each of the unobserved area, the observed sea and the slick."""
    row = round(0.55 * map_image.height)
    unobserved_rgb = map_image.getpixel((round(0.1 * map_image.width), row))
    sea_red, _, sea_blue = map_image.getpixel((round(0.33 * map_image.width), row))
    oil_red, _, oil_blue = map_image.getpixel((round(0.56 * map_image.width), row))
    assert np.ptp(unobserved_rgb) < MAX_GRAY_CHANNEL_RANGE
    assert sea_blue - sea_red > MIN_TINT
    assert oil_red - oil_blue > MIN_TINT


def test_page_is_self_contained_and_needs_no_javascript(browser, tmp_path):
    long_name = "long" * 40
    oil_mask = make_square_mask(200, side_m=300)
    write_detection(tmp_path / "results" / long_name, oil_mask, observed_mask=EAST_M > -200)
    page_path, *export_paths = report(tmp_path / "results", tmp_path / "output/report.html").files
    page_url = shutil.copy(page_path, tmp_path / "standalone.html").as_uri()
    requested_urls = []

    with browser.new_page(java_script_enabled=False, viewport=PHONE_VIEWPORT) as page:
        page.on("request", lambda request: requested_urls.append(request.url))
        page.goto(page_url)

        assert decode_screenshot(page.screenshot(full_page=True)).width == PHONE_VIEWPORT["width"]
        assert_map_colors(decode_screenshot(page.locator(".map > svg").screenshot()))
        for link, export_path in zip(page.locator("a").all(), export_paths, strict=True):
            with page.expect_download() as download:
                link.click()
            assert download.value.suggested_filename == export_path.name
            assert download.value.path().read_bytes() == export_path.read_bytes()

    assert [url for url in requested_urls if not url.startswith("data:")] == [page_url]
