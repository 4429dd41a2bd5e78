"""Hedge over more losses than one machine can hold, on Dask."""

from hedgerow._extras import require

require("dask.array", "dask")

from hedgerow.distributed.hedge import Replay, replay  # noqa: E402

__all__ = ["Replay", "replay"]
