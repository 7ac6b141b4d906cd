"""Training samples that require no labels: simulated scenes, and slicks implanted in real scans.

The probabilities are empirical.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from numpy.random import Generator

from slickscope.core.masks import compose_mask
from slickscope.radar.preprocessing.enhancement import preprocess_frames
from slickscope.radar.simulation.implant import implant_slicks
from slickscope.radar.simulation.marine import Scenario, Scene, render_ppi, simulate_scene
from slickscope.radar.simulation.sar import simulate_sar_tile
from slickscope.radar.structures.frames import Frame, Scan
from slickscope.segmentation.datasets.samples import Sample

OIL_FREE_PROBABILITY = 0.1
MAX_SLICK_COUNT = 9
SCAN_COUNTS = (2, 3, 4, 6, 8, 16)
SCAN_COUNT_PROBABILITIES = (0.08, 0.12, 0.25, 0.42, 0.08, 0.05)
# A logarithmic receiver records damping as an offset, which the simulator produces, and a linear
# one as a gain, which implanting produces. Training on both makes the network independent of it.
IMPLANT_PROBABILITY = 0.65
# Implanting reuses one simulated recording for a second average and for several single scans.
SECOND_AVERAGE_SCAN_COUNT = 5
SINGLE_SCAN_COUNT = 3
PPI_PROBABILITY = 0.7  # of rendering a single scan as an 8-bit image
PPI_SIDES_PX = (512, 800, 1024, 1024)
NO_SCALE_PROBABILITY = 0.2  # of removing the range from such an image


def generate_marine_samples(rng: Generator, group: str) -> Iterator[Sample]:
    """Simulate one recording, and yield samples of its average and of single scans."""
    scan_count = int(rng.choice(SCAN_COUNTS, p=SCAN_COUNT_PROBABILITIES))
    uses_implants = rng.random() < IMPLANT_PROBABILITY
    slick_count = 0 if uses_implants else _draw_slick_count(rng)
    scenario = Scenario.draw_random(rng, scan_count, slick_count)
    base_scene = simulate_scene(rng, scenario)

    def create_scene(scans: list[Scan]) -> Scene:
        if not uses_implants:
            return replace(base_scene, scans=scans)
        scene = implant_slicks(rng, scans, _draw_slick_count(rng))
        return replace(scene, oil_mask=scene.oil_mask & ~base_scene.land_mask)

    window_lengths = [scan_count]
    if uses_implants:
        window_lengths.append(min(scan_count, SECOND_AVERAGE_SCAN_COUNT))
    for window_length in window_lengths:
        scene = create_scene(base_scene.scans[-window_length:])
        yield _build_sample(scene, scene.scans, group)

    # The simulator's oil and land masks are centered on the last scan only.
    single_scan_count = SINGLE_SCAN_COUNT if uses_implants and not scenario.has_land else 1
    for scan in base_scene.scans[-single_scan_count:]:
        scene = create_scene([scan])
        yield _build_sample(scene, [_draw_frame_format(rng, scene.scans[0])], group)


def generate_implanted_samples(
    rng: Generator, frames: Sequence[Frame], group: str
) -> Iterator[Sample]:
    """Implant slicks in consecutive oil-free frames, and yield their average and a single frame."""
    single_frame = frames[int(rng.integers(len(frames)))]
    for window in (frames, [single_frame]):
        scene = implant_slicks(rng, window, _draw_slick_count(rng))
        yield _build_sample(scene, scene.scans, group)


def simulate_sar_sample(rng: Generator, group: str) -> Sample:
    """Simulate one SAR tile with its mask."""
    tile, oil_mask = simulate_sar_tile(rng, _draw_slick_count(rng))
    return Sample(tile, compose_mask(oil_mask), group)


def _draw_slick_count(rng: Generator) -> int:
    if rng.random() < OIL_FREE_PROBABILITY:
        return 0
    return int(rng.integers(1, MAX_SLICK_COUNT + 1))


def _draw_frame_format(rng: Generator, scan: Scan) -> Frame:
    """Return `scan` unchanged, as a PPI, or as a PPI without a scale."""
    if rng.random() >= PPI_PROBABILITY:
        return scan
    ppi = render_ppi(scan, int(rng.choice(PPI_SIDES_PX)))
    return replace(ppi, range_m=None) if rng.random() < NO_SCALE_PROBABILITY else ppi


def _build_sample(scene: Scene, frames: Sequence[Frame], group: str) -> Sample:
    scan = preprocess_frames(frames)
    oil_mask = scene.render_polar_oil_mask(scan.enhanced_image.shape, scan.fix.heading_deg or 0.0)
    target_mask = compose_mask(oil_mask & scan.visible_mask, scan.visible_mask)
    return Sample(scan.enhanced_image, target_mask, group, is_polar=True)
