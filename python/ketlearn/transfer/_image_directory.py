"""Image data sets that are stored as one subdirectory per class."""

from os import PathLike
from pathlib import Path
from typing import Any

from ketlearn.errors import DataError

IMAGE_SUFFIXES = {
    ".avif",
    ".bmp",
    ".gif",
    ".heic",
    ".jfif",
    ".jpeg",
    ".jpg",
    ".png",
    ".tif",
    ".tiff",
    ".webp",
}


def list_labeled_images(directory: Any) -> tuple[list[Path], list[str]]:
    """Return the image paths and their labels. Hidden files and other file extensions are skipped."""
    if not (isinstance(directory, str | PathLike) and Path(directory).is_dir()):
        raise DataError(
            f"without y, X must be a directory with a subdirectory for each class; got {directory!r:.200}"
        )
    paths = [
        path.relative_to(directory)
        for path in sorted(Path(directory).glob("*/**/*"))
        if path.suffix.lower() in IMAGE_SUFFIXES
    ]
    visible_paths = [
        path for path in paths if not any(part.startswith((".", "__MACOSX")) for part in path.parts)
    ]
    if not visible_paths:
        raise DataError(f"{directory} must have a subdirectory of images for each class; found no images")
    return [Path(directory, path) for path in visible_paths], [path.parts[0] for path in visible_paths]
