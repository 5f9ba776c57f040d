"""What the peer scripts share: `SCRIPT INPUT OUTPUT`, with the output stored as the input is."""

import argparse
from typing import Any

GZIP_LEVEL = 1
ZINGER_THRESHOLD, STRIPE_SIZE = 1000, 21  # As in jobs/clean-sinograms.toml.
BATCH_SLICES = 16  # That the tuned peer moves at once.


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser()
    parser.add_argument("input")
    parser.add_argument("output")
    return parser.parse_args()


def storage_like(dataset: Any) -> dict[str, Any]:
    if dataset.compression is None:
        return {}
    filters = {"compression": "gzip", "compression_opts": GZIP_LEVEL, "shuffle": True}
    return {"chunks": dataset.chunks, **filters}
