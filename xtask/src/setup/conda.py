"""Installs conda-forge packages without conda. Usage: conda.py PREFIX PACKAGE..."""

import asyncio
import os
import sys
from pathlib import Path

from rattler import Gateway, VirtualPackage, install, solve


async def create(prefix: Path, packages: list[str]) -> None:
    downloads = prefix.parent / "downloads"
    records = await solve(
        ["conda-forge"],
        packages,
        gateway=Gateway(cache_dir=downloads),
        virtual_packages=VirtualPackage.detect(),
    )
    await install(records, prefix, cache_dir=downloads, show_progress=sys.stderr.isatty())


if __name__ == "__main__":
    asyncio.run(create(Path(sys.argv[1]), sys.argv[2:]))
    # The library's worker threads may still be running, which is unsafe in Python's shutdown.
    os._exit(0)
