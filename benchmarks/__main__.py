"""Print the tables of docs/benchmarks.md: all of them, or the sections named as arguments."""

import sys

from benchmarks import (
    app,
    fluorescence_accuracy,
    fluorescence_speed,
    hyperspectral_accuracy,
    hyperspectral_baselines,
    hyperspectral_speed,
    photo_accuracy,
    photo_speed,
    radar_accuracy,
    radar_paper,
    radar_speed,
    report,
    scale,
)
from benchmarks.common import MissingDataError

SECTIONS = {
    "marine": radar_accuracy.benchmark_marine_radar,
    "reach": radar_accuracy.benchmark_detection_limits,
    "speed": radar_speed.benchmark_pipeline,
    "commands": radar_speed.benchmark_commands,
    "ngo": radar_paper.benchmark_optimizer,
    "paper": radar_paper.reproduce_paper_tables,
    "sar": radar_accuracy.benchmark_sar,
    "flights": hyperspectral_accuracy.benchmark_new_flights,
    "spectra": hyperspectral_accuracy.benchmark_real_spectra,
    "rivals": hyperspectral_baselines.compare_baselines,
    "cubes": hyperspectral_speed.compare_with_scikit_learn,
    "lines": hyperspectral_speed.benchmark_commands,
    "hosd": hyperspectral_speed.benchmark_hosd_evaluation,
    "detector": photo_accuracy.benchmark_detector,
    "synthesis": photo_accuracy.benchmark_synthesis,
    "ablation": photo_accuracy.benchmark_ablation,
    "yolo": photo_accuracy.benchmark_yolo,
    "outlines": photo_accuracy.benchmark_outlines,
    "pastes": photo_speed.benchmark_synthesis,
    "photos": photo_speed.benchmark_commands,
    "classes": fluorescence_accuracy.benchmark_classes,
    "sources": fluorescence_accuracy.benchmark_sources,
    "drift": fluorescence_accuracy.benchmark_drift,
    "films": fluorescence_accuracy.benchmark_films,
    "cotraining": fluorescence_speed.benchmark_cotraining,
    "fluorescence": fluorescence_speed.benchmark_commands,
    "preview": app.benchmark_preview,
    "tabs": app.benchmark_tabs,
    "opendrift": report.check_opendrift_seeding,
    "report": report.benchmark_commands,
    "faces": scale.benchmark_interfaces,
    "workers": scale.benchmark_workers,
}

if unknown_names := set(sys.argv[1:]) - set(SECTIONS):
    sys.exit(
        f"unknown section: {', '.join(unknown_names)}. Expected any of: {', '.join(SECTIONS)}."
    )
for name in sys.argv[1:] or SECTIONS:
    try:
        SECTIONS[name]()
    except MissingDataError as error:
        print(f"{name}: skipped, because {error}", file=sys.stderr)
