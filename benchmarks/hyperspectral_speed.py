"""Hyperspectral time and memory, as ratios to scikit-learn or to reading the file."""

import shutil
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import scipy.io
from sklearn.decomposition import PCA
from sklearn.ensemble import RandomForestClassifier
from sklearn.metrics import f1_score
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler

from benchmarks.common import TEST_SEED, WORK_DIRECTORY, measure_process, print_table
from benchmarks.hyperspectral_accuracy import SEED_PAIRS, SEMI_SYNTHETIC, Row, generate_scenes
from slickscope import hyperspectral
from slickscope.core.execution.progress import ignore_progress
from slickscope.core.model_files import Model
from slickscope.hyperspectral.evaluation import FOREST_STAGE, NETWORK_STAGE
from slickscope.hyperspectral.io.datasets import find_labelled_cubes
from slickscope.hyperspectral.preprocessing.bands import PAPER_NOISY_BANDS
from slickscope.hyperspectral.preprocessing.pca import COMPONENT_COUNT
from slickscope.hyperspectral.presets import DEFAULT_METHOD, PRESETS
from slickscope.hyperspectral.settings import FitSettings
from slickscope.hyperspectral.spectra.wavelengths import AVIRIS_NM
from slickscope.hyperspectral.training.network import require_training_dependencies
from slickscope.hyperspectral.training.out_of_fold import fit_forest_out_of_fold
from slickscope.hyperspectral.training.scenes import prepare_scenes
from slickscope.hyperspectral.training.splits import DatasetSplit

BAND_COUNT = len(AVIRIS_NM)
PAPER_BANDS = np.setdiff1d(np.arange(BAND_COUNT), PAPER_NOISY_BANDS)
PEER_PIXEL_STEP = 5  # scikit-learn trains on every fifth pixel, which understates its time
DETECTION_REPEAT_COUNT = 5
TRAINING_SEED, _ = SEED_PAIRS[0]

HOSD_SHAPES = [
    (1243, 684), (1786, 699), (1386, 690), (1466, 676), (2085, 682), (2088, 691),
    (1965, 492), (1532, 567), (1569, 517), (1084, 680), (1185, 682), (842, 640),
    (836, 572), (1342, 527), (1260, 523), (1033, 437), (600, 400), (1175, 563),
]  # fmt: skip
LARGE_SCENE_ROWS, LARGE_SCENE_COLUMNS = HOSD_SHAPES[0]
# The flight line with the most oil repeats a scene this many times, down and across.
OILY_LINE_ROW_REPEATS = 38
OILY_LINE_COLUMN_REPEATS = 2

CLI_COMMAND = [sys.executable, "-m", "slickscope", "hyperspectral"]
READ_FILE_SCRIPT = """
import sys
buffer = bytearray(2**24)
with open(sys.argv[1], "rb", buffering=0) as file:
    while file.readinto(buffer):
        pass
"""


def _time_call[Result](
    function: Callable[[], Result], repeat_count: int = 1
) -> tuple[Result, float]:
    """Return the last result, and the median duration in seconds."""
    durations_s = []
    for _ in range(repeat_count):
        start_time = time.perf_counter()
        result = function()
        durations_s.append(time.perf_counter() - start_time)
    return result, float(np.median(durations_s))


def _generate_large_scene() -> Path:
    size = (LARGE_SCENE_ROWS, LARGE_SCENE_COLUMNS)
    return generate_scenes(TEST_SEED, "--count", 1, "--size", *size, "--envi")


def _load_pixels(directory: Path, step: int = 1) -> tuple[np.ndarray, np.ndarray]:
    """Return the spectra and the oil labels of every `step`-th pixel."""
    scenes = [scipy.io.loadmat(path) for path in sorted(directory.glob("*.mat"))]
    spectra = [scene["img"].reshape(-1, BAND_COUNT)[::step, PAPER_BANDS] for scene in scenes]
    labels = [scene["map"].ravel()[::step] > 0 for scene in scenes]
    return np.concatenate(spectra, dtype=np.float32), np.concatenate(labels)


def compare_with_scikit_learn() -> None:
    """Print in-process training and detection times, beside those of scikit-learn."""
    require_training_dependencies()  # excludes the import of PyTorch from the timings
    peer = make_pipeline(
        StandardScaler(),
        PCA(COMPONENT_COUNT),
        RandomForestClassifier(100, random_state=42, n_jobs=-1),
    )
    model = _benchmark_training(peer)
    _benchmark_detection(peer, model)


def _benchmark_training(peer: Pipeline) -> Model:
    """Fit `peer` in place, print the table, and return the trained Slickscope model."""
    training_directory, test_directory = map(generate_scenes, SEED_PAIRS[0])
    _, peer_s = _time_call(partial(peer.fit, *_load_pixels(training_directory, PEER_PIXEL_STEP)))
    test_spectra, test_labels = _load_pixels(test_directory)
    peer_f1 = f1_score(test_labels, peer.predict(test_spectra))

    model, train_s = _time_call(partial(hyperspectral.train, training_directory, sensor="aviris"))
    scores = hyperspectral.evaluate(test_directory, model=model, sensor="aviris").scores
    _, forest_s = _time_call(partial(_fit_forests, training_directory))
    measurements = [
        ("scikit-learn's scaler, PCA and forest, on a fifth of the pixels", peer_s, peer_f1),
        (
            "Slickscope up to the forest, on all pixels: reading, features, four forests",
            forest_s,
            scores[FOREST_STAGE]["f1"],
        ),
        ("`hyperspectral.train`, with the CNN", train_s, scores[NETWORK_STAGE]["f1"]),
    ]
    print_table(
        "Training on ten scenes of 384 x 320 px, in process",
        ["Data", "Call", "Time", "Speedup", "F1 on new flights"],
        [
            [
                SEMI_SYNTHETIC,
                title,
                f"{duration_s:.1f} s",
                f"{peer_s / duration_s:.1f}",
                f"{f1:.3f}",
            ]
            for title, duration_s, f1 in measurements
        ],
    )
    return model


def _fit_forests(directory: Path) -> None:
    """Run the stages of `hyperspectral.train` that precede the network."""
    settings = FitSettings(sensor="aviris")
    preset = PRESETS[DEFAULT_METHOD]
    sources = find_labelled_cubes(directory, None, settings)
    split = DatasetSplit(settings.seed, preset.split_fractions)
    _, scenes = prepare_scenes(sources, split, preset, ignore_progress)
    rng = np.random.default_rng(settings.seed)
    fit_forest_out_of_fold(scenes, preset.forest_config, settings.forest_pixels, rng, "cpu")


def _benchmark_detection(peer: Pipeline, model: Model) -> None:
    column_major_cube = scipy.io.loadmat(_generate_large_scene() / "GM01.mat")["img"]
    cube = np.ascontiguousarray(column_major_cube)
    peer_input = np.ascontiguousarray(cube.reshape(-1, BAND_COUNT)[:, PAPER_BANDS], np.float32)
    detect = partial(hyperspectral.detect, sensor="aviris")
    calls = {
        "scikit-learn's scaler, PCA and forest, on preselected float32 bands": partial(
            peer.predict_proba, peer_input
        ),
        "`detect`, trained": partial(detect, cube, model=model),
        "`detect`, trained, on the array in MATLAB's order": partial(
            detect, column_major_cube, model=model
        ),
        "`detect`, no labels": partial(detect, cube),
    }
    durations_s = [_time_call(call, DETECTION_REPEAT_COUNT)[1] for call in calls.values()]
    peer_s = durations_s[0]
    print_table(
        f"Detection in {LARGE_SCENE_ROWS} x {LARGE_SCENE_COLUMNS} x {BAND_COUNT}, in process",
        ["Data", "Call", "Median time", "Speedup"],
        [
            [SEMI_SYNTHETIC, title, f"{1000 * duration_s:.0f} ms", f"{peer_s / duration_s:.1f}"]
            for title, duration_s in zip(calls, durations_s, strict=True)
        ],
    )


def benchmark_commands() -> None:
    """Print the time and peak memory of `hyperspectral detect` for inputs of increasing size."""
    directory = WORK_DIRECTORY / "lines"
    shutil.rmtree(directory, ignore_errors=True)
    directory.mkdir(parents=True)
    model_path = directory / "model.zip"
    hyperspectral.train(generate_scenes(TRAINING_SEED), sensor="aviris").save(model_path)
    measure = partial(_measure_detect_command, directory / "out")

    small_mat_path = generate_scenes(TEST_SEED) / "GM01.mat"
    large_mat_path = _generate_large_scene() / "GM01.mat"
    large_title = f"MAT, {LARGE_SCENE_ROWS} x {LARGE_SCENE_COLUMNS} px"
    rows = [
        measure("MAT, 384 x 320 px", small_mat_path, "--sensor", "aviris"),
        measure(large_title, large_mat_path, "--sensor", "aviris"),
    ]
    line_path = directory / "line.img"
    for repeat_count in (1, 3, 11):
        _write_repeated_line(line_path, repeat_count)
        rows.append(measure(f"ENVI, {repeat_count * LARGE_SCENE_ROWS:,} lines", line_path))
    rows.append(measure("The same, with a trained model", line_path, "--model", model_path))
    row_count, oil_fraction = _write_oily_line(line_path)
    rows.append(measure(f"ENVI, {row_count:,} lines, {oil_fraction:.0%} oil", line_path))
    shutil.rmtree(directory)
    print_table(
        "`hyperspectral detect` as a separate process, with every file written",
        ["Data", "Input", "Size", "Time", "Against reading the file", "Peak memory"],
        rows,
    )


def _measure_detect_command(
    output_directory: Path, title: str, path: Path, *options: object
) -> Row:
    detect_s, peak_mb = measure_process(
        *CLI_COMMAND, "detect", "-o", output_directory, "--overwrite", path, *options
    )
    read_s, _ = measure_process(sys.executable, "-c", READ_FILE_SCRIPT, path)
    return [
        SEMI_SYNTHETIC,
        title,
        f"{path.stat().st_size / 1e9:.2f} GB",
        f"{detect_s:.2f} s",
        f"{detect_s / read_s:.1f}",
        f"{peak_mb:.0f} MB",
    ]


def _write_repeated_line(path: Path, repeat_count: int) -> None:
    data = (_generate_large_scene() / "envi/GM01.img").read_bytes()
    _write_line(path, [data] * repeat_count, repeat_count * LARGE_SCENE_ROWS, LARGE_SCENE_COLUMNS)


def _write_oily_line(path: Path) -> tuple[int, float]:
    """Tile the training scene with the most oil. Return the row count and the oil fraction."""
    scenes = map(scipy.io.loadmat, generate_scenes(TRAINING_SEED).glob("*.mat"))
    oiliest_scene = max(scenes, key=lambda scene: scene["map"].sum())
    block = np.tile(oiliest_scene["img"], (1, OILY_LINE_COLUMN_REPEATS, 1))
    row_count = OILY_LINE_ROW_REPEATS * block.shape[0]
    bil_data = block.transpose(0, 2, 1).tobytes()
    _write_line(path, [bil_data] * OILY_LINE_ROW_REPEATS, row_count, block.shape[1])
    return row_count, float(oiliest_scene["map"].mean())


def _write_line(path: Path, blocks: list[bytes], row_count: int, column_count: int) -> None:
    """Write BIL data with the large scene's header. The appended entries override its size."""
    header = (_generate_large_scene() / "envi/GM01.hdr").read_text()
    path.with_suffix(".hdr").write_text(f"{header}samples = {column_count}\nlines = {row_count}\n")
    with path.open("wb") as file:
        file.writelines(blocks)


def benchmark_hosd_evaluation() -> None:
    """Print the time and peak memory of `hyperspectral evaluate` on a dataset of HOSD's size."""
    directory = WORK_DIRECTORY / "hosd-sized"
    directory.mkdir(parents=True, exist_ok=True)
    for index, shape in enumerate(HOSD_SHAPES):
        path = directory / f"GM{index + 1:02d}.mat"
        if not path.exists():
            scene_directory = generate_scenes(TEST_SEED + index, "--count", 1, "--size", *shape)
            (scene_directory / "GM01.mat").rename(path)
            shutil.rmtree(scene_directory)

    rows = []
    for options in ("--method paper --split tiles --forest-pixels 1000000", "--split scenes"):
        duration_s, peak_mb = measure_process(
            *CLI_COMMAND, "evaluate", directory, "--sensor", "aviris", *options.split(), repeats=1
        )
        rows.append(
            [
                SEMI_SYNTHETIC,
                f"`{options}`",
                f"{duration_s / 60:.1f} min",
                f"{peak_mb / 1024:.1f} GB",
            ]
        )
    shutil.rmtree(directory)
    print_table(
        "`hyperspectral evaluate` on 18 scenes of HOSD's sizes (7 GB)",
        ["Data", "Flags", "Time", "Peak memory"],
        rows,
    )
