from annotationlib import Format
from dataclasses import fields
from inspect import Parameter, signature

import pytest

from slickscope import photo
from slickscope.photo import settings
from slickscope.photo.synthesis.settings import SynthesisSettings


@pytest.mark.parametrize(
    ("function", "settings_type"),
    [
        (photo.audit, settings.LabelSettings),
        (photo.compare, settings.CompareSettings),
        (photo.detect, settings.DetectSettings),
        (photo.evaluate, settings.EvaluateSettings),
        (photo.outline, settings.OutlineSettings),
        (photo.simulate, settings.SimulateSettings),
        (photo.synthesize, SynthesisSettings),
        (photo.SyntheticSet, SynthesisSettings),
        (photo.train, settings.TrainSettings),
    ],
)
def test_each_setting_is_keyword_with_same_default(function, settings_type):
    parameters = signature(function, annotation_format=Format.STRING).parameters
    for setting in fields(settings_type):
        assert parameters[setting.name].kind is Parameter.KEYWORD_ONLY
        assert parameters[setting.name].default == setting.default
