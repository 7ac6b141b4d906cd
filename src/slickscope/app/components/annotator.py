"""The component for drawing boxes, points and brush strokes on an uploaded photo."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TypedDict

import gradio as gr

from slickscope import photo
from slickscope.app import rendering
from slickscope.app.components.layout import create_html
from slickscope.app.components.uploader import Uploader
from slickscope.app.events import EventBinder, EventContext, Updates
from slickscope.app.images import encode_display_jpeg
from slickscope.core.errors import InputError


class Shape(TypedDict):
    """One drawn shape, in pixels of the upright photo at full resolution."""

    tool: str  # "box", "oil", "water", "brush" or "eraser"
    width: float  # of a stroke
    points: Sequence[float]  # x0, y0, x1, y1, ...


class AnnotatorValue(TypedDict):
    """The component's value, shared with `static/annotator.js`."""

    url: str
    width: int
    height: int
    shapes: list[Shape]


@dataclass
class Annotations:
    """The drawn shapes, named after the keyword arguments of `photo.outline`."""

    box: tuple[float, ...] | None = None
    brush: list[tuple[float, ...]] | None = None
    points: list[tuple[float, ...]] = field(default_factory=list)
    water: list[tuple[float, ...]] = field(default_factory=list)


class Annotator:
    """A drawing canvas over the photo that `uploader` holds."""

    def __init__(self, events: EventBinder, uploader: Uploader) -> None:
        self._events = events
        self._uploader = uploader
        self._name = f"annotator-{uploader.field.name}"
        self.component = create_html(
            None,
            element_id=self._name,
            template=rendering.read_static_file("annotator.html"),
            script_name="annotator.js",
        )

    def bind_upload_event(self, panel: gr.HTML, placeholder: str = "", note: str = "") -> None:
        """Display each uploaded photo.

        `panel` shows `note` with a photo, `placeholder` without one, or else the read error.
        """

        def display_photo(context: EventContext) -> Updates:
            try:
                value = self.create_value(context)
            except InputError as error:
                # Hide the previous photo, which could be mistaken for this one.
                return {self.component: None, panel: context.render_error(error)}
            if value is None:
                html = rendering.render_placeholder(placeholder) if placeholder else ""
            else:
                html = rendering.render_note(note) if note else ""
            return {self.component: value, panel: html}

        self._events.bind([self._uploader.changed], display_photo, panel, outputs=[self.component])

    def load_photo(self, context: EventContext) -> photo.Photo | photo.Video:
        """Return the uploaded photo or video, decoding it once per upload."""
        upload = self._uploader.get_upload(context)
        return context.client.get_cached(
            self._name, upload.version, lambda: photo.read(upload.require_input_paths()[0])
        )

    def create_value(
        self, context: EventContext, shapes: Sequence[Shape] = ()
    ) -> AnnotatorValue | None:
        """Return the value that displays the photo with `shapes`, or None without a photo."""
        if self._uploader.get_optional_path(context) is None:
            return None
        media = self.load_photo(context)
        if isinstance(media, photo.Video):
            return None
        path = context.client.replace_output_subdirectory(self._name) / "photo.jpg"
        path.write_bytes(encode_display_jpeg(media.pixels))
        height, width = media.pixels.shape[:2]
        url = context.client.get_download_url(path)
        return AnnotatorValue(url=url, width=width, height=height, shapes=list(shapes))

    def read_annotations(self, context: EventContext) -> Annotations:
        value: AnnotatorValue | None = context.values[self.component]
        annotations = Annotations()
        strokes = []
        for shape in value["shapes"] if value else []:
            coordinates = tuple(shape["points"])
            match shape["tool"]:
                case "box":
                    annotations.box = coordinates
                case "oil":
                    annotations.points.append(coordinates)
                case "water":
                    annotations.water.append(coordinates)
                case "brush":
                    strokes.append((shape["width"], *coordinates))
                case "eraser":
                    strokes.append((-shape["width"], *coordinates))  # a negative width erases
        annotations.brush = strokes or None
        return annotations
