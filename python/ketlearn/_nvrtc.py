"""Discovery of the pip-installed NVRTC library, which is not on the library path."""


def find_library() -> str | None:
    """Return the path of NVRTC, if NVIDIA's finder has one. The native module reports its absence."""
    try:
        from cuda.pathfinder import load_nvidia_dynamic_lib

        path: str | None = load_nvidia_dynamic_lib("nvrtc").abs_path
    except (ImportError, RuntimeError):
        return None
    return path
