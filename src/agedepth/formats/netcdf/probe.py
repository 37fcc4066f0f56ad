"""A script that reads all the text in an HDF5 file, to see whether the HDF5 library survives it.

Damage to a file's store of text can send that library into an endless loop, which only the end of
its process stops.
"""

import sys
from contextlib import suppress

import h5py

CPU_SECONDS = 2


def _read(name: str, item: h5py.HLObject) -> None:
    dict(item.attrs)
    if isinstance(item, h5py.Dataset) and item.dtype.hasobject:
        item[()]


if __name__ == "__main__":
    if sys.platform != "win32":
        import signal

        signal.setitimer(signal.ITIMER_PROF, CPU_SECONDS)
    # The caller meets any exception again, and explains it.
    with suppress(Exception), h5py.File(sys.argv[1], "r") as root:
        _read("/", root)
        root.visititems(_read)
