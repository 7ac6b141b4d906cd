"""The Jinja environment. Every value is escaped, so that user-supplied names remain text."""

import re
from functools import cache

import jinja2

from slickscope.core.errors import format_plain_message
from slickscope.core.formatting import format_confidence, format_percentage
from slickscope.report import formatting

GENERATOR_NAME = "Slickscope report"
SENSOR_COLORS = {"radar": "e8590c", "hyperspectral": "6741d9", "photo": "087f5b"}  # hexadecimal RGB
# A date, a time or a quantity with its unit, within which a line must not wrap.
NONBREAKING_PATTERN = re.compile(r"(\d{4}-\d\d-\d\d|\d\d:\d\d UTC|[\d,.]+ k?m[²³])")


def render_template(template_name: str, **context: object) -> str:
    return _get_environment().get_template(template_name).render(context)


@cache
def _get_environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("slickscope.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals.update(generator_name=GENERATOR_NAME, sensor_colors=SENSOR_COLORS)
    environment.filters.update(
        format_area=formatting.format_optional_area,
        format_confidence=format_confidence,
        format_count=formatting.format_count,
        format_fraction=formatting.format_fraction,
        format_integer="{:,}".format,
        format_length=formatting.format_length,
        format_list=formatting.format_list,
        format_message=format_plain_message,
        format_percentage=format_percentage,
        format_position=formatting.format_position,
        format_sentence=formatting.format_sentence,
        format_svg_percent="{:.2f}%".format,
        format_time=formatting.format_time,
        format_volume=formatting.format_volume,
        split_nonbreaking=NONBREAKING_PATTERN.split,
    )
    return environment
