"""Puts a model into a cache folder in huggingface_hub's layout."""

from programs import TINY

COMMIT = "0" * 40


def cache_tiny_as_base(folder):
    """Returns the environment variables with which the name "base" finds tiny there, without the network."""
    repository = folder / "models--openai--whisper-base"
    (repository / "refs").mkdir(parents=True)
    (repository / "refs/main").write_text(COMMIT)
    (repository / "snapshots").mkdir()
    (repository / "snapshots" / COMMIT).symlink_to(TINY)
    return {"HF_HUB_CACHE": folder, "HF_HUB_OFFLINE": 1}
