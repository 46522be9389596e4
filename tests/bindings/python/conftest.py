import os
import sys

import pytest
from programs import BIN, ROOT, TINY

os.environ["PINNA_LIBRARY"] = str(BIN.parent / "lib/libpinna.so")
os.environ["PYTHONPATH"] = str(ROOT / "bindings/python")
sys.path.append(os.environ["PYTHONPATH"])


@pytest.fixture(scope="session")
def model():
    import pinna

    return pinna.load(TINY, backend="cpu", precision="fast")
