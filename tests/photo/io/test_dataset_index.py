import pytest
from photo_builders import make_ring_mask, make_sea_image, save_image, write_dataset
from PIL import Image
from PIL.ExifTags import Base

from slickscope.core.errors import InputError
from slickscope.photo.settings import NetworkSettings
from slickscope.photo.training.data import prepare_training_data


def test_labelled_spills_are_excluded_from_backgrounds(tmp_path, spills, make_synthetic_set):
    write_dataset(tmp_path, spills[:2])
    with pytest.raises(InputError, match=r"0\.png \(and 1 more\)") as raised:
        make_synthetic_set(tmp_path, tmp_path)
    assert raised.value.parameter == "backgrounds"

    background_path = save_image(tmp_path / "seas/a.png", make_sea_image())
    warnings = []
    data = prepare_training_data(tmp_path, tmp_path, NetworkSettings(), warnings.append)
    assert [record.path for record in data.backgrounds] == [background_path]
    assert "labelled spill" in warnings[0]


def test_invalid_files_are_reported_and_skipped(tmp_path, spills, backgrounds, make_synthetic_set):
    dataset = write_dataset(tmp_path / "dataset", spills[:3])
    exif = Image.Exif()
    exif[Base.Orientation] = 6
    save_image(dataset / "images/rotated.jpg", spills[3][0], exif=exif)
    save_image(dataset / "masks/rotated.png", make_ring_mask())
    save_image(dataset / "masks/orphan.png", make_ring_mask())
    valid_path = save_image(tmp_path / "seas/valid.jpg", backgrounds[0])
    (tmp_path / "seas/short.jpg").write_bytes(valid_path.read_bytes()[:900])

    warnings = []
    make_synthetic_set(dataset, tmp_path / "seas", warn=warnings.append)

    orphan_warning, size_warning, truncation_warning = warnings
    assert "orphan.png: " in orphan_warning
    assert "rotated.png: " in size_warning
    assert "240 x 320" in size_warning
    assert "short.jpg: " in truncation_warning
    assert "truncated" in truncation_warning


def test_masks_of_ones_and_of_white_share_one_class(spills, make_synthetic_set):
    images = make_synthetic_set(
        [(spills[0][0], make_ring_mask().astype(int)), spills[1]], clean="no"
    )
    assert images.classes == ("oil",)
    pasted_sources = {
        spill["source"]
        for index in range(len(images))
        for spill in images.render_image(index).metadata["spills"]
    }
    assert pasted_sources == {"photo 1", "photo 2"}
