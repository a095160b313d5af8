"""Which release this is, and whether its files have changed under a running process."""

import os
import zlib

__version__ = "0.2.0"


def code_stamp() -> int:
    """A number that changes whenever a source file of the package does."""
    stamps = []
    for folder, _, names in os.walk(os.path.dirname(os.path.dirname(__file__))):
        for path in (os.path.join(folder, name) for name in names if name.endswith(".py")):
            try:
                status = os.stat(path)
            except FileNotFoundError:  # An upgrade is under way.
                continue
            stamps.append((path, status.st_mtime_ns, status.st_size))
    return zlib.crc32(ascii(sorted(stamps)).encode())
