"""Create the Gradio control for one setting, from its declared default, range and help text."""

from collections.abc import Callable
from dataclasses import Field, dataclass
from functools import partial
from typing import Any

import gradio as gr

from slickscope.app.command_lines import RANGE_METAVAR, format_value
from slickscope.core.errors import UsageError
from slickscope.core.settings import Option, get_option, parse_time
from slickscope.core.validation import list_union_members

type InputComponent = gr.Checkbox | gr.Number | gr.Radio | gr.Slider | gr.Textbox

AUTOMATIC_CHOICE = "automatic"  # represents None
TIME_PLACEHOLDER = "such as 2026-06-01T12:00:00Z"
RANGE_DECIMALS = 3


@dataclass(frozen=True)
class Control:
    """The components of one setting, and the conversions between their values and its value."""

    components: list[InputComponent]
    to_setting: Callable[..., object] = lambda value: value
    to_component_values: Callable[[Any], list[object]] = lambda value: [value]


def create_control(setting: Field[Any], default: object, label: str, help_text: str) -> Control:
    """Create the control that suits the type and the constraints of `setting`."""
    option = get_option(setting)
    if option.metavar == RANGE_METAVAR:
        return _create_range_control(option, default, label, help_text)
    if option.choices:
        choices = [AUTOMATIC_CHOICE, *option.choices] if default is None else list(option.choices)
        value = AUTOMATIC_CHOICE if default is None else str(default)
        radio = gr.Radio(choices, value=value, label=label, info=help_text)
        return Control([radio], lambda choice: None if choice == AUTOMATIC_CHOICE else choice)
    if isinstance(default, bool):
        return Control([gr.Checkbox(default, label=label, info=help_text)])
    if isinstance(default, float) and option.low is not None and option.high == 1:
        slider = gr.Slider(
            option.low, option.high, default, step=0.01, label=label, info=help_text, buttons=[]
        )
        return Control([slider])
    return _create_text_control(setting, default, label, help_text)


def _create_text_control(
    setting: Field[Any], default: object, label: str, help_text: str
) -> Control:
    """Create a text box. Numbers use one too, because `gr.Number` displays None as 0."""
    option = get_option(setting)
    to_setting: Callable[[str], object]
    if option.low is None or option.parse:
        placeholder = TIME_PLACEHOLDER if option.parse is parse_time else option.metavar
        to_setting = str.strip
    else:
        placeholder = f"from {option.low:g}" + (f" to {option.high:.0f}" if option.high else "")
        to_setting = partial(_parse_number, setting)
    text = "" if default is None else format_value(default, option.metavar)
    textbox = gr.Textbox(text, label=label, info=help_text, placeholder=placeholder, max_lines=1)
    return Control([textbox], to_setting)


def _parse_number(setting: Field[Any], text: str) -> float | None:
    if not text.strip():
        return None
    is_integer = int in list_union_members(setting.type)
    try:
        return int(text) if is_integer else float(text)
    except ValueError:
        expected = "an integer, such as 15" if is_integer else "a number, such as 1500 or 2.5"
        raise UsageError(f"`{setting.name}`: expected {expected}, got {text!r}.") from None


@dataclass(frozen=True)
class RangeConverter:
    """Converts between a (minimum, maximum) range and the center and radius that the page shows."""

    lower_bound: float
    upper_bound: float
    is_optional: bool  # whether a third component, a checkbox, selects the value None

    def to_setting(
        self, center: float | None, radius: float | None, *checkbox_values: bool
    ) -> tuple[float, float] | None:
        """Return the range clipped to the bounds. A center outside them is left to be rejected."""
        if center is None or any(checkbox_values):
            return None
        minimum = center
        maximum = center
        if radius and self.lower_bound <= center <= self.upper_bound:
            minimum = max(center - abs(radius), self.lower_bound)
            maximum = min(center + abs(radius), self.upper_bound)
        return round(minimum, RANGE_DECIMALS), round(maximum, RANGE_DECIMALS)

    def to_center_and_radius(self, value: object) -> tuple[float, float]:
        if not isinstance(value, tuple):
            return self.lower_bound, 0
        minimum, maximum = value
        center = round((minimum + maximum) / 2, RANGE_DECIMALS)
        radius = round((maximum - minimum) / 2, RANGE_DECIMALS)
        return center, radius

    def to_component_values(self, value: object) -> list[object]:
        center, radius = self.to_center_and_radius(value)
        return [center, radius, value is None] if self.is_optional else [center, radius]


def _create_range_control(option: Option, default: object, label: str, help_text: str) -> Control:
    """Create a slider for the center, a ± field for the radius, and a checkbox for None."""
    lower_bound = option.low or 0
    upper_bound = option.high or 0
    converter = RangeConverter(lower_bound, upper_bound, is_optional=default is None)
    center, radius = converter.to_center_and_radius(default)
    step = _select_slider_step(upper_bound)
    with gr.Row(elem_classes=["s-range"]):
        slider = gr.Slider(
            lower_bound,
            upper_bound,
            center,
            step=step,
            label=label,
            info=_remove_bounds_sentence(help_text, upper_bound),
            buttons=[],
        )
        radius_field = gr.Number(radius, step=step, label="±")
        components: list[InputComponent] = [slider, radius_field]
        if converter.is_optional:
            checkbox = gr.Checkbox(value=True, label="Random")
            # Editing the range unchecks the box, without a request to the server.
            gr.on([slider.input, radius_field.input], None, None, checkbox, js="() => false")
            components.append(checkbox)
    return Control(components, converter.to_setting, converter.to_component_values)


def _select_slider_step(upper_bound: float) -> float:
    """Return a step that gives a slider a few hundred positions."""
    if upper_bound <= 3:
        return 0.01
    if upper_bound <= 20:
        return 0.1
    return 1


def _remove_bounds_sentence(help_text: str, upper_bound: float) -> str:
    """Remove a final sentence that states the bounds, which the slider already displays."""
    description, separator, last_sentence = help_text.rpartition(". ")
    return f"{description}." if separator and f"{upper_bound:g}" in last_sentence else help_text
