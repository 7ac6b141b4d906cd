import numpy as np

from slickscope import radar
from slickscope.core.masks import OIL


def test_stages_collects_images_in_order_without_changing_result(tmp_path):
    radar.simulate(tmp_path / "dataset", count=1, seed=2)
    recording_directory = tmp_path / "dataset/recordings/scene001"
    stages = radar.Stages()
    detection = radar.detect(recording_directory, show=stages)
    images = stages.pictures()
    assert list(images) == [
        "Azimuth-range image",
        "Denoising",
        "Grey correction",
        "Contrast enhancement",
        "Regions",
        "Threshold",
        "Specks and wake removed",
    ]
    for image in images.values():
        assert image.dtype == np.uint8
        assert np.ptp(image) > 100
    assert np.array_equal(images["Specks and wake removed"], radar.detect(recording_directory).mask)
    assert images["Threshold"][detection.mask == OIL].mean() > 250
