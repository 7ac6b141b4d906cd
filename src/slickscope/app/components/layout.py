"""The layout elements that all tabs share."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import gradio as gr

from slickscope.app import rendering

MIN_COLUMN_WIDTH_PX = 320
MIN_BUTTON_WIDTH_PX = 130
# `app.css` hides a panel that contains the marker.
PANEL_TEMPLATE = """${value || '<i class="s-empty-marker"></i>'}"""


@dataclass(frozen=True)
class TabLayout:
    """A tab with a narrow column for inputs and a wide column for results."""

    tab: gr.Tab
    input_column: gr.Column
    result_column: gr.Column


@contextmanager
def create_tab(title: str, description: str) -> Iterator[TabLayout]:
    with gr.Tab(title) as tab:
        create_description(description)
        with gr.Row():
            input_column = gr.Column(scale=2, min_width=MIN_COLUMN_WIDTH_PX)
            result_column = gr.Column(scale=4, min_width=MIN_COLUMN_WIDTH_PX)
        yield TabLayout(tab, input_column, result_column)


def create_html(
    value: str | None = "",
    *,
    element_id: str | None = None,
    css_class: str | None = None,
    template: str = "${value}",
    script_name: str | None = None,
) -> gr.HTML:
    """Create an unstyled HTML component that runs the static file `script_name` when mounted."""
    return gr.HTML(
        value,
        html_template=template,
        js_on_load=rendering.read_static_file(script_name) if script_name else None,
        apply_default_css=False,
        elem_id=element_id,
        elem_classes=css_class,
    )


def create_description(text: str) -> gr.HTML:
    return create_html(text, css_class="s-intro")


def create_result_panel(
    element_id: str, placeholder: str = "", *, script_name: str | None = None
) -> gr.HTML:
    """Create a panel for results and errors. It is hidden while it has no content."""
    return create_html(
        rendering.render_placeholder(placeholder) if placeholder else "",
        element_id=element_id,
        css_class="s-panel",
        template=PANEL_TEMPLATE,
        script_name=script_name,
    )


def create_action_buttons(run_label: str) -> tuple[gr.Button, gr.Button]:
    """Create a row with a tab's run button and its example button."""
    with gr.Row():
        run_button = gr.Button(run_label, variant="primary", min_width=MIN_BUTTON_WIDTH_PX)
        example_button = gr.Button("Try an example", min_width=MIN_BUTTON_WIDTH_PX)
    return run_button, example_button
