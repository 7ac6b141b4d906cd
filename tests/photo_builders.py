"""Builders of test photos with known pixels, and an independent renderer of camera geometry."""

import io

import cv2
import numpy as np
from PIL import Image
from PIL.ExifTags import GPS, IFD, Base

from slickscope.core.model_files import Model

MAGENTA = (255, 0, 255)
YELLOW = (255, 255, 0)
BROWN = (120, 70, 30)
SEA_COLOR = (20, 70, 110)
SKY_COLOR = (170, 200, 240)

# The camera of `render_disc` and `save_dji_photo`.
DJI_IMAGE_SIZE = (800, 600)
DJI_FOCAL_PX = 600
DJI_FOCAL_35MM = 26
DJI_ALTITUDE_M = 100
DJI_LONLAT = (-70, -30)


def make_sea_image(seed=0, size=(320, 240), horizon=0.0):
    """Return textured water, with sky in the top fraction `horizon` of the rows."""
    width, height = size
    noise = np.random.default_rng(seed).normal(0, 7, (height // 3, width // 6))
    waves = cv2.resize(noise, size, interpolation=cv2.INTER_CUBIC)
    pixels = np.add(SEA_COLOR, waves[..., None]).astype(np.uint8)
    pixels[: int(horizon * height)] = SKY_COLOR
    return pixels


def make_ring_mask():
    """Return a 320 x 240 mask of an ellipse with a hole and a thin tail."""
    mask = np.zeros((240, 320), np.uint8)
    cv2.ellipse(mask, (140, 120), (80, 50), 20, 0, 360, 1, cv2.FILLED)
    cv2.circle(mask, (130, 115), 22, 0, cv2.FILLED)
    cv2.line(mask, (200, 140), (290, 200), 1, 3)
    return mask > 0


def make_spill_image(seed=0, color=MAGENTA):
    """Return an image of a uniformly colored slick on water, and its mask."""
    mask = make_ring_mask()
    pixels = make_sea_image(100 + seed)
    pixels[mask] = color
    return pixels, mask


def make_cutout(seed=0, color=MAGENTA):
    """Return an RGBA image in which only the slick is opaque."""
    pixels, mask = make_spill_image(seed, color)
    return np.dstack([pixels, np.where(mask, 255, 0).astype(np.uint8)])


def make_smooth_spill():
    """Return an image of a brown slick with slightly blurred edges."""
    pixels, _ = make_spill_image(0, BROWN)
    return cv2.GaussianBlur(pixels, (0, 0), 0.7)


def select_color(pixels, color):
    """Return the pixels that are closer to `MAGENTA` or `YELLOW` than to the water."""
    has_high_red = pixels[..., 0] > 137
    return has_high_red & (np.abs(pixels[..., 1:] - np.array(color[1:])).max(axis=-1) < 110)


def compute_iou(first_mask, second_mask):
    return (first_mask & second_mask).sum() / (first_mask | second_mask).sum()


def compute_max_difference(image, reference):
    """Compare two images, ignoring a border of two pixels."""
    return np.abs(image.astype(int) - np.asarray(reference))[2:-2, 2:-2].max()


def save_image(path, pixels, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(pixels).save(path, **options)
    return path


def encode_image(image_format, **options):
    """Return the bytes of a 60 x 40 image."""
    buffer = io.BytesIO()
    Image.fromarray(make_sea_image(size=(60, 40))).save(buffer, image_format, **options)
    return buffer.getvalue()


def write_dataset(directory, pairs, split=""):
    """Write (image, mask) pairs as a dataset."""
    for index, (pixels, mask) in enumerate(pairs):
        save_image(directory / "images" / split / f"{index}.png", pixels)
        save_image(directory / "masks" / split / f"{index}.png", mask)
    return directory


def write_video(path, codec, frame_count=60, oil_frames=range(10, 20)):
    """Write a video of 10 frames per second, and return its bytes."""
    writer = cv2.VideoWriter(str(path), cv2.VideoWriter_fourcc(*codec), 10, (320, 240))
    water_frame = make_sea_image() * np.uint8([0, 1, 1])
    oil_frame, _ = make_spill_image()
    for index in range(frame_count):
        frame = oil_frame if index in oil_frames else water_frame
        writer.write(cv2.cvtColor(frame, cv2.COLOR_RGB2BGR))
    writer.release()
    return path.read_bytes()


def render_disc(center_m, radius_m, pitch_deg, yaw_deg=0, roll_deg=0):
    """Render a magenta disc on the water. `center_m` is east and north of the camera's nadir."""
    angles = np.linspace(0, 2 * np.pi, 720)
    east = center_m[0] + radius_m * np.cos(angles)
    north = center_m[1] + radius_m * np.sin(angles)
    pitch, yaw, roll = np.radians([pitch_deg, yaw_deg, roll_deg])
    right = east * np.cos(yaw) - north * np.sin(yaw)
    forward = east * np.sin(yaw) + north * np.cos(yaw)
    depth = forward * np.cos(pitch) - DJI_ALTITUDE_M * np.sin(pitch)
    down = forward * np.sin(pitch) + DJI_ALTITUDE_M * np.cos(pitch)
    x = right * np.cos(roll) + down * np.sin(roll)
    y = down * np.cos(roll) - right * np.sin(roll)
    points = np.column_stack([x, y]) / depth[:, None] * DJI_FOCAL_PX + np.divide(DJI_IMAGE_SIZE, 2)

    width, height = DJI_IMAGE_SIZE
    supersampled = np.zeros((4 * height, 4 * width), np.uint8)
    cv2.fillPoly(supersampled, [(4 * points - 0.5).round().astype(np.int32)], 255)
    coverage = cv2.resize(supersampled, DJI_IMAGE_SIZE, interpolation=cv2.INTER_AREA)
    pixels = make_sea_image(size=DJI_IMAGE_SIZE)
    pixels[coverage > 160] = MAGENTA
    return pixels


def save_dji_photo(path, pixels, *, declared_size=DJI_IMAGE_SIZE, orientation=1, **xmp_tags):
    exif = Image.Exif()
    exif[Base.Orientation] = orientation
    exif.get_ifd(IFD.Exif).update(
        {
            Base.FocalLengthIn35mmFilm: DJI_FOCAL_35MM,
            Base.ExifImageWidth: declared_size[0],
            Base.ExifImageHeight: declared_size[1],
        }
    )
    exif.get_ifd(IFD.GPSInfo).update(
        {
            GPS.GPSLatitudeRef: "S",
            GPS.GPSLatitude: (float(-DJI_LONLAT[1]), 0.0, 0.0),
            GPS.GPSLongitudeRef: "W",
            GPS.GPSLongitude: (float(-DJI_LONLAT[0]), 0.0, 0.0),
        }
    )
    xmp_tags = {"RelativeAltitude": f"{DJI_ALTITUDE_M:+.2f}", "GimbalYawDegree": 0, **xmp_tags}
    attributes = " ".join(f'drone-dji:{name}="{value}"' for name, value in xmp_tags.items())
    xmp = f"<rdf:Description {attributes}/>".encode()
    return save_image(path, pixels, exif=exif, xmp=xmp, quality=98, subsampling=0)


def make_color_detector(class_names=("oil",)):
    """Return a detector whose first class is magenta and whose second class is yellow."""
    from slickscope.photo.models.detector import PhotoDetector

    colors = np.array([MAGENTA, YELLOW][: len(class_names)])

    def predict_scores(pixels):
        distances = np.array([np.abs(pixels - color).max(axis=2) for color in colors])
        return (distances < 100).astype(np.float32)

    return PhotoDetector(
        "dinov2-small", predict_scores, class_names, threshold=0.5, min_peak_probability=0.7
    )


def make_color_model():
    """Return a model whose network detects the pixels with more red than green."""
    import onnx.parser

    graph = onnx.parser.parse_model("""
        <ir_version: 8, opset_import: ["" : 18]>
        red (float[1, 3, 210, 280] images) => (float[1, 1, 210, 280] scores)
        <float[1, 3, 1, 1] weights = {0.2, -0.2, 0.0}>
        { logits = Conv(images, weights)  scores = Sigmoid(logits) }
    """)
    return Model(
        sensor="photo",
        method="default",
        preprocessing={"view_px": [280, 210]},
        parameters={"network": "dinov2-small", "classes": ["oil"], "threshold": 0.3, "peak": 0.4},
        training_data=[],
        scores={},
        members={"network.onnx": graph.SerializeToString()},
    )
