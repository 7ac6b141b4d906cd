"""The Photos tab."""

from photo_builders import (
    compute_iou,
    make_color_model,
    make_ring_mask,
    make_spill_image,
    save_image,
)
from PIL import ExifTags, Image

from slickscope.core.masks import OIL

CANVAS_IMAGE = "#annotator-photo img"
ROTATE_90_CLOCKWISE = 6  # EXIF orientation
SCALE = 8  # of the test photo relative to `ring()`, so that the page must downscale it


def write_large_rotated_photo(path):
    pixels, _ = make_spill_image(color=(70, 50, 30))
    image = Image.fromarray(pixels)
    image = image.resize((image.width * SCALE, image.height * SCALE))
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = ROTATE_90_CLOCKWISE
    image.rotate(90, expand=True).save(path, exif=exif)
    return path


def downsample_image(image):
    return image[SCALE // 2 :: SCALE, SCALE // 2 :: SCALE]


def test_example_is_outlined(app):
    app.open_tab("Photos")
    app.click_button("Try an example")
    app.expect_text("#photos .s-verdict", "Oil: 1 slick")


def test_annotations_use_full_resolution_upright_coordinates(app, tmp_path, run_commands):
    app.open_tab("Photos")
    app.upload_files("photo", write_large_rotated_photo(tmp_path / "rotated.jpg"))
    app.expect_text("#photos", "Draw a box")
    app.drag_on_image(CANVAS_IMAGE, (0.95, 0.92), (0.12, 0.16))
    app.click_button("Oil point")
    app.drag_on_image(CANVAS_IMAGE, (185 / 320, 135 / 240))
    app.click_button("Brush")
    app.drag_on_image(CANVAS_IMAGE, (0.1, 0.8), (0.1, 0.9))
    app.click_button("Undo")
    app.drag_on_image(CANVAS_IMAGE, (0.6, 0.06), (0.9, 0.06))
    app.click_button("Outline")
    app.expect_text("#photos .s-command", "rotated.jpg")

    is_oil = downsample_image(app.download_image("mask.png")) == OIL
    assert compute_iou(is_oil[30:], make_ring_mask()[30:]) > 0.88
    assert is_oil[12:17, 195:285].all()  # the brush stroke
    assert not is_oil[:30, :180].any()
    cutout_alpha = downsample_image(app.download_image("cutout.png"))[..., 3]
    assert ((cutout_alpha > 0) == is_oil).all()
    results = run_commands(app.read_commands("photos"))
    assert app.download_file("mask.png") == (results / "photo/rotated/mask.png").read_bytes()


def test_uploaded_model_detects_oil(app, tmp_path):
    pixels, _ = make_spill_image()
    make_color_model().save(tmp_path / "model.zip")
    app.open_tab("Photos")
    app.upload_files("photo", save_image(tmp_path / "magenta.png", pixels))
    app.click_button("Detect with a model")
    app.upload_files("photo-model", tmp_path / "model.zip")
    app.click_button("Detect", exact=True)
    app.expect_text("#photos .s-command", "detect magenta.png")
    assert "--model model.zip" in app.read_commands("photos")
    assert compute_iou(app.download_image("mask.png") == OIL, make_ring_mask()) > 0.85
