"""The Radar tab: detects slicks in scans or images, and shows each stage of the pipeline."""

from dataclasses import asdict
from functools import partial
from pathlib import Path

import gradio as gr

from slickscope import radar
from slickscope.app import command_lines, rendering
from slickscope.app.components.forms import SettingsForm
from slickscope.app.components.layout import create_action_buttons, create_result_panel, create_tab
from slickscope.app.components.uploader import Uploader, clear_on_change
from slickscope.app.events import EventBinder, EventContext, Updates
from slickscope.app.examples import simulate_example
from slickscope.app.images import encode_display_jpeg
from slickscope.app.presenter import ResultPresenter
from slickscope.app.uploads import UploadField
from slickscope.radar.settings import DetectSettings, SimulateSettings

SCANS_FIELD = UploadField(
    "scans", "Scans or images", "WaMoS scans, PPI images, SAR GeoTIFFs, or a ZIP."
)
MODEL_FIELD = UploadField(
    "radar-model", "Radar model", "Default: the bundled model.", multiple=False
)
LABELS = {"model": MODEL_FIELD.label}
EXAMPLE_SETTINGS = SimulateSettings(count=1, seed=2)
PLACEHOLDER = "Upload scans or an image and press “Detect oil”, or try an example."


class RadarTab:
    """Builds the tab and handles its events."""

    def __init__(self, events: EventBinder) -> None:
        events = events.with_labels(LABELS)
        self._build_layout(events)
        self._bind_events(events)

    def _build_layout(self, events: EventBinder) -> None:
        self._form = SettingsForm(events, DetectSettings)
        with create_tab("Radar", "Is there a slick near the ship, and where?") as layout:
            with layout.input_column:
                self._scans = Uploader(events, SCANS_FIELD)
                self._detect_button, self._example_button = create_action_buttons("Detect oil")
                with gr.Accordion("Image geometry and position", open=False):
                    self._form.add_controls("range_m", "position", "heading", "time", "geometry")
                    self._form.add_controls("centre", "inner_m", "recording", "interval_s")
                with gr.Accordion("Method and model", open=False):
                    self._form.add_remaining_controls()
                    self._model = Uploader(events, MODEL_FIELD)
            with layout.result_column:
                self._panel = create_result_panel("radar", PLACEHOLDER)

    def _bind_events(self, events: EventBinder) -> None:
        inputs = self._form.components
        clear_on_change(events, self._panel, PLACEHOLDER, [self._scans, self._model])
        events.bind([self._detect_button.click], self._run_detection, self._panel, inputs=inputs)
        events.bind(
            [self._example_button.click],
            self._run_example,
            self._panel,
            inputs=inputs,
            outputs=[self._scans.component],
        )

    def _run_example(self, context: EventContext) -> Updates:
        example = simulate_example(
            context, radar.simulate, EXAMPLE_SETTINGS, sensor="radar", tab_name="radar"
        )
        recordings = sorted(example.directory.glob("recordings/*"))
        self._scans.get_upload(context).set_example(recordings, example.command)
        return self._scans.refresh_listing(context) | self._run_detection(context)

    def _run_detection(self, context: EventContext) -> Updates:
        settings = self._form.read_settings(context)
        model_path = self._model.get_optional_path(context)
        upload = self._scans.get_upload(context)
        paths = upload.require_input_paths()
        presenter = ResultPresenter(context, "radar", upload)

        jobs = {
            source.name: partial(_detect_source, presenter, source, model_path, settings)
            for source in radar.find_sources(paths, recording=settings.recording)
        }
        html = presenter.run_jobs(jobs)

        arguments = [
            *command_lines.abbreviate_paths(paths),
            *command_lines.format_option("-o", presenter.run_directory),
            *command_lines.format_option("--model", model_path),
            *command_lines.format_settings(settings),
        ]
        command = command_lines.format_command(context.client, "radar detect", arguments)
        return {self._panel: html + presenter.render_footer([command])}


def _detect_source(
    presenter: ResultPresenter,
    source: radar.Source,
    model_path: Path | None,
    settings: DetectSettings,
) -> str:
    """Detect oil in one recording or image, and render the result with its stage images."""
    stages = radar.Stages()
    result = radar.detect(source.paths, model=model_path, show=stages, **asdict(settings))
    html = presenter.present_detection(source.name, result)
    urls_by_caption = {
        f"{number}. {stage_name}": presenter.save_image(encode_display_jpeg(image))
        for number, (stage_name, image) in enumerate(stages.pictures().items(), start=1)
    }
    return html + rendering.render_gallery("Pipeline stages", urls_by_caption)
