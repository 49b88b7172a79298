"""Image loading, with normalized orientation, bit depth and transparency."""

from os import PathLike
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from ketlearn.errors import DataError


def get_file_key(path: str | PathLike[str]) -> tuple[Path, int, int]:
    """Return a cache key for a file: its resolved path, size and modification time."""
    try:
        status = Path(path).stat()
    except OSError as error:
        raise DataError(f"cannot read the image {path}: {error.strerror}") from error
    return Path(path).resolve(), status.st_size, status.st_mtime_ns


def load_image(source: str | PathLike[str] | Image.Image) -> Image.Image:
    """Load an image as 8-bit RGB, with its EXIF orientation applied and a white background."""
    try:
        if isinstance(source, Image.Image):
            return _to_rgb(source)
        with Image.open(Path(source)) as image:
            return _to_rgb(image)
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
        name = getattr(source, "filename", None) or source
        raise DataError(f"cannot read the image {name}: {error}") from error


def _to_rgb(image: Image.Image) -> Image.Image:
    image = ImageOps.exif_transpose(image)
    if image.mode.startswith("I;16") or (image.mode == "I" and np.asarray(image).max() > 255):
        # Pillow would clip 16-bit grayscale values at 255.
        image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
    elif image.mode == "F" and np.asarray(image).max() <= 1:
        # Pillow would interpret values from 0 to 1 on a scale of 0 to 255.
        image = Image.fromarray((np.asarray(image).clip(0) * 255).round().astype(np.uint8))
    background = Image.new("RGBA", image.size, "white")
    return Image.alpha_composite(background, image.convert("RGBA")).convert("RGB")
