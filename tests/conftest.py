"""Lets every suite import the modules of support/, and hides the user's Hugging Face token and cache from them all."""

import os
import sys
from pathlib import Path

sys.path.append(str(Path(__file__).with_name("support")))

for name in list(os.environ):
    if name.startswith(("HF_", "HUGGINGFACE_")):
        del os.environ[name]
os.environ["HF_HOME"] = os.devnull
