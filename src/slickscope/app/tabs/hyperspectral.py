"""The Hyperspectral tab: maps oil in a cube, with an adjustable threshold and pixel spectra."""

from dataclasses import asdict, dataclass, replace
from pathlib import Path

import cv2
import gradio as gr
import numpy as np

from slickscope import hyperspectral, photo
from slickscope.app import command_lines, rendering
from slickscope.app.components.forms import SettingsForm
from slickscope.app.components.layout import create_action_buttons, create_result_panel, create_tab
from slickscope.app.components.uploader import Uploader
from slickscope.app.cube_discovery import find_uploaded_cube, list_data_cubes, resolve_data_cube
from slickscope.app.events import EventBinder, EventContext, Updates
from slickscope.app.examples import simulate_example
from slickscope.app.images import encode_data_url, encode_display_jpeg
from slickscope.app.presenter import ResultPresenter
from slickscope.app.uploads import Upload, UploadField
from slickscope.core.arrays import UInt8Array
from slickscope.core.detection import Detection
from slickscope.core.errors import InputError, UsageError
from slickscope.core.io.tables import write_csv
from slickscope.core.masks import OIL
from slickscope.hyperspectral.io.readers import get_cube_stem
from slickscope.hyperspectral.pipeline import Prediction
from slickscope.hyperspectral.settings import DetectSettings, SimulateSettings
from slickscope.photo.structures.photo import (
    compute_fit_size,
    resize_image,
    resize_labels,
    swap_red_blue,
)

CUBE_FIELD = UploadField(
    "cube", "Cube", "An ENVI header with its data file, GeoTIFF, MAT, .npy, or a ZIP."
)
MODEL_FIELD = UploadField(
    "cube-model", "Hyperspectral model", "Default: the bundled unsupervised model.", multiple=False
)
LABELS = {"model": MODEL_FIELD.label}
EXAMPLE_SETTINGS = SimulateSettings(count=1, seed=1)
PLACEHOLDER = "Upload or select a cube and press “Map oil”, or try an example."
UPLOADED_CUBE_CHOICE = "(the uploaded cube)"
RUN_STATE_KEY = "hyperspectral-run"

MAX_LAYER_WIDTH_PX = 640
MAX_LAYER_HEIGHT_PX = 16_000
# `photo.overlay` draws this class in magenta. Oil itself is orange in false color.
OVERLAY_CLASS = 2


@dataclass(frozen=True)
class CubeRun:
    """The last prediction, retained for threshold changes and pixel queries."""

    cube_path: Path
    model_path: Path | None
    prediction: Prediction
    upload: Upload | None  # None for a cube from the data directory


class HyperspectralTab:
    """Builds the tab and handles its events."""

    def __init__(self, events: EventBinder) -> None:
        self._data_directory = events.clients.data_directory
        events = events.with_labels(LABELS)
        self._build_layout(events)
        self._bind_events(events)

    def _build_layout(self, events: EventBinder) -> None:
        self._form = SettingsForm(events, DetectSettings)
        with create_tab("Hyperspectral", "Which pixels of this flight line are oil?") as layout:
            self._tab = layout.tab
            with layout.input_column:
                self._cube = Uploader(events, CUBE_FIELD)
                self._cube_dropdown = gr.Dropdown(
                    [UPLOADED_CUBE_CHOICE],
                    label="Or a cube from the data directory",
                    visible=self._data_directory is not None,
                    allow_custom_value=True,  # cubes may be added after the page has loaded
                )
                self._detect_button, self._example_button = create_action_buttons("Map oil")
                # Not part of `_form`, because every run starts from its model's threshold.
                self._threshold_slider = SettingsForm(events, DetectSettings).add_slider(
                    "threshold", step=0.01, value=0.5, interactive=False
                )
                with gr.Accordion("Bands, time and model", open=False):
                    self._form.add_remaining_controls(exclude=["threshold"])
                    self._model = Uploader(events, MODEL_FIELD)
            with layout.result_column:
                self._layers_panel = create_result_panel(
                    "layers", PLACEHOLDER, script_name="pixel_picker.js"
                )
                self._spectrum_panel = create_result_panel("spectrum")
                self._details_panel = create_result_panel("hyperspectral")

    def _bind_events(self, events: EventBinder) -> None:
        layers = self._layers_panel
        secondary_panels = [self._spectrum_panel, self._details_panel]
        outputs = [
            *secondary_panels,
            self._threshold_slider,
            self._cube.component,
            self._cube_dropdown,
        ]
        for button, handler in (
            (self._detect_button, self._run_detection),
            (self._example_button, self._run_example),
        ):
            events.bind(
                [button.click],
                handler,
                layers,
                inputs=[*self._form.components, self._cube_dropdown],
                outputs=outputs,
                clear_on_error=secondary_panels,
            )
        events.bind(
            [self._threshold_slider.input],
            self._apply_threshold,
            self._details_panel,
            inputs=[self._threshold_slider],
            outputs=[layers],
            queue=False,
        )
        events.bind([layers.select], self._show_spectrum, self._spectrum_panel, queue=False)
        events.bind([self._cube.changed], self._discard_run, layers, outputs=outputs, queue=False)
        if self._data_directory:
            events.bind(
                [self._tab.select],
                self._refresh_cube_choices,
                layers,
                outputs=[self._cube_dropdown],
                queue=False,
            )

    def _discard_run(self, context: EventContext) -> Updates:
        """Reset the tab after an upload, which may have deleted the last cube's file."""
        context.client.tab_state.pop(RUN_STATE_KEY, None)
        return {
            self._layers_panel: rendering.render_placeholder(PLACEHOLDER),
            self._spectrum_panel: "",
            self._details_panel: "",
            self._cube_dropdown: UPLOADED_CUBE_CHOICE,
            self._threshold_slider: gr.update(interactive=False),
        }

    def _refresh_cube_choices(self, context: EventContext) -> Updates:
        assert self._data_directory is not None
        choices = [UPLOADED_CUBE_CHOICE, *list_data_cubes(self._data_directory)]
        return {self._cube_dropdown: gr.update(choices=choices)}

    def _run_example(self, context: EventContext) -> Updates:
        example = simulate_example(
            context,
            hyperspectral.simulate,
            EXAMPLE_SETTINGS,
            sensor="hyperspectral",
            tab_name="hyperspectral",
        )
        headers = sorted(example.directory.glob("*.hdr"))
        self._cube.get_upload(context).set_example(headers, example.command)
        context.values[self._cube_dropdown] = UPLOADED_CUBE_CHOICE
        updates = self._cube.refresh_listing(context) | self._run_detection(context)
        updates[self._cube_dropdown] = UPLOADED_CUBE_CHOICE
        return updates

    def _run_detection(self, context: EventContext) -> Updates:
        context.client.tab_state.pop(RUN_STATE_KEY, None)
        cube_path, upload = self._resolve_cube(context)
        context.report_progress("Mapping oil", 0)
        model_path = self._model.get_optional_path(context)
        settings = self._form.read_settings(context)
        prediction = hyperspectral.examine(cube_path, model=model_path, **asdict(settings))
        run = CubeRun(cube_path, model_path, prediction, upload)
        context.client.tab_state[RUN_STATE_KEY] = run

        updates = self._present_run(context, run, threshold=None)
        model_threshold = prediction.detector.network.threshold
        updates[self._threshold_slider] = gr.update(value=model_threshold, interactive=True)
        updates[self._spectrum_panel] = rendering.render_note("Click a pixel for its spectrum.")
        return updates

    def _resolve_cube(self, context: EventContext) -> tuple[Path, Upload | None]:
        """Return the selected cube's path, and the upload that holds it, if any."""
        choice = context.values[self._cube_dropdown] or UPLOADED_CUBE_CHOICE
        if choice == UPLOADED_CUBE_CHOICE:
            upload = self._cube.get_upload(context)
            return find_uploaded_cube(upload), upload
        path = resolve_data_cube(self._data_directory, choice) if self._data_directory else None
        if path is None:
            raise InputError(f"{choice}: not a cube in the data directory. Select a listed cube.")
        return path, None

    def _apply_threshold(self, context: EventContext) -> Updates:
        threshold = context.values[self._threshold_slider]
        return self._present_run(context, _get_last_run(context), threshold)

    def _present_run(self, context: EventContext, run: CubeRun, threshold: float | None) -> Updates:
        detection = run.prediction.detection(threshold)
        name = get_cube_stem(run.cube_path)
        presenter = ResultPresenter(context, "hyperspectral", run.upload or run.cube_path)

        urls_by_caption = {
            caption: presenter.save_image(encode_display_jpeg(image, MAX_LAYER_HEIGHT_PX))
            for caption, image in _draw_layers(detection).items()
        }
        row_count, column_count = detection.mask.shape
        layers_html = presenter.render_verdict(detection.verdict, detection.format_summary(), name)
        layers_html += rendering.render_layers(urls_by_caption, row_count, column_count)

        arguments = [
            run.cube_path,
            *command_lines.format_option("-o", presenter.run_directory),
            *command_lines.format_option("--model", run.model_path),
            *command_lines.format_settings(replace(run.prediction.settings, threshold=threshold)),
        ]
        command = command_lines.format_command(context.client, "hyperspectral detect", arguments)
        details_html = presenter.present_details(name, detection)
        details_html += presenter.render_footer([command])
        return {self._layers_panel: layers_html, self._details_panel: details_html}

    def _show_spectrum(self, context: EventContext) -> Updates:
        client = context.client
        cube = _get_last_run(context).prediction.cube
        column, row = map(int, context.event_data.pixel)
        csv_path = client.replace_output_subdirectory("spectrum") / f"spectrum-{column}-{row}.csv"
        write_csv(csv_path, hyperspectral.pixel_spectrum(cube, column, row))
        url = encode_data_url(hyperspectral.plot_spectrum(cube, column, row), "image/png")
        html = rendering.render_figure(url, f"Spectrum at column {column}, row {row}", is_wide=True)
        return {self._spectrum_panel: html + rendering.render_downloads(client, [csv_path])}


def _get_last_run(context: EventContext) -> CubeRun:
    run = context.client.tab_state.get(RUN_STATE_KEY)
    if not isinstance(run, CubeRun):
        raise UsageError("No cube has been processed. Press “Map oil” first.")
    return run


def _draw_layers(detection: Detection) -> dict[str, UInt8Array]:
    """Return RGB images of equal size, by caption."""
    layers = detection.chart
    row_count, column_count = detection.mask.shape
    max_side_px = MAX_LAYER_WIDTH_PX * max(row_count, column_count) // column_count
    size = compute_fit_size(layers.mask.shape, min(max_side_px, MAX_LAYER_HEIGHT_PX))

    false_color = swap_red_blue(resize_image(layers.scene, size))
    heat_map = cv2.applyColorMap(resize_image(layers.score, size), cv2.COLORMAP_INFERNO)
    is_oil = resize_labels(layers.mask, size) == OIL
    class_map = np.where(is_oil, OVERLAY_CLASS, 0).astype(np.uint8)
    threshold = detection.settings["threshold"]
    return {
        "False color": false_color,
        "Oil probability (black 0, yellow 1)": swap_red_blue(heat_map),
        f"Oil at threshold {threshold:g}": photo.overlay(false_color, class_map),
    }
