"""Latency of the web app in a real browser: the studio's preview, and each tab's run button."""

import re
import shutil
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from benchmarks import workloads
from benchmarks.common import WORK_DIRECTORY, MissingDataError, print_table
from benchmarks.photo_accuracy import get_dataset_path
from benchmarks.scale import list_files
from slickscope import photo

if TYPE_CHECKING:
    from playwright.sync_api import Page

TIMEOUT_MS = 120_000
CHROMIUM_OPTIONS = ["--disable-background-networking", "--disable-component-update"]
PREVIEW_SIZES = ((640, 480), (1920, 1080))
MOVES_PER_SLIDER = 10
# The first value and the increment of each slider.
SLIDER_SWEEPS = {
    "Blur radius": (1, 1.5),
    "Contrast factor": (0.6, 0.2),
    "Rotation angle": (10, 30),
    "Target image x-axis": (10, 25),
}
# Sets a slider, and returns the milliseconds until the new preview is painted.
MEASURE_SLIDER_SCRIPT = """async (slider, value) => {
    const getImage = () => document.querySelector("#preview img");
    const previousUrl = getImage().src;
    const startTime = performance.now();
    slider.value = value;
    slider.dispatchEvent(new Event("input", { bubbles: true }));
    while (getImage().src === previousUrl) await new Promise(requestAnimationFrame);
    await getImage().decode();
    await new Promise(requestAnimationFrame);
    return performance.now() - startTime;
}"""
HAS_ASPECT_RATIO_SCRIPT = """(aspectRatio) => {
    const image = document.querySelector("#preview img");
    return image && Math.abs(image.naturalWidth / image.naturalHeight - aspectRatio) < 0.01;
}"""


@dataclass(frozen=True)
class TabCase:
    """One input of a tab. `get_inputs` maps a scale factor to the path for each upload field."""

    description: str
    tab_name: str
    button_name: str
    get_inputs: Callable[[int], Mapping[str, Path]]


TAB_CASES = (
    TabCase(
        "A radar image of 1 Mpx",
        "Radar",
        "Detect oil",
        lambda scale: {"scans": workloads.make_ppi_workload(scale).inputs},
    ),
    TabCase(
        "16 radar scans",
        "Radar",
        "Detect oil",
        lambda scale: {"scans": workloads.make_recording_workload(scale).inputs},
    ),
    TabCase(
        "A flight line of 0.18 GB",
        "Hyperspectral",
        "Map oil",
        lambda scale: {"cube": workloads.make_cube_workload(scale).inputs},
    ),
    TabCase(
        "150 spectra, with training on 540",
        "Fluorescence",
        "Identify",
        lambda scale: {
            "spectra": workloads.make_identify_workload(scale).inputs,
            "library": workloads.get_library_table(1),
        },
    ),
)


def benchmark_preview() -> None:
    """Print the preview's latency, beside that of a script that rebuilds the dataset each time."""
    spills = get_dataset_path("nafta_50")
    backgrounds = get_dataset_path("seas")
    rows = []
    with _open_browser_page() as (page, url):
        page.goto(url)
        page.get_by_role("tab", name="Synthesis studio").click()
        page.get_by_role("button", name="Dataset settings").click()
        for field_name, directory in (("backgrounds", backgrounds), ("spills", spills)):
            page.get_by_label(f"Directory for {field_name}").set_input_files(directory)
            _wait_for_upload(page, field_name)
        for width, height in PREVIEW_SIZES:
            latencies_ms = _measure_slider_latencies_ms(page, width, height)
            median_ms, percentile_95_ms = np.percentile(latencies_ms, (50, 95))
            rebuild_ms = _measure_rebuild_ms(spills, backgrounds, width, height)
            cells = [f"{value:,.0f}" for value in (median_ms, percentile_95_ms, rebuild_ms)]
            rows.append([f"{width}x{height}", *cells])
    print_table(
        "The studio's preview latency, from slider input to painted image (real photos)",
        ["Image size", "Median, ms", "95th percentile, ms", "A new `SyntheticSet`, ms"],
        rows,
    )


def benchmark_tabs() -> None:
    """Print each tab's upload time, and the time from its run button to its download links."""
    rows = []
    with _open_browser_page() as (page, url):
        for case in TAB_CASES:
            _measure_tab_s(page, url, case, scale=1)  # warm-up: the server imports its libraries
            upload_s, run_s = _measure_tab_s(page, url, case, scale=1)
            large_upload_s, large_run_s = _measure_tab_s(page, url, case, scale=10)
            upload_cell = f"{upload_s:.1f}, {large_upload_s:.1f}"
            run_cell = f"{run_s:.1f}, {large_run_s:.1f}"
            rows.append(["simulated", case.description, upload_cell, run_cell])
    print_table(
        "The app: a typical input, and ten times its size",
        ["Data", "Typical input", "Upload, s", "From the button to the result, s"],
        rows,
    )


@contextmanager
def _open_browser_page() -> Iterator[tuple[Page, str]]:
    """Start the app and Chromium, and yield a blank page and the app's URL."""
    from playwright.sync_api import sync_playwright

    executable = shutil.which("chromium")
    if not executable:
        raise MissingDataError("Chromium is not on the PATH")
    command = [sys.executable, "-m", "slickscope", "app", "--port", "0", "--root", WORK_DIRECTORY]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            url = re.search(r"http://\S+", server.stdout.readline())[0]
            with sync_playwright() as driver:
                browser = driver.chromium.launch(executable_path=executable, args=CHROMIUM_OPTIONS)
                page = browser.new_page(viewport={"width": 1400, "height": 900})
                page.set_default_timeout(TIMEOUT_MS)
                yield page, url
        finally:
            server.terminate()


def _wait_for_upload(page: Page, field_name: str) -> None:
    page.locator(f"#upload-{field_name} .s-file-names").wait_for()


def _measure_slider_latencies_ms(page: Page, width: int, height: int) -> list[float]:
    page.get_by_label("Size").first.fill(f"{width}x{height}")
    page.wait_for_function(HAS_ASPECT_RATIO_SCRIPT, arg=width / height)
    latencies_ms = []
    for label, (first_value, increment) in SLIDER_SWEEPS.items():
        slider = page.get_by_label(f"range slider for {label}")
        for move_index in range(MOVES_PER_SLIDER):
            value = first_value + increment * move_index
            latencies_ms.append(slider.evaluate(MEASURE_SLIDER_SCRIPT, value))
    return latencies_ms


def _measure_rebuild_ms(spills: Path, backgrounds: Path, width: int, height: int) -> float:
    """Return the time to build a new dataset and draw its first image with its label."""
    start_time = time.perf_counter()
    dataset = photo.SyntheticSet(spills, backgrounds, size=(width, height), warn=lambda _: None)
    photo.overlay(*dataset[0])
    return 1000 * (time.perf_counter() - start_time)


def _measure_tab_s(page: Page, url: str, case: TabCase, scale: int) -> tuple[float, float]:
    """Return the upload time and the run time of `case`, on a newly loaded page."""
    files_by_field = {
        name: sorted(list_files(path)) for name, path in case.get_inputs(scale).items()
    }
    page.goto(url)
    page.get_by_role("tab", name=case.tab_name).click()

    start_time = time.perf_counter()
    for field_name, paths in files_by_field.items():
        page.locator(f"#upload-{field_name} input").first.set_input_files(paths)
        _wait_for_upload(page, field_name)
    upload_end_time = time.perf_counter()

    page.get_by_role("button", name=case.button_name, exact=True).click()
    page.locator("a[download]:visible").first.wait_for()
    return upload_end_time - start_time, time.perf_counter() - upload_end_time
