"""The two methods, as presets of one pipeline. No other module tests a method's name."""

from dataclasses import dataclass

DEFAULT_METHOD = "default"
PAPER_TILE_PX = 64
PAPER_SPLIT_FRACTIONS = (0.6, 0.2)  # training and validation. The remainder is the test split


@dataclass(frozen=True, kw_only=True)
class Preset:
    """The stages and hyperparameters of one method."""

    # Features
    uses_pca: bool  # otherwise, spectral indices over the water background
    uses_paper_band_list: bool  # for AVIRIS. Otherwise, noisy bands are detected from the data

    # Forest
    forest_config: str  # a key of `models.forest.FOREST_CONFIGS`
    split_fractions: tuple[float, float]  # of each scene's tiles in `train`
    uses_out_of_fold_scores: bool  # otherwise, the network trains on the validation split

    # Network training
    has_bundled_model: bool  # which detects without labels, and which training fine-tunes
    uses_paper_training: bool  # selects the best epoch by AUC, and does not calibrate
    epoch_count: int | None  # None derives it from the number of tiles
    validation_fraction: float  # of the network's tiles

    # Inference
    network_tile_px: int
    network_margin_px: int
    pads_to_tiles: bool  # with zeros, so that edge tiles match those of training
    threshold: float
    filters_regions: bool  # keeps only the regions near a high-confidence region


PRESETS: dict[str, Preset] = {
    DEFAULT_METHOD: Preset(
        uses_pca=False,
        uses_paper_band_list=False,
        forest_config="shallow",
        split_fractions=(1, 0),
        uses_out_of_fold_scores=True,
        has_bundled_model=True,
        uses_paper_training=False,
        epoch_count=None,
        validation_fraction=0.1,
        network_tile_px=704,
        network_margin_px=64,  # exceeds the network's receptive field, so tiles have no seams
        pads_to_tiles=False,
        threshold=0.4,  # a false negative costs a responder more than a false positive
        filters_regions=True,
    ),
    "paper": Preset(
        uses_pca=True,
        uses_paper_band_list=True,
        forest_config="full_depth",
        split_fractions=PAPER_SPLIT_FRACTIONS,
        uses_out_of_fold_scores=False,
        has_bundled_model=False,
        uses_paper_training=True,
        epoch_count=50,
        validation_fraction=0.2,
        network_tile_px=PAPER_TILE_PX,
        network_margin_px=0,
        pads_to_tiles=True,
        threshold=0.5,
        filters_regions=False,
    ),
}


def get_preset(method: str | None) -> Preset:
    return PRESETS[method or DEFAULT_METHOD]
