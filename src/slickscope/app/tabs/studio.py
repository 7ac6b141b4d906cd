"""The Synthesis studio tab (section 3.9 of the photo paper): generates a labelled dataset."""

import shutil
from dataclasses import asdict, dataclass, fields
from itertools import count
from pathlib import Path

import gradio as gr
import numpy as np
from PIL import Image

from slickscope import photo
from slickscope.app import archives, command_lines, rendering
from slickscope.app.clients import ClientState
from slickscope.app.components.annotator import Annotator
from slickscope.app.components.forms import SettingsForm
from slickscope.app.components.layout import create_description, create_result_panel, create_tab
from slickscope.app.components.uploader import Uploader
from slickscope.app.events import EventBinder, EventContext, Updates
from slickscope.app.examples import simulate_example
from slickscope.app.images import encode_data_url, encode_display_jpeg
from slickscope.app.tabs.photo import ANNOTATION_LABELS
from slickscope.app.uploads import Upload, UploadField
from slickscope.core.errors import InputError
from slickscope.photo.settings import SimulateSettings
from slickscope.photo.synthesis.settings import SynthesisSettings
from slickscope.report.formatting import format_count

SPILLS_FIELD = UploadField(
    "spills", "Spills", "PNG cutouts, or a labelled dataset as a ZIP or a directory."
)
BACKGROUNDS_FIELD = UploadField(
    "backgrounds", "Backgrounds", "Photos of oil-free sea. Default: simulated."
)
CUTOUT_SOURCE_FIELD = UploadField(
    "cutout-source", "Source photo", "Then draw a box, click or brush.", multiple=False
)

# The controls of the paper's Table 6, with the paper's labels.
PAPER_RANGE_LABELS = {
    "x": "Target image x-axis",
    "y": "Target image y-axis",
    "contrast": "Contrast factor",
    "sharpness": "Sharpness factor",
    "blur": "Blur radius",
    "rotation": "Rotation angle",
}
PAPER_PROBABILITY_LABELS = {
    "equalize": "Equalize histogram",
    "white_balance": "Apply white balance",
    "crop": "Apply random crop",
}
PAPER_CROP_LABELS = {"crop_width": "Random crop width", "crop_height": "Random crop height"}
LABELS = {
    "count": "Number of images",
    **PAPER_RANGE_LABELS,
    **PAPER_PROBABILITY_LABELS,
    **PAPER_CROP_LABELS,
    **ANNOTATION_LABELS,
}
MAX_IMAGE_COUNT = 1000  # the upper limit in Table 6

EXAMPLE_SETTINGS = SimulateSettings(count=8, seas=6)
DESCRIPTION = "Generate a labelled training set for a drone's detector from a few spills."
PLACEHOLDER = "Upload spills, extract one from a photo, or try an example."
PREVIEW_INDEX_KEY = "studio-preview-index"
PREVIEW_SIDE_PX = 900
THUMBNAIL_SIDE_PX = 640
MAX_THUMBNAIL_COUNT = 12


@dataclass
class CachedDataset:
    """The previewed dataset, and the warnings from reading its source files."""

    dataset: photo.SyntheticSet
    file_warnings: list[str]


class StudioTab:
    """Builds the tab and handles its events."""

    def __init__(self, events: EventBinder) -> None:
        self._output_root = events.clients.output_root
        events = events.with_labels(LABELS)
        self._build_layout(events)
        self._bind_preview_events(events)
        self._bind_action_events(events)

    def _build_layout(self, events: EventBinder) -> None:
        with create_tab("Synthesis studio", DESCRIPTION) as layout:
            layout.input_column.elem_classes = ["s-studio"]
            layout.result_column.elem_classes = ["s-studio"]
            with layout.input_column:
                with gr.Column(elem_id="sources"):
                    self._spills = Uploader(events, SPILLS_FIELD)
                    self._backgrounds = Uploader(events, BACKGROUNDS_FIELD)
                    self._example_button = gr.Button("Try an example")
                with gr.Column(elem_id="settings"):
                    self._build_settings_form(events)
            with layout.result_column:
                with gr.Accordion("Extract a spill from a photo", open=False):
                    self._annotator = Annotator(events, Uploader(events, CUTOUT_SOURCE_FIELD))
                    self._cutout_button = gr.Button("Add the cutout to the spills")
                    self._cutout_panel = create_result_panel("cutout")
                with gr.Column(elem_id="preview-pane"):
                    self._preview_panel = create_result_panel("preview", PLACEHOLDER)
                    with gr.Row():
                        self._generate_button = gr.Button(
                            "Generate", variant="primary", min_width=90
                        )
                        self._cancel_button = gr.Button("Cancel", min_width=70)
                        self._next_button = gr.Button("Next image", min_width=120)
                self._result_panel = create_result_panel("studio")

    def _build_settings_form(self, events: EventBinder) -> None:
        form = SettingsForm(events, SynthesisSettings)
        form.add_slider("count", step=1, maximum=MAX_IMAGE_COUNT)
        self._output_name = gr.Textbox(
            "synthetic",
            label=events.labels.get_label("output_directory"),
            info=f"Stored on the server, in {self._output_root.path.name}.",
            max_lines=1,
        )
        form.add_controls("method")
        with gr.Accordion("The paper's controls"):
            create_description("Each image samples the slider's value ± the adjacent field.")
            form.add_controls(*PAPER_RANGE_LABELS)
            form.add_probability_radios(*PAPER_PROBABILITY_LABELS)
            form.add_controls(*PAPER_CROP_LABELS)
        with gr.Accordion("Placement and blending", open=False):
            form.add_controls("spills", "scale", "flip", "on_water", "fade", "waves", "blend")
        with gr.Accordion("Weather and noise", open=False):
            form.add_controls("fog", "rain", "low_light", "glint", "noise")
        with gr.Accordion("Dataset settings", open=False):
            form.add_remaining_controls()
        self._form = form

    def _bind_preview_events(self, events: EventBinder) -> None:
        panel = self._preview_panel
        controls = self._form.components
        triggers = [*self._form.change_triggers, self._spills.changed, self._backgrounds.changed]
        events.bind(triggers, self._update_preview, panel, inputs=controls, queue=False)
        events.bind(
            [self._next_button.click], self._advance_preview, panel, inputs=controls, queue=False
        )
        (method_radio,) = self._form.controls["method"].components
        events.bind(
            [method_radio.change],
            self._apply_preset,
            panel,
            inputs=[method_radio],
            outputs=controls,
            queue=False,
        )

    def _bind_action_events(self, events: EventBinder) -> None:
        controls = self._form.components
        listings = [self._spills.component, self._backgrounds.component]
        self._annotator.bind_upload_event(self._cutout_panel)
        events.bind(
            [self._example_button.click],
            self._run_example,
            self._preview_panel,
            inputs=controls,
            outputs=listings,
        )
        events.bind(
            [self._cutout_button.click],
            self._extract_cutout,
            self._cutout_panel,
            inputs=[*controls, self._annotator.component],
            outputs=[self._preview_panel, *listings],
        )
        events.bind(
            [self._generate_button.click],
            self._generate_dataset,
            self._result_panel,
            inputs=[*controls, self._output_name],
        )
        events.bind(
            [self._cancel_button.click], self._cancel_generation, self._cutout_panel, queue=False
        )

    def _apply_preset(self, context: EventContext) -> Updates:
        (method,) = context.values.values()
        preset = SynthesisSettings(method=method)
        # A preset supplies the fields whose declared default is None.
        values = {
            field.name: getattr(preset, field.name)
            for field in fields(preset)
            if field.default is None and getattr(preset, field.name) is not None
        }
        return self._form.make_updates(values)

    def _run_example(self, context: EventContext) -> Updates:
        example = simulate_example(
            context, photo.simulate, EXAMPLE_SETTINGS, sensor="photo", tab_name="studio"
        )
        directory = example.directory
        self._spills.get_upload(context).set_example([directory], example.command)
        self._backgrounds.get_upload(context).set_example([directory / "seas"], example.command)
        return (
            self._spills.refresh_listing(context)
            | self._backgrounds.refresh_listing(context)
            | self._update_preview(context)
        )

    def _extract_cutout(self, context: EventContext) -> Updates:
        client = context.client
        annotations = self._annotator.read_annotations(context)
        detection = photo.outline(self._annotator.load_photo(context), **asdict(annotations))
        if detection.cutout is None or not detection.slicks:
            raise InputError(f"{detection.reason}.")

        upload = self._spills.get_upload(context)
        upload.begin_batch()
        name = _find_unused_cutout_name(upload)
        download_path = client.replace_output_subdirectory("cutout") / Path(name).name
        Image.fromarray(detection.cutout).save(download_path, compress_level=1)
        upload_path = upload.directory / name
        upload_path.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(download_path, upload_path)
        upload.size_bytes += upload_path.stat().st_size

        url = client.get_download_url(download_path)
        html = rendering.render_gallery("Added to the spills", {name: url})
        updates = self._spills.refresh_listing(context) | self._update_preview(context)
        updates[self._cutout_panel] = html + rendering.render_downloads(client, [download_path])
        return updates

    def _get_source_paths(self, context: EventContext) -> tuple[list[Path], Path | None]:
        """Return the spill directories, and one directory with all backgrounds or else None."""
        spills = self._spills.get_upload(context)
        spills.require_input_paths()
        spill_paths = spills.list_top_level_paths()
        backgrounds = self._backgrounds.get_upload(context)
        match backgrounds.list_top_level_paths():
            case []:
                return spill_paths, None
            case [directory]:
                return spill_paths, directory
            case _:
                return spill_paths, backgrounds.directory

    def _load_dataset(self, context: EventContext) -> photo.SyntheticSet:
        """Return the dataset for the current settings. Files are reread only after an upload."""
        keywords = asdict(self._form.read_settings(context))

        def read_sources() -> CachedDataset:
            spill_paths, backgrounds = self._get_source_paths(context)
            messages: list[str] = []
            dataset = photo.SyntheticSet(spill_paths, backgrounds, warn=messages.append, **keywords)
            return CachedDataset(dataset, list(map(context.format_message, messages)))

        cache_key = (
            self._spills.get_upload(context).version,
            self._backgrounds.get_upload(context).version,
        )
        cached = context.client.get_cached("preview", cache_key, read_sources)
        dataset = cached.dataset.with_settings(warn=context.add_warning, **keywords)
        cached.dataset = dataset
        # `with_settings` repeats the warnings about settings. The others are about the files.
        cached.file_warnings = [
            warning for warning in cached.file_warnings if warning not in context.warnings
        ]
        context.warnings += cached.file_warnings
        return dataset

    def _advance_preview(self, context: EventContext) -> Updates:
        context.client.tab_state[PREVIEW_INDEX_KEY] = _get_preview_index(context.client) + 1
        return self._update_preview(context)

    def _update_preview(self, context: EventContext) -> Updates:
        if not self._spills.get_upload(context).list_top_level_paths():
            return {self._preview_panel: rendering.render_placeholder(PLACEHOLDER)}
        dataset = self._load_dataset(context)
        index = _get_preview_index(context.client) % len(dataset)
        pixels, class_map = dataset[index]
        jpeg = encode_display_jpeg(photo.overlay(pixels, class_map), PREVIEW_SIDE_PX)
        description = "with its label overlaid" if class_map.any() else "oil-free"
        caption = f"Image {index + 1} of {len(dataset)}, {description}"
        html = rendering.render_figure(encode_data_url(jpeg, "image/jpeg"), caption)
        return {self._preview_panel: html + rendering.render_warnings(context.warnings)}

    def _cancel_generation(self, context: EventContext) -> Updates:
        context.client.cancel_requested.set()
        return {self._cutout_panel: gr.skip()}  # the cancelled job updates its own panel

    def _generate_dataset(self, context: EventContext) -> Updates:
        client = context.client
        settings = self._form.read_settings(context)
        spill_paths, backgrounds = self._get_source_paths(context)
        client.cancel_requested.clear()
        context.is_cancellable = True
        output_name = context.values[self._output_name].strip()
        with self._output_root.reserve_directory(output_name) as output_directory:
            summary = photo.synthesize(
                spill_paths,
                output_directory,
                backgrounds=backgrounds,
                progress=context.report_progress,
                warn=context.add_warning,
                **asdict(settings),
            )

        arguments = [
            *spill_paths,
            *command_lines.format_option("--backgrounds", backgrounds),
            *command_lines.format_option("-o", output_directory.name),
            *command_lines.format_settings(settings),
        ]
        command = command_lines.format_command(client, "photo synthesize", arguments)
        spills = self._spills.get_upload(context)
        fragments = [
            rendering.render_verdict(
                "success",
                _format_summary(summary["images"], oil_free_count=summary["clean"]),
                name=client.redact_paths(str(output_directory)),
                is_simulated=spills.is_example,
            ),
            rendering.render_warnings(context.warnings),
            _present_dataset(client, output_directory),
            rendering.render_commands([command], [spills, self._backgrounds.get_upload(context)]),
        ]
        return {self._result_panel: "".join(fragments)}


def _get_preview_index(client: ClientState) -> int:
    index = client.tab_state.get(PREVIEW_INDEX_KEY, 0)
    assert isinstance(index, int)
    return index


def _find_unused_cutout_name(upload: Upload) -> str:
    names = (f"cutouts/spill{number}.png" for number in count(1))
    return next(name for name in names if not (upload.directory / name).exists())


def _format_summary(counts_by_split: dict[str, int], oil_free_count: int) -> str:
    image_count = format_count(sum(counts_by_split.values()), "image")
    splits = ", ".join(f"{size} {split}" for split, size in counts_by_split.items())
    summary = f"Wrote {image_count}: {splits}."
    return f"{summary} Oil-free: {oil_free_count:,}." if oil_free_count else summary


def _present_dataset(client: ClientState, dataset_directory: Path) -> str:
    """Write a dataset's ZIP and thumbnails to the client's outputs, and render their links."""
    asset_directory = client.replace_output_subdirectory("assets-studio")
    archive_path = asset_directory / f"{dataset_directory.name}.zip"
    archives.create_archive([dataset_directory], archive_path)

    urls_by_caption = {}
    image_paths = sorted(dataset_directory.glob("images/*/*"), key=lambda path: path.name)
    for image_path in image_paths[:MAX_THUMBNAIL_COUNT]:
        split = image_path.parent.name
        mask_path = dataset_directory / "masks" / split / f"{image_path.stem}.png"
        thumbnail_path = asset_directory / image_path.name
        thumbnail_path.write_bytes(_encode_thumbnail(image_path, mask_path))
        urls_by_caption[f"{split}/{image_path.name}"] = client.get_download_url(thumbnail_path)

    html = rendering.render_downloads(client, [archive_path], is_highlighted=True)
    return html + rendering.render_gallery("First images, with their labels", urls_by_caption)


def _encode_thumbnail(image_path: Path, mask_path: Path) -> bytes:
    with Image.open(image_path) as image, Image.open(mask_path) as mask:
        overlay = photo.overlay(np.asarray(image), np.asarray(mask))
    return encode_display_jpeg(overlay, THUMBNAIL_SIDE_PX)
