"""The `slickscope demo` command."""

from dataclasses import asdict

from slickscope.cli.console import print_result, show_progress_bars
from slickscope.cli.options import Json, OutputDirectory, Overwrite, with_settings
from slickscope.demo.settings import DemoSettings


@with_settings(DemoSettings)
def demo(
    *,
    output: OutputDirectory,
    overwrite: Overwrite = False,
    json: Json = False,
    settings: DemoSettings,
) -> None:
    from slickscope.demo import api

    with show_progress_bars() as progress:
        outcome = api.demo(output, seed=settings.seed, overwrite=overwrite, progress=progress)
    report = outcome.report
    document = {"data": "simulated", **asdict(report), "truth": outcome.truth}
    print_result(json, document, *report.summary, f"Open {report.page}")
