from ketlearn._core._engine import *  # noqa: F403
from ketlearn._core._learn import *  # noqa: F403

__version__: str
