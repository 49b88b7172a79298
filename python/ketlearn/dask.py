"""joblib's Dask back end, configured to tolerate the failure of a worker."""

from typing import Any

from ketlearn._extras import require_extra

with require_extra("dask"):
    import distributed  # noqa: F401
    from joblib._dask import DaskDistributedBackend

__all__ = ["DaskBackend"]


class DaskBackend(DaskDistributedBackend):  # type: ignore[misc]
    """A joblib back end that runs tasks on the current Dask client, and retries those of a failed worker.

    joblib's ``"dask"`` back end scatters each large argument to one worker, and a job fails with that
    worker, since Dask cannot recompute the argument. This back end embeds the arguments in their tasks.

    Parameters
    ----------
    scatter : list, optional
        Arrays that many tasks use, such as ``[X, y]``. They are sent once, to every worker.
    client : distributed.Client, default: the current one
        The cluster.
    scheduler_host, loop, wait_for_workers_timeout
        As in joblib's back end: a scheduler address instead of a client, its event loop, and the timeout in
        seconds for the first worker.
    """

    call_data_futures: Any

    def start_call(self) -> None:
        """Start a call, with the automatic scattering of arguments disabled."""
        super().start_call()
        self._saved_futures, self.call_data_futures = self.call_data_futures, None

    def stop_call(self) -> None:
        """End a call."""
        self.call_data_futures = self._saved_futures
        super().stop_call()
