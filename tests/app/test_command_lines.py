"""The command lines that the app displays."""

import pytest

from slickscope.app.command_lines import format_settings
from slickscope.photo.settings import OutlineSettings
from slickscope.photo.synthesis.settings import SynthesisSettings


@pytest.mark.parametrize(
    ("settings", "expected_options"),
    [
        (SynthesisSettings(), ""),
        (
            SynthesisSettings(crop=0, crop_width=50, size="64x32"),
            "--size 64x32 --crop 0 --crop-width 50",
        ),
        (
            OutlineSettings(
                time="2026-06-01T14:00+02:00", appearance="oil=sheen", brush="3,1,2/-4,5,6"
            ),
            "--time 2026-06-01T12:00:00Z --appearance oil=1 --brush 3,1,2/-4,5,6",
        ),
    ],
)
def test_format_settings_emits_only_required_options(settings, expected_options):
    assert format_settings(settings) == expected_options.split()
