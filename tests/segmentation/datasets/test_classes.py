import pytest

from slickscope.core.errors import InputError
from slickscope.segmentation.datasets.classes import select_oil_classes


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        (["ölfilm", "_background_"], {"ölfilm"}),
        (["Oil", "rainbow", "ships", "no oil", "look-alike"], {"Oil", "rainbow"}),
        (["land"], set()),
    ],
)
def test_select_oil_classes_infers_classes_from_names(names, expected):
    assert select_oil_classes(names) == expected


def test_select_oil_classes_returns_requested_classes():
    assert select_oil_classes(["1", "2"], ["2"]) == {"2"}


def test_select_oil_classes_rejects_absent_requested_class():
    with pytest.raises(InputError, match="'3'") as raised:
        select_oil_classes(["1", "2"], ["3"])
    assert raised.value.parameter == "classes"


@pytest.mark.parametrize("names", [["1", "2"], ["oil", "oil boom"], ["oil", "OilTanker"]])
def test_select_oil_classes_rejects_ambiguous_names(names):
    with pytest.raises(InputError) as raised:
        select_oil_classes(names)
    assert raised.value.parameter == "classes"
