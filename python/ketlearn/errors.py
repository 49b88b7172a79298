"""The exceptions and warnings of ketlearn. Each also derives from the corresponding built-in class."""


class KetlearnError(Exception):
    """The base of all of ketlearn's exceptions."""


class InvalidArgumentError(KetlearnError, ValueError):
    """An argument has a value that is not allowed."""


class QubitError(InvalidArgumentError):
    """A qubit index is out of range."""


class ShapeError(InvalidArgumentError):
    """An array has the wrong shape."""


class NotFiniteError(InvalidArgumentError):
    """A number is NaN or infinite."""


class TracedValueError(InvalidArgumentError, TypeError):
    """A value that Autograd, PyTorch or JAX is tracing was passed where it cannot be differentiated."""


class DataError(InvalidArgumentError):
    """A table contains invalid data."""


class QasmError(InvalidArgumentError):
    """OpenQASM source is invalid, unsupported or over a limit. The message starts with line and column."""


class DeviceError(KetlearnError, RuntimeError):
    """A GPU cannot be used, or a device could not finish a job.

    A sampler's own exception is the ``__cause__``, unless it contains a credential.
    """


class ModelFileError(KetlearnError, ValueError):
    """A file is not a model file, or is corrupt."""


class TooLargeError(KetlearnError, MemoryError):
    """A job would exceed the memory limit. It is raised before any allocation."""


class DroppedColumnWarning(UserWarning):
    """A column of the training table is not used, because it is constant or only identifies the rows."""
