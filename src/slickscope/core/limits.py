"""Upper bounds on input sizes. Each exceeds realistic inputs, and docs/limits.md lists them.

Readers check the sizes that a file declares before they decompress it, so that rejection is fast.
"""

from dataclasses import dataclass

from slickscope.core.errors import InputError


@dataclass(frozen=True)
class Limit:
    """An upper bound, with the unit and the advice that its error message shows."""

    maximum: int
    unit: str
    hint: str

    def check(self, count: float) -> None:
        """Raise `InputError` if `count`, which may be an estimate, exceeds `maximum`."""
        if count > self.maximum:
            raise self.create_error()

    def create_error(self) -> InputError:
        """Return the error for an input that exceeds this limit."""
        return InputError(
            f"the input exceeds the limit of {self.maximum:,} {self.unit}. {self.hint}"
        )


# Images and videos
IMAGE_PIXELS = Limit(180_000_000, "pixels", "Downscale the image, or split it into tiles.")
RASTER_PIXELS = Limit(2 * 10**9, "pixels", "Split the raster into tiles.")
VIDEO_FRAMES = Limit(10_000_000, "frames", "Split it into shorter videos.")

# Hyperspectral cubes
CUBE_VALUES = Limit(10**12, "values", "Split the cube into shorter flight lines.")
CUBE_BANDS = Limit(10_000, "bands", "Save the cube with shape (rows, columns, bands).")
CUBE_ROW_VALUES = Limit(2**26, "values in a row", "Split the cube into narrower strips.")
HEADER_BYTES = Limit(2**24, "bytes", "Specify the header or wavelength file, not the data file.")

# Compressed files
DECOMPRESSED_BYTES = Limit(2**33, "decompressed bytes", "Split it into smaller files.")
SCAN_FILE_BYTES = Limit(2**30, "bytes of scans", "Split it into smaller files.")
MODEL_BYTES = Limit(2**31, "decompressed bytes", "Train the model again.")

# Text and tables
TEXT_BYTES = Limit(2**30, "bytes of text", "Split it into smaller files.")
YAML_BYTES = Limit(2**20, "bytes of YAML", "Keep only the 'names' key.")
NESTING = Limit(100, "levels of nesting", "Export the file again.")
SPECTRA_VALUES = Limit(500_000_000, "values", "Split the table, or resample it with `grid`.")
SHEET_CELLS = Limit(50_000_000, "cells in a sheet", "Clear unused cells, or save it as CSV.")

# Labels
POLYGONS = Limit(1_000_000, "polygons", "Merge the polygons, or use a mask.")
VERTICES = Limit(20_000_000, "vertices", "Simplify the polygons, or use a mask.")
OUTLINE_LENGTH = Limit(1_000, "image lengths of outline in a polygon", "Use a mask instead.")
CLASSES = Limit(10_000, "classes", "Export only the classes that are used.")
IMAGE_CLASSES = Limit(255, "classes in one image", "Label each shape with its class name.")
