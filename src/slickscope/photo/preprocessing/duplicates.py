"""Near-duplicate detection that is robust to flips, crops, resizing and retouching.

Candidate pairs come from local descriptors (RootSIFT) and from global descriptors (small
thumbnails). Each pair is then verified by aligning the images and correlating their fine detail.
All thresholds are empirical.
"""

from collections import Counter
from collections.abc import Sequence
from functools import reduce
from typing import NamedTuple

import cv2
import numpy as np

from slickscope.core.arrays import AnyArray, BoolArray, Float32Array, UInt8Array
from slickscope.core.execution.parallel import map_parallel
from slickscope.core.execution.thread_limits import limit_blas_threads, limit_opencv_threads
from slickscope.photo.structures.image_record import ImageRecord

# Local descriptors.
MAX_KEYPOINTS = 200
SIFT_CONTRAST_THRESHOLD = 0.01  # a quarter of OpenCV's default, because water has low contrast
DESCRIPTOR_LENGTH = 128
QUANTIZATION_SCALE = 400  # descriptors are multiplied by this and stored as bytes
# The permutation of SIFT's 4 x 4 x 8 bins that corresponds to mirroring the image.
MIRROR_PERMUTATION = np.arange(128).reshape(4, 4, 8)[::-1, :, -np.arange(8) % 8].ravel()

# Candidate pairs from the nearest neighbors of the local descriptors.
PCA_COMPONENT_COUNT = 32
PCA_SAMPLE_COUNT = 10_000
FLANN_INDEX_PARAMETERS = {"algorithm": 1, "trees": 2}  # randomized k-d trees
FLANN_SEARCH_PARAMETERS = {"checks": 24}
NEIGHBOR_COUNT = 5
# A neighbor votes if its squared distance is below either of these limits.
VOTE_DISTANCE_RATIO = 0.5  # relative to the farthest neighbor
VOTE_DISTANCE = 0.1
MIN_VOTES = 4
MAX_CANDIDATES_PER_IMAGE = 8

# Candidate pairs from the global descriptors.
GLOBAL_DESCRIPTOR_SIDE_PX = 12
MIN_GLOBAL_SIMILARITY = 0.98
SIMILARITY_BATCH_SIZE = 256  # images that are compared with all others in one matrix product

# Verification.
MAX_MATCHES = 40
MIN_INLIERS = 5
RANSAC_THRESHOLD_PX = 2
RANSAC_MAX_ITERATIONS = 500
MAX_SCALE = 5  # between the two images, in either direction
MAX_ANISOTROPY = 2.5
MIN_OVERLAP_FRACTION = 0.3
MIN_ALIGNED_CORRELATION = 0.55
MIN_UNALIGNED_CORRELATION = 0.8

type IndexPair = tuple[int, int]


class ImageFeatures(NamedTuple):
    """The contrast-normalized thumbnail of an image, and its keypoints."""

    grayscale: UInt8Array
    keypoints: Float32Array
    descriptors: UInt8Array  # invariant to mirroring


@limit_blas_threads()
@limit_opencv_threads()
def find_duplicate_groups(
    records: Sequence[ImageRecord], workers: int | None = None, *, include_synthetic: bool = False
) -> dict[ImageRecord, int]:
    """Map each record to the index of the first record that shows the same image.

    Synthetic images are skipped unless `include_synthetic` is set: they share their sources with
    many other images of their split, and those sources were split before synthesis.
    """
    indices = [
        index
        for index, record in enumerate(records)
        if include_synthetic or record.data_kind != "implanted"
    ]
    features = list(map_parallel(_extract_features, [records[index] for index in indices], workers))
    pairs = _find_duplicate_pairs(features, workers)
    if not pairs:
        return {record: index for index, record in enumerate(records)}
    from scipy.cluster.hierarchy import DisjointSet  # takes 0.3 s to import

    groups = DisjointSet(range(len(records)))
    for first, second in pairs:
        groups.merge(indices[first], indices[second])
    first_indices: dict[int, int] = {}
    return {
        record: first_indices.setdefault(groups[index], index)
        for index, record in enumerate(records)
    }


def _find_duplicate_pairs(features: list[ImageFeatures], workers: int | None) -> list[IndexPair]:
    if len(features) < 2:
        return []
    pairs = sorted(_find_local_candidates(features) | _find_global_candidates(features))
    verdicts = map_parallel(
        lambda pair: _is_duplicate(features[pair[0]], features[pair[1]]), pairs, workers
    )
    return [pair for pair, is_duplicate in zip(pairs, verdicts, strict=True) if is_duplicate]


def _extract_features(record: ImageRecord) -> ImageFeatures:
    grayscale = cv2.cvtColor(record.decode_thumbnail(), cv2.COLOR_RGB2GRAY)
    grayscale = cv2.normalize(grayscale, None, 0, 255, cv2.NORM_MINMAX)
    sift = cv2.SIFT_create(MAX_KEYPOINTS, contrastThreshold=SIFT_CONTRAST_THRESHOLD)
    keypoints, histograms = sift.detectAndCompute(grayscale, None)
    if histograms is None:
        no_descriptors = np.empty((0, DESCRIPTOR_LENGTH), np.uint8)
        return ImageFeatures(grayscale, np.empty((0, 2), np.float32), no_descriptors)
    root_sift = np.sqrt(histograms / (histograms.sum(axis=1, keepdims=True) + 1))
    # Mirroring swaps the two halves, which preserves their sum and their absolute difference.
    first_half = root_sift[:, : DESCRIPTOR_LENGTH // 2]
    second_half = root_sift[:, MIRROR_PERMUTATION[: DESCRIPTOR_LENGTH // 2]]
    descriptors = cv2.convertScaleAbs(
        np.hstack([first_half + second_half, first_half - second_half]), alpha=QUANTIZATION_SCALE
    )
    return ImageFeatures(grayscale, cv2.KeyPoint_convert(keypoints), descriptors)


def _find_local_candidates(features: list[ImageFeatures]) -> set[IndexPair]:
    """Return the pairs in which several keypoints have a nearest neighbor in the other image."""
    votes = _count_neighbor_votes(features)
    return {
        (min(first, second), max(first, second))
        for first, vote_counts in enumerate(votes)
        for second, vote_count in vote_counts.most_common(MAX_CANDIDATES_PER_IMAGE)
        if vote_count + votes[second][first] >= MIN_VOTES
    }


def _count_neighbor_votes(features: list[ImageFeatures]) -> list[Counter[int]]:
    """For each image, count its keypoints' close neighbors in each other image."""
    votes = [Counter[int]() for _ in features]
    descriptors = np.vstack([image.descriptors for image in features])
    if len(descriptors) <= NEIGHBOR_COUNT:
        return votes
    keypoint_counts = [len(image.keypoints) for image in features]
    image_indices = np.repeat(np.arange(len(features)), keypoint_counts)
    sample = descriptors[:: len(descriptors) // PCA_SAMPLE_COUNT + 1].astype(np.float32)
    components = np.linalg.eigh(np.cov(sample.T))[1][:, -PCA_COMPONENT_COUNT:].astype(np.float32)
    cv2.setRNGSeed(0)  # the k-d trees are randomized
    search_index = cv2.flann_Index(
        np.vstack([image.descriptors @ components for image in features]), FLANN_INDEX_PARAMETERS
    )
    for image_index, image in enumerate(features):
        if not len(image.descriptors):
            continue
        queries = image.descriptors.astype(np.float32)
        neighbors, _ = search_index.knnSearch(
            queries @ components, NEIGHBOR_COUNT + 1, params=FLANN_SEARCH_PARAMETERS
        )
        differences = (descriptors[neighbors] - queries[:, None]) / QUANTIZATION_SCALE
        distances = np.square(differences).sum(axis=2)
        relative_limit = VOTE_DISTANCE_RATIO * distances.max(axis=1, keepdims=True)
        is_close = distances < np.maximum(relative_limit, VOTE_DISTANCE)
        is_in_other_image = image_indices[neighbors] != image_index
        votes[image_index].update(image_indices[neighbors[is_close & is_in_other_image]].tolist())
    return votes


def _find_global_candidates(features: list[ImageFeatures]) -> set[IndexPair]:
    """Pair each image with its most similar one, which covers water too smooth for keypoints."""
    descriptors = np.array([_compute_global_descriptor(image.grayscale) for image in features])
    vectors = descriptors.reshape(len(features), -1)
    pairs = set()
    for start in range(0, len(descriptors), SIMILARITY_BATCH_SIZE):
        batch = descriptors[start : start + SIMILARITY_BATCH_SIZE]
        similarities = reduce(
            np.maximum, (flip.reshape(len(batch), -1) @ vectors.T for flip in _list_flips(batch))
        )
        np.fill_diagonal(similarities[:, start:], 0)
        for first, second in enumerate(similarities.argmax(axis=1).tolist(), start):
            if similarities[first - start, second] > MIN_GLOBAL_SIMILARITY:
                pairs.add((min(first, second), max(first, second)))
    return pairs


def _compute_global_descriptor(grayscale: UInt8Array) -> Float32Array:
    """Return a small thumbnail with zero mean and unit norm."""
    size = (GLOBAL_DESCRIPTOR_SIDE_PX, GLOBAL_DESCRIPTOR_SIDE_PX)
    thumbnail = cv2.resize(grayscale, size, interpolation=cv2.INTER_AREA).astype(np.float32)
    thumbnail -= thumbnail.mean()
    descriptor: Float32Array = thumbnail / (np.linalg.norm(thumbnail) + 1e-3)
    return descriptor


def _list_flips(images: AnyArray) -> list[AnyArray]:
    """Return `images` unchanged, and flipped along each and both of its last two axes."""
    return [np.flip(images, axes) for axes in ((), -1, -2, (-2, -1))]


def _is_duplicate(first: ImageFeatures, second: ImageFeatures) -> bool:
    """Return whether the fine detail agrees after alignment. A common watermark does not count."""
    transform = _estimate_transform(first, second)
    if transform is not None and _match_after_alignment(first, second, transform):
        return True
    resized = cv2.resize(first.grayscale, second.grayscale.shape[::-1])
    full_mask = np.ones(resized.shape, bool)
    return any(
        _correlate_detail(flip, second.grayscale, full_mask) > MIN_UNALIGNED_CORRELATION
        for flip in _list_flips(resized)
    )


def _estimate_transform(first: ImageFeatures, second: ImageFeatures) -> AnyArray | None:
    """Return the affine transform from `first` to `second`, or None with too few inliers."""
    if min(len(first.keypoints), len(second.keypoints)) < MIN_INLIERS:
        return None
    matches = cv2.BFMatcher(crossCheck=True).match(
        first.descriptors.astype(np.float32), second.descriptors.astype(np.float32)
    )
    best_matches = sorted(matches, key=lambda match: match.distance)[:MAX_MATCHES]
    if len(best_matches) < MIN_INLIERS:
        return None
    transform, inliers = cv2.estimateAffine2D(
        first.keypoints[[match.queryIdx for match in best_matches]],
        second.keypoints[[match.trainIdx for match in best_matches]],
        ransacReprojThreshold=RANSAC_THRESHOLD_PX,
        maxIters=RANSAC_MAX_ITERATIONS,
    )
    if transform is None or inliers.sum() < MIN_INLIERS:
        return None
    return np.asarray(transform)


def _match_after_alignment(
    first: ImageFeatures, second: ImageFeatures, transform: AnyArray
) -> bool:
    """Return whether `transform` is plausible and aligns a large area with matching detail."""
    major_scale, minor_scale = np.linalg.svd(transform[:, :2], compute_uv=False)
    if minor_scale <= 1 / MAX_SCALE or major_scale >= min(MAX_SCALE, MAX_ANISOTROPY * minor_scale):
        return False
    area_scale = major_scale * minor_scale
    reference = first.grayscale
    moving = second.grayscale
    if area_scale < 1:
        reference, moving = moving, reference
        transform = cv2.invertAffineTransform(transform)
    size = reference.shape[::-1]
    flags = cv2.WARP_INVERSE_MAP | cv2.INTER_LINEAR
    aligned = cv2.warpAffine(moving, transform, size, flags=flags, borderMode=cv2.BORDER_REPLICATE)
    overlap_mask = cv2.warpAffine(np.ones_like(moving), transform, size, flags=flags) > 0
    moving_overlap = overlap_mask.sum() * max(area_scale, 1 / area_scale) / moving.size
    if max(overlap_mask.mean(), moving_overlap) <= MIN_OVERLAP_FRACTION:
        return False
    return _correlate_detail(reference, aligned, overlap_mask) > MIN_ALIGNED_CORRELATION


def _correlate_detail(first: UInt8Array, second: UInt8Array, mask: BoolArray) -> float:
    """Correlate the signs of fine detail, so that no high-contrast feature can dominate."""
    first_signs = _compute_detail_signs(first)[mask]
    second_signs = _compute_detail_signs(second)[mask]
    norm_product = np.linalg.norm(first_signs) * np.linalg.norm(second_signs)
    return float(first_signs @ second_signs / (norm_product + 1))


def _compute_detail_signs(grayscale: UInt8Array) -> Float32Array:
    """Return the soft sign of a difference of Gaussians."""
    image = grayscale.astype(np.float32)
    signs: Float32Array = np.tanh(
        cv2.GaussianBlur(image, (0, 0), 1) - cv2.GaussianBlur(image, (0, 0), 3)
    )
    return signs
