"""The paper's synthesis as a user would script it, with Pillow and NumPy or with albumentations.

Both variants cache their decoded inputs, draw from the ranges of `--method paper`, and write a
JPEG, a mask and a YOLO label at 1280 x 720. Neither detects duplicates, preserves holes in the
polygons or writes COCO. This script also runs in the peers' environment, without Slickscope.
"""

import argparse
import os
from functools import cache, partial
from multiprocessing import Pool
from pathlib import Path

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageEnhance, ImageFilter, ImageOps

IMAGE_SIZE = (1280, 720)
JPEG_QUALITY = 92
# The ranges of `--method paper`.
SCALE_RANGE = (0.2, 0.7)
CROP_SIDE_RANGE_PX = (10, 500)
ENHANCEMENT_RANGE = (0.5, 3)
MAX_NOISE_STD = 25
MAX_BLUR_SIGMA_PX = 20


@cache
def list_images(directory, pattern):
    return sorted(directory.glob(pattern))


@cache
def load_cutout(path):
    """Return the RGBA spill of DATASET/images/SPLIT/NAME.jpg, cropped to its YOLO polygons."""
    image = Image.open(path).convert("RGB")
    mask = Image.new("L", image.size)
    label_path = path.parents[2] / "labels" / path.parent.name / f"{path.stem}.txt"
    for line in label_path.read_text().splitlines():
        vertices = np.array(line.split()[1:], float).reshape(-1, 2) * image.size
        ImageDraw.Draw(mask).polygon(vertices.ravel().tolist(), fill=255)
    image.putalpha(mask)
    return image.crop(mask.getbbox())


@cache
def load_background(path):
    return ImageOps.fit(Image.open(path).convert("RGB"), IMAGE_SIZE)


def draw_sources(rng, arguments):
    """Return a cutout, a background, and the size to which the cutout is scaled."""
    spill_paths = list_images(arguments.dataset, "images/*/*.jpg")
    background_paths = list_images(arguments.backgrounds, "*.jpg")
    cutout = load_cutout(spill_paths[rng.integers(len(spill_paths))])
    background = load_background(background_paths[rng.integers(len(background_paths))])
    scale = rng.uniform(*SCALE_RANGE) * IMAGE_SIZE[0] / max(cutout.size)
    return cutout, background, [max(round(side * scale), 1) for side in cutout.size]


def draw_crop_box(rng, probability):
    """Return (left, top, right, bottom), or None for no crop."""
    if rng.random() >= probability:
        return None
    size = rng.integers(*CROP_SIDE_RANGE_PX, size=2, endpoint=True)
    corner = rng.integers(IMAGE_SIZE - size + 1)
    return (*corner.tolist(), *(corner + size).tolist())


def synthesize_with_pillow(rng, arguments):
    cutout, background, size = draw_sources(rng, arguments)
    cutout = cutout.resize(size, Image.LANCZOS)
    for flip in (ImageOps.mirror, ImageOps.flip):
        if rng.random() < 0.5:
            cutout = flip(cutout)
    cutout = cutout.rotate(rng.uniform(0, 360), Image.BILINEAR, expand=True)
    corner = [round(rng.random() * slack) for slack in np.subtract(IMAGE_SIZE, cutout.size)]
    image = background.copy()
    image.paste(cutout, corner, cutout)
    mask = Image.new("L", IMAGE_SIZE)
    mask.paste(cutout.getchannel("A"), corner)

    crop_box = draw_crop_box(rng, arguments.crop_probability)
    if crop_box is None:
        image = adjust_with_pillow(rng, image)
    else:
        image = adjust_with_pillow(rng, image.crop(crop_box)).resize(IMAGE_SIZE, Image.BILINEAR)
        mask = mask.crop(crop_box).resize(IMAGE_SIZE, Image.NEAREST)
    return image, np.asarray(mask) > 127


def adjust_with_pillow(rng, image):
    noise = rng.normal(0, rng.uniform(0, MAX_NOISE_STD), (image.height, image.width, 3))
    image = Image.fromarray((np.asarray(image) + noise).clip(0, 255).astype(np.uint8))
    image = image.filter(ImageFilter.GaussianBlur(rng.uniform(0, MAX_BLUR_SIGMA_PX)))
    for enhancer in (ImageEnhance.Sharpness, ImageEnhance.Contrast):
        image = enhancer(image).enhance(rng.uniform(*ENHANCEMENT_RANGE))
    if rng.random() < 0.5:
        pixels = np.asarray(image, np.float32)
        means = pixels.mean(axis=(0, 1)) + 1e-3
        image = Image.fromarray((pixels * (means.mean() / means)).clip(0, 255).astype(np.uint8))
    return ImageOps.equalize(image) if rng.random() < 0.5 else image


@cache
def create_albumentations_pipelines():
    """Return the geometric pipeline for a cutout and the photometric one for an image."""
    os.environ["NO_ALBUMENTATIONS_UPDATE"] = "1"
    import albumentations

    cv2.setNumThreads(1)
    geometric = [
        albumentations.HorizontalFlip(),
        albumentations.VerticalFlip(),
        albumentations.Affine(rotate=(0, 360), fit_output=True, p=1),
    ]
    photometric = [
        albumentations.GaussNoise((0, MAX_NOISE_STD / 255), p=1),
        albumentations.GaussianBlur(0, (0.1, MAX_BLUR_SIGMA_PX), p=1),
        albumentations.Sharpen(p=1),
        albumentations.RandomBrightnessContrast(0, (-0.5, 1), p=1),
        albumentations.Lambda(image=apply_white_balance, p=0.5),
        albumentations.Equalize(p=0.5),
    ]
    return albumentations.Compose(geometric, seed=0), albumentations.Compose(photometric, seed=0)


def apply_white_balance(image, **_parameters):
    means = np.maximum(cv2.mean(image)[:3], 1)
    return cv2.transform(image, np.diag(means.mean() / means))


def synthesize_with_albumentations(rng, arguments):
    """albumentations cannot paste a rotated cutout, so that step uses OpenCV."""
    cutout, background, size = draw_sources(rng, arguments)
    geometric, photometric = create_albumentations_pipelines()
    width, height = IMAGE_SIZE
    scaled = cv2.resize(np.asarray(cutout), size, interpolation=cv2.INTER_LANCZOS4)
    rgba = geometric(image=scaled)["image"][:height, :width]
    top, left = rng.integers(np.subtract((height, width), rgba.shape[:2]) + 1)
    window = np.s_[top : top + rgba.shape[0], left : left + rgba.shape[1]]
    alpha = rgba[..., 3] / np.float32(255)
    image = np.array(background)
    image[window] = cv2.blendLinear(rgba[..., :3], image[window], alpha, 1 - alpha)
    mask = np.zeros((height, width), np.uint8)
    mask[window] = alpha > 0.5

    crop_box = draw_crop_box(rng, arguments.crop_probability)
    if crop_box is None:
        image = photometric(image=image)["image"]
    else:
        left, top, right, bottom = crop_box
        window = np.s_[top:bottom, left:right]
        image = cv2.resize(photometric(image=image[window].copy())["image"], IMAGE_SIZE)
        mask = cv2.resize(mask[window], IMAGE_SIZE, interpolation=cv2.INTER_NEAREST)
    return Image.fromarray(image), mask > 0


SYNTHESIZERS = {"pillow": synthesize_with_pillow, "albumentations": synthesize_with_albumentations}


def write_image(arguments, index):
    image, mask = SYNTHESIZERS[arguments.library](np.random.default_rng(index), arguments)
    mask = mask.view(np.uint8)
    image.save(arguments.output_directory / f"{index}.jpg", quality=JPEG_QUALITY)
    cv2.imwrite(str(arguments.output_directory / f"{index}.png"), mask)
    contours, _ = cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    lines = []
    for contour in contours:
        coordinates = " ".join(f"{value:.6f}" for value in (contour / IMAGE_SIZE).ravel().tolist())
        lines.append(f"0 {coordinates}\n")
    (arguments.output_directory / f"{index}.txt").write_text("".join(lines))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("library", choices=SYNTHESIZERS)
    parser.add_argument("dataset", type=Path)
    parser.add_argument("backgrounds", type=Path)
    parser.add_argument("output_directory", type=Path)
    parser.add_argument("image_count", type=int)
    parser.add_argument("worker_count", type=int)
    parser.add_argument("crop_probability", type=float)
    arguments = parser.parse_args()
    arguments.output_directory.mkdir(parents=True)
    with Pool(arguments.worker_count) as pool:
        pool.map(partial(write_image, arguments), range(arguments.image_count))


if __name__ == "__main__":
    main()
