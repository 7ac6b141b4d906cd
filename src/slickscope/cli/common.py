"""The parts of `train`, `evaluate` and `simulate` that every sensor shares."""

from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Any

from slickscope.cli.console import print_result, show_progress_bars
from slickscope.cli.options import Command, Json, OutputDirectory, Overwrite, with_settings
from slickscope.core.io.atomic import check_output_directory
from slickscope.core.io.manifest import EVALUATION_MANIFEST
from slickscope.core.settings import Settings

if TYPE_CHECKING:
    from slickscope.core.evaluation import Evaluation
    from slickscope.core.model_files import Model


def train_and_save(train: Callable[..., Model], output_path: Path, *, overwrite: bool) -> Model:
    """Check the output path, call `train(progress=...)` and save the model."""
    from slickscope.core.model_files import check_model_output

    check_model_output(output_path, overwrite=overwrite)
    with show_progress_bars() as progress:
        model = train(progress=progress)
    model.save(output_path, overwrite=overwrite)
    return model


def evaluate_and_save(
    evaluate: Callable[..., Evaluation], output_directory: Path | None, *, overwrite: bool
) -> dict[str, Any]:
    """Call `evaluate(progress=...)`, write any `output_directory`, and return the scores."""
    if output_directory:
        check_output_directory(output_directory, EVALUATION_MANIFEST, overwrite=overwrite)
    with show_progress_bars() as progress:
        evaluation = evaluate(progress=progress)
    if output_directory:
        evaluation.write(output_directory, overwrite=overwrite)
    return evaluation.scores


def make_simulate_command(
    sensor: ModuleType, settings_type: type[Settings], item_name: str = "scenes"
) -> Command:
    """`item_name` is the plural noun for the items whose ground truth `sensor.simulate` returns."""

    @with_settings(settings_type)
    def simulate(
        *,
        output: OutputDirectory,
        overwrite: Overwrite = False,
        json: Json = False,
        settings: Settings,
    ) -> None:
        """Write simulated data with known ground truth."""
        with show_progress_bars() as progress:
            items = sensor.simulate(
                output, overwrite=overwrite, progress=progress, **asdict(settings)
            )
        message = f"Wrote {len(items)} simulated {item_name} to {output}"
        print_result(json, {"folder": output, item_name: items}, message)

    return simulate
