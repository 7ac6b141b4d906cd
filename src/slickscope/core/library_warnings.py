"""Warning filters for the processes that Slickscope owns."""

import warnings


def ignore_library_warnings() -> None:
    """Ignore the third-party warnings that valid inputs cause, for the rest of the process.

    Only an entry point may call this: library code leaves its caller's filters unchanged, and
    `warnings.catch_warnings` is not thread-safe. The filters match by message and module, so that
    installing them imports none of the libraries.
    """
    # rasterio: a TIFF without a georeference is a valid input, and masks are rasterized in pixels.
    warnings.filterwarnings("ignore", message="Dataset has no geotransform")
    warnings.filterwarnings("ignore", message="The given matrix is equal to Affine.identity")
    # Pillow warns about every malformed tag, and about images that `IMAGE_PIXELS` then rejects.
    warnings.filterwarnings("ignore", module=r"PIL\.")
    # Matplotlib draws a placeholder box for the character, which already shows the problem.
    warnings.filterwarnings("ignore", message="Glyph .* missing from font")
