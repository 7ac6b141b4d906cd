"""The file input component."""

from collections.abc import Iterable
from pathlib import Path

import gradio as gr

from slickscope.app import rendering
from slickscope.app.clients import ClientState
from slickscope.app.components.layout import create_html
from slickscope.app.events import EventBinder, EventContext, Trigger, Updates
from slickscope.app.uploads import Upload, UploadField


class Uploader:
    """A drop zone with file pickers, which lists the client's uploaded files."""

    def __init__(self, events: EventBinder, field: UploadField) -> None:
        self.field = field
        self.component = create_html(element_id=f"upload-{field.name}", script_name="uploader.js")
        self.changed: Trigger = self.component.upload  # fires after each batch and after "Clear"
        events.clients.upload_fields.append(field)
        events.load_handlers[self.component] = self._render_html
        events.bind([self.changed], self.refresh_listing, self.component, queue=False)

    def get_upload(self, context: EventContext) -> Upload:
        return context.client.uploads[self.field.name]

    def get_optional_path(self, context: EventContext) -> Path | None:
        """Return the file of a single-file field, or None if it is empty."""
        paths = self.get_upload(context).list_input_paths()
        return paths[0] if paths else None

    def refresh_listing(self, context: EventContext) -> Updates:
        return {self.component: self._render_html(context.client)}

    def _render_html(self, client: ClientState) -> str:
        return rendering.render_uploader(client, client.uploads[self.field.name])


def clear_on_change(
    events: EventBinder, panel: gr.HTML, placeholder: str, uploaders: Iterable[Uploader]
) -> None:
    """Reset `panel` to `placeholder` when an upload changes, so that it shows no stale result."""

    def clear_panel(context: EventContext) -> Updates:
        return {panel: rendering.render_placeholder(placeholder)}

    events.bind([uploader.changed for uploader in uploaders], clear_panel, panel, queue=False)
