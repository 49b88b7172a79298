"""Detection of the credentials that an object holds, and their removal from text."""

import re
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import suppress
from logging import Logger
from types import FunctionType, MethodType, ModuleType

_CREDENTIAL_NAME = re.compile(
    r"token|secret|passw|credential|cookie|auth(?!or(?!iz))|apikey|(?<![a-z])key(?![a-z])", re.IGNORECASE
)

# Credentials that text reveals by their context: HTTP authorization, `token=...`, and a URL's user info.
_CREDENTIAL_IN_TEXT = re.compile(
    r"""(\bbearer\s+|(?:token|key|secret|password)["']?\s*[=:]\s*["']?)[^\s"'&,;)]{8,}|(://)[^\s/]+(?=@)""",
    re.IGNORECASE,
)

# Shorter strings would match ordinary words.
_MIN_CREDENTIAL_LENGTH = 4

# A string of this length without whitespace may be a credential, whatever its name.
_MIN_OPAQUE_LENGTH = 16


def find_credentials(root: object, *, is_thorough: bool = False) -> set[str]:
    """Return the strings reachable from ``root`` under a name such as ``token`` or ``api_key``.

    ``is_thorough`` adds class attributes, and every long string without whitespace under any name.
    """
    credentials: set[str] = set()
    # The values keep each object alive, so that its id is not reused.
    visited: dict[tuple[int, bool], object] = {}
    stack = [(root, False)]
    while stack:
        value, is_credential = stack.pop()
        if type(value) is bytes:
            value = value.decode("latin-1")
        if type(value) is str:
            is_opaque = is_thorough and len(value) >= _MIN_OPAQUE_LENGTH and len(value.split()) == 1
            if is_credential or is_opaque:
                # The last word is the credential in "Bearer abc".
                credentials.update([value, *value.split()[-1:]])
        elif type(value) in (int, float) or (not is_thorough and issubclass(type(value), type)):
            continue
        elif (id(value), is_credential) not in visited:
            visited[id(value), is_credential] = value
            # A proxy or an extension type may raise anything when it is inspected.
            with suppress(Exception):
                stack.extend(_iterate_children(value, is_credential))
    return {credential for credential in credentials if len(credential) >= _MIN_CREDENTIAL_LENGTH}


def redact_text(text: str, credentials: Iterable[str]) -> str:
    """Return ``text`` without ``credentials``, and without any others that their context reveals."""
    for credential in sorted(credentials, key=len, reverse=True):
        text = text.replace(credential, "***")
    return _CREDENTIAL_IN_TEXT.sub(r"\1\2***", text)


def _iterate_children(value: object, is_credential: bool) -> Iterator[tuple[object, bool]]:
    """Yield the objects that ``value`` refers to, each with whether it is stored as a credential."""
    attributes: list[tuple[object, object]] = []
    match value:
        case ModuleType() | Logger():
            return
        case type():
            attributes += [
                item for item in vars(value).items() if type(item[1]) is str and item[0][:2] != "__"
            ]
        case FunctionType():
            cells = (cell.cell_contents for cell in value.__closure__ or ())
            attributes += zip(value.__code__.co_freevars, cells, strict=True)
        case MethodType():
            yield value.__self__, False
        case dict():
            yield from (
                (item, is_credential or _is_credential_name(key)) for key, item in list(value.items())
            )
        case list() | tuple() | set() | frozenset() | deque():
            yield from ((item, is_credential) for item in list(value))
        case _:
            # The default state, which is the instance's dict and slots, runs none of its own code.
            yield object.__getstate__(value), False
            yield type(value), False
            if isinstance(value, BaseException):
                yield (value.__cause__, value.__context__), False
    yield from ((item, _is_credential_name(name)) for name, item in attributes)


def _is_credential_name(name: object) -> bool:
    return isinstance(name, str) and bool(_CREDENTIAL_NAME.search(name))
