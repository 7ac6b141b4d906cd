"""Bind page events to handlers, and convert the handlers' exceptions to messages."""

import logging
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

import gradio as gr
from gradio.blocks import Block

from slickscope.app import rendering
from slickscope.app.clients import ClientRegistry, ClientState
from slickscope.app.labels import ParameterLabels
from slickscope.app.middleware import BROWSER_ID_COOKIE
from slickscope.core.errors import SlickscopeError
from slickscope.core.io.atomic import translate_write_errors

type Updates = dict[Block, object]  # the new value of each component
type Handler = Callable[[EventContext], Updates]
type Trigger = Callable[..., Any]  # a Gradio event listener, such as `button.click`

DISCONNECTED_MESSAGE = "The connection was lost and this page's files were deleted. Reload it."
CANCELLED_MESSAGE = "Cancelled. No output was written."

logger = logging.getLogger(__name__)


class JobCancelledError(Exception):
    """The user cancelled the job or closed the page."""


@dataclass
class EventContext:
    """The client, input values and accumulated warnings of one event."""

    client: ClientState
    values: dict[Block, Any]  # unvalidated JSON values from the browser
    event_data: gr.EventData
    labels: ParameterLabels
    is_cancellable: bool = False
    warnings: list[str] = field(default_factory=list)

    def format_message(self, message: str) -> str:
        """Prepare a library message for display: remove server paths and label its parameters."""
        return self.labels.format_message(self.client.redact_paths(message))

    def render_error(self, error: Exception | str) -> str:
        return rendering.render_error(self.format_message(str(error)))

    def add_warning(self, message: str) -> None:
        self.warnings.append(self.format_message(message))

    def report_progress(self, step: str, fraction: float) -> None:
        """Update the progress bar, or raise JobCancelledError, which discards partial output."""
        is_cancelled = self.is_cancellable and self.client.cancel_requested.is_set()
        if is_cancelled or self.client.is_closed:
            raise JobCancelledError
        gr.Progress()(fraction, step)


@dataclass(frozen=True)
class EventBinder:
    """Registers event handlers while the page is being built."""

    clients: ClientRegistry
    labels: ParameterLabels = field(default_factory=ParameterLabels)
    # Functions that compute a component's initial value when a page loads.
    load_handlers: dict[Block, Callable[[ClientState], object]] = field(default_factory=dict)

    def with_labels(self, overrides: Mapping[str, str]) -> Self:
        """Return a binder for a tab that gives the parameters in `overrides` custom labels."""
        return replace(self, labels=ParameterLabels(overrides))

    def find_client(self, request: gr.Request) -> ClientState | None:
        browser_id = request.cookies.get(BROWSER_ID_COOKIE)
        return self.clients.find_client(browser_id, request.session_hash or "")

    def bind(
        self,
        triggers: Iterable[Trigger],
        handler: Handler,
        panel: gr.HTML,
        *,
        inputs: Iterable[Block] = (),
        outputs: Iterable[Block] = (),
        clear_on_error: Iterable[gr.HTML] = (),
        queue: bool = True,
    ) -> None:
        """Call `handler` on each of `triggers`.

        Parameters
        ----------
        panel
            The output component that also shows progress and errors.
        inputs, outputs
            The components whose values `handler` reads, and the others that it updates.
        clear_on_error
            The outputs to empty if `handler` fails.
        queue
            If False, the event bypasses Gradio's queue and shows no progress. Events that arrive
            while `handler` runs are coalesced into the last one.
        """

        def handle_event(
            values: dict[Block, Any], request: gr.Request, event_data: gr.EventData
        ) -> Updates:
            client = self.find_client(request)
            if client is None:
                return {panel: rendering.render_error(DISCONNECTED_MESSAGE)}
            context = EventContext(client, values, event_data, self.labels)
            return self._run_handler(handler, context, panel, clear_on_error)

        gr.on(
            list(triggers),
            handle_event,
            set(inputs) or {gr.State()},  # for an empty set, Gradio would omit `values`
            list(dict.fromkeys([panel, *outputs])),
            preprocess=False,  # the settings classes validate the values
            queue=queue,
            trigger_mode="once" if queue else "always_last",
            show_progress="full" if queue else "hidden",
            show_progress_on=panel,
            api_visibility="undocumented",
        )

    def _run_handler(
        self,
        handler: Handler,
        context: EventContext,
        panel: gr.HTML,
        clear_on_error: Iterable[gr.HTML],
    ) -> Updates:
        try:
            with translate_write_errors(Path("the result")), self.clients.track_job(context.client):
                return handler(context)
        except JobCancelledError:
            return {panel: rendering.render_note(CANCELLED_MESSAGE)}
        except SlickscopeError as error:
            message = str(error)
        except Exception as error:
            logger.exception("Unhandled exception in an event handler.")
            message = f"Internal error: {type(error).__name__}. The server log has the traceback."
        html = context.render_error(message) + rendering.render_warnings(context.warnings)
        return {panel: html, **dict.fromkeys(clear_on_error, "")}
