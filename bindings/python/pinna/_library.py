"""Loads the native library: the package's own, or the file that PINNA_LIBRARY names."""

import ctypes
import os
import sys
from pathlib import Path

NAME = {"win32": "libpinna.dll", "darwin": "libpinna.dylib"}.get(sys.platform, "libpinna.so")

library = ctypes.CDLL(os.environ.get("PINNA_LIBRARY") or str(Path(__file__).with_name("lib") / NAME))
