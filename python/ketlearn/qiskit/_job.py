"""One job of a sampler: submission, polling, retries and cancellation."""

import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

# The delay before the first retry, in seconds. It doubles at each further one, up to the maximum.
_INITIAL_RETRY_DELAY = 0.5
_MAX_RETRY_DELAY = 30.0


class Job:
    """A job that may cost money, and is submitted again only if the sampler reports that it failed.

    Attributes
    ----------
    handle
        What the sampler returned on submission, for as long as that can still give a result.
    description : str
        The job's id and state, for error messages.
    error : Exception or None
        Why `wait_for_result` returned None.
    """

    def __init__(self) -> None:
        self.handle: Any = None
        self.description = "a job"
        self.error: Exception | None = None

    def wait_for_result(self, submit: Callable[[], Any], retries: int) -> Any:
        """Return the job's result, or None after ``retries + 1`` failures. An interrupt cancels the job."""
        try:
            if self.handle is not None and self._get_status() in ("CANCELLED", "ERROR"):
                self.handle = None
            delay = _INITIAL_RETRY_DELAY
            for attempt in range(retries + 1):
                if attempt:
                    time.sleep(delay)
                    delay = min(2 * delay, _MAX_RETRY_DELAY)
                try:
                    if self.handle is None:
                        self.handle = submit()
                    result, self.error = self.handle.result(), None
                    self.description = self._get_name()
                    return result
                except Exception as error:
                    self.error = error
                if self._record_failure() == "CANCELLED":
                    break
        except BaseException as interrupt:
            if self.handle is not None:
                interrupt.add_note(self._cancel())
            raise
        return None

    def _record_failure(self) -> str | None:
        """Describe the failure, release a handle that can give no result, and return the job's status."""
        if self.handle is None:
            self.description = "a job could not be submitted"
            return None
        name, status = self._get_name(), self._get_status()
        if status in ("CANCELLED", "ERROR"):
            self.handle = None
            self.description = f"{name} {'failed' if status == 'ERROR' else 'was cancelled'}"
        else:
            self.description = f"{name} could not be polled, and may still be running"
        return status

    def _get_status(self) -> str | None:
        """Return the name of the job's ``JobStatus``, or None if the sampler cannot be reached."""
        if not hasattr(self.handle, "status"):
            return None if isinstance(self.error, OSError) else "ERROR"
        with suppress(Exception):
            status = self.handle.status()
            return str(getattr(status, "name", status)).upper()
        return None

    def _get_name(self) -> str:
        with suppress(Exception):
            return f"job {self.handle.job_id()}"
        return "a job"

    def _cancel(self) -> str:
        """Try to cancel the job, and return a note of the outcome."""
        name = self._get_name()
        with suppress(Exception):
            # IBM's jobs return None on success, and Qiskit's return False on failure.
            if self.handle.cancel() is not False:
                self.handle = None
                return f"{name} was cancelled"
        return f"{name} could not be cancelled; repeating this call uses its result"
