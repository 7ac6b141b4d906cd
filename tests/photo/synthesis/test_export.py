import json
import shutil
import subprocess
import sys
from collections import defaultdict

import numpy as np
import pytest
from photo_builders import make_sea_image, save_image, write_dataset
from PIL import Image
from pycocotools.coco import COCO

from slickscope import photo
from slickscope.core.errors import OutputError
from slickscope.segmentation.training.yolo import make_offline_environment

# Prints the IoU between each mask file and the mask that Ultralytics rasterizes from the polygons.
ULTRALYTICS_IOU_SCRIPT = """
import sys

import cv2
from ultralytics.cfg import get_cfg
from ultralytics.data import build_yolo_dataset
from ultralytics.data.utils import check_det_dataset

data = check_det_dataset(sys.argv[1])
config = get_cfg(overrides={"task": "segment", "imgsz": 320, "mask_ratio": 1})
for sample in build_yolo_dataset(config, data["train"], 1, data, mode="val"):
    mask_path = sample["im_file"].replace("images", "masks").removesuffix("jpg") + "png"
    expected = cv2.imread(mask_path, cv2.IMREAD_GRAYSCALE) > 0
    rasterized = sample["masks"].numpy()[0] > 0
    print("iou", (rasterized & expected).sum() / (rasterized | expected).sum())
"""


def read_manifest_lines(directory):
    return [json.loads(line) for line in (directory / "manifest.jsonl").read_text().splitlines()]


def read_files(directory):
    return {path.relative_to(directory): path.read_bytes() for path in directory.rglob("*.*")}


@pytest.fixture
def square_dataset(tmp_path, spills, backgrounds):
    directory = tmp_path / "dataset"
    summary = photo.synthesize(
        spills, directory, backgrounds=backgrounds, count=20, size="320x320", clean=0
    )
    assert summary["images"] == {"train": 16, "val": 2, "test": 2}
    return directory


def test_output_depends_on_seed_but_not_on_worker_count(tmp_path, spills):
    probabilities = dict.fromkeys(("fog", "rain", "glint", "low_light", "stirred"), 0.3)

    def synthesize_files(name, **options):
        photo.synthesize(
            spills, tmp_path / name, count=16, size="160x120", **probabilities, **options
        )
        return read_files(tmp_path / name)

    serial_files = synthesize_files("serial", workers=1)
    assert synthesize_files("parallel", workers=5) == serial_files
    assert synthesize_files("other_seed", seed=1) != serial_files


def test_output_does_not_depend_on_input_location(tmp_path, spills, backgrounds):
    write_dataset(tmp_path / "first/dataset", spills[:2])
    save_image(tmp_path / "first/seas/a.png", backgrounds[0])
    shutil.copytree(tmp_path / "first", tmp_path / "second")
    for root in (tmp_path / "first", tmp_path / "second"):
        options = {"count": 2, "size": "64x48", "split": "1,0"}
        photo.synthesize(root / "dataset", root / "out", backgrounds=root / "seas", **options)

    assert read_files(tmp_path / "first/out") == read_files(tmp_path / "second/out")
    first_line = read_manifest_lines(tmp_path / "first/out")[0]
    assert first_line["background"] == "a.png"
    assert first_line["spills"][0]["source"] in ("images/0.png", "images/1.png")


@pytest.mark.parametrize("split", ["train", "val", "test"])
def test_coco_annotations_match_masks(square_dataset, split):
    coco = COCO(square_dataset / f"annotations/instances_{split}.json")
    assert len(coco.imgs) == len(list((square_dataset / "images" / split).iterdir()))
    for image in coco.dataset["images"]:
        name = image["file_name"]
        mask = Image.open((square_dataset / "masks" / split / name).with_suffix(".png"))
        assert Image.open(square_dataset / "images" / split / name).size == (320, 320)
        assert np.array_equal(sum(map(coco.annToMask, coco.imgToAnns[image["id"]])), mask)


def test_ultralytics_polygons_match_masks(tmp_path, square_dataset, spills):
    command = [sys.executable, "-c", ULTRALYTICS_IOU_SCRIPT, square_dataset / "data.yaml"]
    stdout = subprocess.check_output(command, env=make_offline_environment(tmp_path), text=True)

    ious = [float(line.split()[1]) for line in stdout.splitlines() if line.startswith("iou")]
    assert len(ious) == 16
    assert min(ious) > 0.98

    # The label cache that Ultralytics has written does not prevent an overwrite.
    photo.synthesize(spills, square_dataset, count=1, size="64x64", overwrite=True)
    assert len(list(square_dataset.glob("images/*/*"))) == 1


def test_duplicates_of_source_share_its_split(tmp_path, spills):
    spill_copies = [
        (pixels[20:, :30:-1].copy(), mask[20:, :30:-1].copy()) for pixels, mask in spills
    ]
    backgrounds = [make_sea_image(seed) for seed in range(6)]
    background_copies = [np.flipud(pixels) for pixels in backgrounds]

    photo.synthesize(
        spills + spill_copies,
        tmp_path,
        backgrounds=backgrounds + background_copies,
        count=90,
        size="96x72",
        split="1,1,1",
    )

    splits_by_original = defaultdict(set)
    for line in read_manifest_lines(tmp_path):
        pasted_names = [cutout["source"] for cutout in (*line["spills"], line["decoy"]) if cutout]
        for name in (line["background"], *pasted_names):
            role, number = name.split()  # such as "photo 7", which is a copy of "photo 1"
            splits_by_original[role, int(number) % 6].add(line["split"])
    assert len(splits_by_original) == 12
    assert all(len(splits) == 1 for splits in splits_by_original.values())


def test_test_photos_stay_in_test_split(tmp_path, spills, backgrounds):
    dataset = write_dataset(tmp_path / "dataset", spills[:4], "train")
    write_dataset(dataset, spills[4:], "test")

    photo.synthesize(dataset, tmp_path / "out", backgrounds=backgrounds, count=60, size="96x72")

    for line in read_manifest_lines(tmp_path / "out"):
        for cutout in line["spills"]:
            assert cutout["source"].startswith("images/test/") == (line["split"] == "test")


def test_existing_directory_is_protected(tmp_path, spills, backgrounds):
    def synthesize_dataset(dataset=spills, **options):
        photo.synthesize(
            dataset, tmp_path, backgrounds=backgrounds, count=3, size="64x64", **options
        )

    synthesize_dataset()
    with pytest.raises(OutputError) as raised:
        synthesize_dataset()
    assert raised.value.parameter == "overwrite"
    with pytest.raises(OutputError, match="contains the input"):
        synthesize_dataset(tmp_path, overwrite=True)

    user_path = save_image(tmp_path / "images/train/user.jpg", backgrounds[0])
    with pytest.raises(OutputError, match=r"user\.jpg"):
        synthesize_dataset(overwrite=True)
    assert user_path.exists()
