import numpy as np
import pytest
from label_builders import write_file
from photo_builders import (
    MAGENTA,
    compute_iou,
    make_cutout,
    make_ring_mask,
    make_sea_image,
    make_spill_image,
    save_image,
    select_color,
    write_dataset,
)

from slickscope import photo
from slickscope.core.errors import InputError
from slickscope.photo.io.discovery import find_photos


def write_mask_dataset(directory):
    write_dataset(directory, [make_spill_image(0), make_spill_image(1)])


def write_yolo_dataset(directory):
    for seed in range(2):
        save_image(directory / f"{seed}.png", make_sea_image(seed))
        write_file(directory / f"{seed}.txt", "0 .1 .1 .5 .1 .5 .5")


def write_cutout_dataset(directory):
    for seed in range(2):
        save_image(directory / f"{seed}.png", make_cutout(seed))


@pytest.mark.parametrize(
    "write_dataset", [write_mask_dataset, write_yolo_dataset, write_cutout_dataset]
)
def test_outputs_inside_dataset_are_not_inputs(tmp_path, detector, write_dataset):
    write_dataset(tmp_path)
    audit_before = photo.audit(tmp_path)
    paths_before = find_photos([tmp_path])

    audit_before.write(tmp_path / "audit")
    photo.write(photo.detect(make_sea_image(), model=detector), tmp_path / "results/a")
    photo.synthesize(
        tmp_path,
        tmp_path / "output",
        backgrounds=[make_sea_image(9)],
        count=2,
        size="64x48",
        split="1,0",
    )

    audit_after = photo.audit(tmp_path)
    assert audit_after.summary["sources"] == audit_before.summary["sources"]
    (error,) = audit_after.errors
    assert error.startswith("output: ")
    assert "synthetic" in error
    assert find_photos([tmp_path]) == paths_before


def test_archive_is_rejected(tmp_path):
    with pytest.raises(InputError, match=r"dataset\.zip: .*extract"):
        photo.audit(write_file(tmp_path / "dataset.zip", b"PK"))


def test_pair_accepts_paths(tmp_path):
    pixels, mask = make_spill_image()
    paths = (save_image(tmp_path / "a.png", pixels), save_image(tmp_path / "b.png", mask))
    assert photo.audit([paths]).summary == photo.audit([(pixels, mask)]).summary


def test_only_paper_method_labels_photos_with_rembg(
    tmp_path, monkeypatch, make_synthetic_set, unaugmented_paper_settings
):
    save_image(tmp_path / "a.jpg", make_spill_image()[0])
    with pytest.raises(InputError, match=r"a\.jpg: .*no label"):
        make_synthetic_set(tmp_path)

    monkeypatch.setattr(
        "slickscope.photo.preprocessing.matting.predict_alpha_matte",
        lambda pixels: np.where(select_color(pixels, MAGENTA), 255, 0).astype(np.uint8),
    )
    pixels, class_map = make_synthetic_set(
        tmp_path, [make_sea_image()], crop="no", **unaugmented_paper_settings
    )[0]
    assert compute_iou(select_color(pixels, MAGENTA), class_map > 0) > 0.9


def test_mask_background_color_is_not_treated_as_oil(make_synthetic_set):
    red_on_white = np.where(make_ring_mask()[..., None], (255, 0, 0), 255).astype(np.uint8)
    with pytest.raises(InputError) as raised:
        make_synthetic_set([[make_spill_image()[0], red_on_white]])
    assert raised.value.parameter == "classes"
