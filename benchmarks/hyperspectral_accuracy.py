"""Hyperspectral accuracy on unseen flights, and on the available real spectra."""

import csv
import subprocess
import sys
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.metrics import roc_auc_score

from benchmarks.common import TEST_SEED, WORK_DIRECTORY, get_shared_path, print_table
from slickscope import hyperspectral
from slickscope.core.detection import Detection
from slickscope.core.masks import OIL
from slickscope.core.metrics import compute_metrics
from slickscope.core.model_files import Model
from slickscope.core.simulation import OIL_FREE_SCENE_INTERVAL
from slickscope.hyperspectral.evaluation import FOREST_STAGE, NETWORK_STAGE, StageEvaluation
from slickscope.hyperspectral.io.envi_header import Header
from slickscope.hyperspectral.simulation.scenes import Scenario, simulate_scene
from slickscope.hyperspectral.spectra.wavelengths import AVIRIS_NM

SEMI_SYNTHETIC = "semi-synthetic"
# (training seed, test seed). Training seeds are even, and test seeds are odd.
SEED_PAIRS = [(TEST_SEED - 1 + offset, TEST_SEED + offset) for offset in (0, 2, 4)]
METRIC_TITLES = {
    "accuracy": "Accuracy",
    "precision": "Precision",
    "recall": "Recall",
    "f1": "F1",
    "auc": "AUC",
}
COASTAL_TITLE = "No labels, with coasts, silt and structures"
ABU_BEACH_NM = AVIRIS_NM[np.r_[6:106, 113:152, 158:224]]  # assumed: the file lists none

USGS_LIBRARY = "data/hyperspectral/usgs/s07_AV95_envi"
USGS_EMULSION_ROWS = range(2580, 2606)  # the Deepwater Horizon samples
MIN_THICK_EMULSION_MM = 0.5
IMPLANT_SCENE_SIZE_PX = 96
IMPLANT_BOX = np.s_[30:50, 30:60]
MIN_DETECTED_AREA_PX = 300  # half of the implant

type Row = list[object]


def generate_scenes(seed: int, *options: object) -> Path:
    """Return a cached directory of semi-synthetic scenes: by default ten, in HOSD's format."""
    name_parts = ["flights", str(seed), *(str(option).strip("-") for option in options)]
    directory = WORK_DIRECTORY / "-".join(name_parts)
    marker_path = directory / "done"
    if not marker_path.exists():
        generator = get_shared_path("tools/hyperspectral_scenes.py")
        arguments = [directory, "--seed", str(seed), *map(str, options)]
        subprocess.run([sys.executable, generator, *arguments], check=True)
        marker_path.touch()
    return directory


def format_metric_cells(scores: Mapping[str, Any]) -> list[str]:
    return [f"{scores[name]:.3f}" for name in METRIC_TITLES]


def benchmark_new_flights() -> None:
    """Print the accuracy on unseen flights, and the false-alarm rate on oil-free ones."""
    models = [
        hyperspectral.train(generate_scenes(training_seed), sensor="aviris")
        for training_seed, _ in SEED_PAIRS
    ]
    coastal_directory = WORK_DIRECTORY / "flights-simulated"
    hyperspectral.simulate(
        coastal_directory, count=40, size="256x256", seed=TEST_SEED, overwrite=True
    )
    print_table(
        "New flights, default method",
        [
            "Data",
            "Model",
            *METRIC_TITLES.values(),
            "Worst scene's F1",
            "Poor tiles",
            "Calibration error",
        ],
        [*_evaluate_supervised(models), *_evaluate_unsupervised(coastal_directory)],
    )
    print_table(
        "Scenes without oil",
        ["Data", "Model", "Clear", "False-positive pixels", "In the worst scene", "Observed"],
        _measure_false_alarms(models[0], coastal_directory),
    )


def _evaluate_supervised(models: Sequence[Model]) -> list[Row]:
    rows = []
    for model, (training_seed, test_seed) in zip(models, SEED_PAIRS, strict=True):
        evaluation = hyperspectral.evaluate(
            generate_scenes(test_seed), model=model, sensor="aviris"
        )
        title = f"Trained on seed {training_seed}, scored on {test_seed}"
        if test_seed == TEST_SEED:
            rows.append(_format_stage_row(SEMI_SYNTHETIC, title, evaluation, FOREST_STAGE))
        rows.append(_format_stage_row(SEMI_SYNTHETIC, title, evaluation))

    training_seed, test_seed = SEED_PAIRS[0]
    model = hyperspectral.train(generate_scenes(training_seed))
    evaluation = hyperspectral.evaluate(generate_scenes(test_seed), model=model)
    title = f"The same without wavelengths, {training_seed} and {test_seed}"
    return [*rows, _format_stage_row(SEMI_SYNTHETIC, title, evaluation)]


def _evaluate_unsupervised(coastal_directory: Path) -> list[Row]:
    evaluate = partial(hyperspectral.evaluate, split="none")
    rows = []
    for _, test_seed in SEED_PAIRS:
        evaluation = evaluate(generate_scenes(test_seed), sensor="aviris")
        title = f"No labels, seed {test_seed}"
        if test_seed == TEST_SEED:
            rows.append(_format_stage_row(SEMI_SYNTHETIC, title, evaluation, FOREST_STAGE))
        rows.append(_format_stage_row(SEMI_SYNTHETIC, title, evaluation))

    radiance_directory = generate_scenes(TEST_SEED, "--envi", "--radiance") / "envi"
    radiance_title = f"No labels, radiance, seed {TEST_SEED}"
    rows.append(_format_stage_row(SEMI_SYNTHETIC, radiance_title, evaluate(radiance_directory)))
    rows.append(_format_stage_row("simulated", COASTAL_TITLE, evaluate(coastal_directory)))
    return rows


def _format_stage_row(
    data_kind: str, title: str, evaluation: StageEvaluation, stage: str = NETWORK_STAGE
) -> Row:
    scores = evaluation.scores[stage]
    min_scene_f1 = min(
        compute_metrics(result.metrics.counts)["dice"]
        for result in evaluation.stages[stage]
        if not result.metrics.is_oil_free
    )
    diagnostics = (min_scene_f1, scores["poor_tile_share"], scores["calibration_error"])
    return [
        data_kind,
        f"{title}, forest alone" if stage == FOREST_STAGE else title,
        *format_metric_cells(scores),
        *(f"{value:.3f}" for value in diagnostics),
    ]


def _measure_false_alarms(model: Model, coastal_directory: Path) -> list[Row]:
    oil_free_directory = generate_scenes(TEST_SEED, "--clean", "--envi", "--radiance")
    reflectance_paths = sorted(oil_free_directory.glob("*.mat"))
    radiance_paths = sorted(oil_free_directory.glob("envi/*.hdr"))
    coastal_paths = sorted(coastal_directory.glob("*.hdr"))
    oil_free_coastal_paths = coastal_paths[OIL_FREE_SCENE_INTERVAL - 1 :: OIL_FREE_SCENE_INTERVAL]
    real_directory = get_shared_path("data/hyperspectral")
    detect = hyperspectral.detect
    detect_aviris = partial(detect, sensor="aviris")
    cases = [
        (SEMI_SYNTHETIC, "Trained", partial(detect_aviris, model=model), reflectance_paths),
        (SEMI_SYNTHETIC, "No labels", detect_aviris, reflectance_paths),
        (SEMI_SYNTHETIC, "No labels, radiance", detect, radiance_paths),
        ("simulated", COASTAL_TITLE, detect, oil_free_coastal_paths),
        (
            "real",
            "No labels, Jasper Ridge",
            detect_aviris,
            [real_directory / "jasperRidge2_R198.mat"],
        ),
        (
            "real",
            "No labels, ABU beach 2 (fish cages; wavelengths guessed)",
            partial(detect, wavelengths=ABU_BEACH_NM),
            [real_directory / "abu-beach-2.mat"],
        ),
    ]
    return [
        [data_kind, title, *_format_false_alarm_cells(detect_function, paths)]
        for data_kind, title, detect_function, paths in cases
    ]


def _format_false_alarm_cells(
    detect: Callable[[Path], Detection], paths: Sequence[Path]
) -> list[str]:
    detections = [detect(path) for path in paths]
    clear_count = [detection.verdict for detection in detections].count("clear")
    oil_fractions = [np.mean(detection.mask == OIL) for detection in detections]
    observed_fraction = np.mean([detection.observed_fraction for detection in detections])
    return [
        f"{clear_count} of {len(detections)}",
        f"{np.mean(oil_fractions):.3%}",
        f"{max(oil_fractions):.3%}",
        f"{observed_fraction:.0%}",
    ]


def benchmark_real_spectra() -> None:
    """Print the results on the HOSD pixels, and on implanted USGS emulsion spectra."""
    print_table("The 126 HOSD pixels", ["Data", "Score", "AUC"], _score_hosd_pixels())
    print_table(
        "USGS emulsions, as a 30 x 20 px patch in a simulated sea",
        ["Data", "Thickness", "Pixel fraction", "Classified thick", "Classified thin", "Missed"],
        _classify_usgs_emulsions(),
    )


def _score_hosd_pixels() -> list[Row]:
    with get_shared_path("data/hyperspectral/hosd_pixels.csv").open() as file:
        _, *records = csv.reader(file)
    is_oil = [record[0] == "1" for record in records]
    spectra = np.array([record[2:] for record in records], np.float32)
    z_scores = hyperspectral.oil_evidence(spectra[None], sensor="aviris")[0]
    red = spectra[:, np.abs(AVIRIS_NM - 670).argmin()]
    blue = spectra[:, np.abs(AVIRIS_NM - 470).argmin()]
    scores_by_title = {
        "`oil_evidence`, with the 126 pixels as one scene": z_scores,
        "(R670 - R470) / (R670 + R470)": (red - blue) / (red + blue),
    }
    return [
        ["real", title, f"{roc_auc_score(is_oil, scores):.3f}"]
        for title, scores in scores_by_title.items()
    ]


def _classify_usgs_emulsions() -> list[Row]:
    header = Header.from_file(get_shared_path(f"{USGS_LIBRARY}.hdr"))
    wavelengths_nm = 1000 * header.parse_numbers("wavelength")
    sample_names = header.parse_names("spectra names")
    library = np.fromfile(get_shared_path(f"{USGS_LIBRARY}.sli"), "<f4").reshape(
        -1, len(wavelengths_nm)
    )

    kind_counts: dict[tuple[bool, float], Counter[str]] = defaultdict(Counter)
    for library_row in USGS_EMULSION_ROWS:
        thickness_mm = float(sample_names[library_row].split("DWH10-3")[1].split("mm")[0])
        is_thick = thickness_mm >= MIN_THICK_EMULSION_MM
        rng = np.random.default_rng([TEST_SEED, library_row])
        sea, _ = simulate_scene(rng, wavelengths_nm, IMPLANT_SCENE_SIZE_PX, Scenario(has_oil=False))
        contrast = library[library_row].clip(0) - np.median(sea, axis=(0, 1))
        for pixel_fraction in (1.0, 0.5, 0.1):
            values = sea.copy()
            values[IMPLANT_BOX] += pixel_fraction * contrast
            slicks = hyperspectral.detect(values, wavelengths=wavelengths_nm).slicks
            is_detected = slicks and slicks[0].area_px > MIN_DETECTED_AREA_PX
            kind_counts[is_thick, pixel_fraction][slicks[0].kind if is_detected else "missed"] += 1
    return [
        [
            "implanted",
            "0.5 to 8 mm" if is_thick else "0.025 to 0.1 mm",
            f"{pixel_fraction:.0%}",
            counts["thick_emulsion"],
            counts["thin_oil"],
            counts["missed"],
        ]
        for (is_thick, pixel_fraction), counts in sorted(kind_counts.items(), reverse=True)
    ]
