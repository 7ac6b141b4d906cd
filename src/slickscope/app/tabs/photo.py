"""The Photos tab: outlines a spill from the user's annotations, or detects it with a model."""

from dataclasses import asdict
from pathlib import Path

import cv2
import gradio as gr

from slickscope import photo
from slickscope.app import command_lines
from slickscope.app.components.annotator import Annotator, Shape
from slickscope.app.components.forms import SettingsForm
from slickscope.app.components.layout import create_action_buttons, create_result_panel, create_tab
from slickscope.app.components.uploader import Uploader
from slickscope.app.events import EventBinder, EventContext, Updates
from slickscope.app.examples import simulate_example
from slickscope.app.presenter import ResultPresenter
from slickscope.app.uploads import UploadField
from slickscope.core.detection import Detection
from slickscope.core.io.images import read_grayscale
from slickscope.core.io.paths import make_unique_names
from slickscope.core.series import Series
from slickscope.photo.settings import (
    DetectSettings,
    MeasurementSettings,
    OutlineSettings,
    SimulateSettings,
)

PHOTO_FIELD = UploadField(
    "photo", "Photo", "JPEG, PNG, WebP or GeoTIFF. A model also accepts video.", multiple=False
)
MODEL_FIELD = UploadField(
    "photo-model",
    "Photo model",
    "Created by slickscope photo train. No model is bundled.",
    multiple=False,
)
ANNOTATION_LABELS = {"points": "Oil point", "water": "Water point"}  # the annotator's tools
LABELS = {"model": MODEL_FIELD.label, **ANNOTATION_LABELS}
EXAMPLE_SETTINGS = SimulateSettings(count=2, seas=0)
EXAMPLE_STEM = "scene002"
EXAMPLE_BOX_MARGIN_PX = 10
PLACEHOLDER = (
    "Upload a photo and draw a box around the oil, or try an example. Video requires a model."
)
ANNOTATION_NOTE = "Draw a box around the oil, click on it, or brush it. Then press “Outline”."


class PhotoTab:
    """Builds the tab and handles its events."""

    def __init__(self, events: EventBinder) -> None:
        events = events.with_labels(LABELS)
        self._build_layout(events)
        self._bind_events(events)

    def _build_layout(self, events: EventBinder) -> None:
        self._outline_form = SettingsForm(events, OutlineSettings)
        self._detect_form = SettingsForm(events, DetectSettings)
        with create_tab("Photos", "Where is the oil in this photo, and how much?") as layout:
            with layout.input_column:
                self._photo = Uploader(events, PHOTO_FIELD)
                self._outline_button, self._example_button = create_action_buttons("Outline")
                with gr.Accordion("Altitude, time and appearance", open=False):
                    self._outline_form.add_remaining_controls(exclude=["box", "brush"])
                with gr.Accordion("Detect with a model", open=False):
                    self._model = Uploader(events, MODEL_FIELD)
                    self._detect_button = gr.Button("Detect", variant="primary")
                    self._detect_form.add_controls("detail", "every_s")
            with layout.result_column:
                self._annotator = Annotator(events, self._photo)
                self._panel = create_result_panel("photos", PLACEHOLDER)

    def _bind_events(self, events: EventBinder) -> None:
        panel = self._panel
        outline_inputs = [*self._outline_form.components, self._annotator.component]
        detect_inputs = [*self._outline_form.components, *self._detect_form.components]
        self._annotator.bind_upload_event(panel, PLACEHOLDER, ANNOTATION_NOTE)
        events.bind([self._outline_button.click], self._run_outline, panel, inputs=outline_inputs)
        events.bind([self._detect_button.click], self._run_detection, panel, inputs=detect_inputs)
        events.bind(
            [self._example_button.click],
            self._run_example,
            panel,
            inputs=outline_inputs,
            outputs=[self._photo.component, self._annotator.component],
        )

    def _run_example(self, context: EventContext) -> Updates:
        example = simulate_example(
            context, photo.simulate, EXAMPLE_SETTINGS, sensor="photo", tab_name="photo"
        )
        image_path = example.directory / "images" / f"{EXAMPLE_STEM}.jpg"
        self._photo.get_upload(context).set_example([image_path], example.command)
        box = _compute_example_box(example.directory / "masks" / f"{EXAMPLE_STEM}.png")
        annotator_value = self._annotator.create_value(context, [box])
        context.values[self._annotator.component] = annotator_value

        updates = self._photo.refresh_listing(context) | self._run_outline(context)
        updates[self._annotator.component] = annotator_value
        return updates

    def _run_outline(self, context: EventContext) -> Updates:
        annotations = self._annotator.read_annotations(context)
        settings = self._outline_form.read_settings(
            context, box=annotations.box, brush=annotations.brush
        )
        context.report_progress("Outlining", 0)
        keywords = asdict(settings) | asdict(annotations)
        detection = photo.outline(self._annotator.load_photo(context), **keywords)
        options = [
            *command_lines.format_repeated_option("--point", annotations.points),
            *command_lines.format_repeated_option("--water", annotations.water),
            *command_lines.format_settings(settings),
        ]
        return self._present_result(context, detection, "photo outline", options)

    def _run_detection(self, context: EventContext) -> Updates:
        (model_path,) = self._model.get_upload(context).require_input_paths()
        outline_settings = self._outline_form.read_settings(context)
        measurement_settings = MeasurementSettings.from_settings(outline_settings)
        settings = self._detect_form.read_settings(context, **asdict(measurement_settings))
        context.report_progress("Detecting oil", 0)
        media = self._annotator.load_photo(context)
        result = photo.detect(media, model=model_path, **asdict(settings))
        options = [
            *command_lines.format_option("--model", model_path),
            *command_lines.format_settings(settings),
        ]
        return self._present_result(context, result, "photo detect", options)

    def _present_result(
        self, context: EventContext, result: Detection | Series, subcommand: str, options: list[str]
    ) -> Updates:
        upload = self._photo.get_upload(context)
        (path,) = upload.require_input_paths()
        (name,) = make_unique_names([path])
        presenter = ResultPresenter(context, "photo", upload)
        arguments = [path, "-o", presenter.run_directory, *options]
        command = command_lines.format_command(context.client, subcommand, arguments)
        html = presenter.present_detection(name, result)
        return {self._panel: html + presenter.render_footer([command])}


def _compute_example_box(mask_path: Path) -> Shape:
    """Return the bounding box of the mask's oil, with a margin."""
    left, top, width, height = cv2.boundingRect(read_grayscale(mask_path))
    margin = EXAMPLE_BOX_MARGIN_PX
    corners = [left - margin, top - margin, left + width + margin, top + height + margin]
    return Shape(tool="box", width=0, points=corners)
