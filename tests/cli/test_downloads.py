"""`pinna pull`, against a local server."""

import resource
import signal
import subprocess
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from email.utils import formatdate
from pathlib import Path
from typing import Any

import pytest
from harness import CARD, CARD_TEXT, assert_refused
from hub import EXPIRED_TOKEN, WEIGHTS, Hub, content_hash, serve
from programs import BIN, ROOT, SPEECH, TINY, environment, pinna, plain

TOKEN = "hf_made_up_for_this_test"


@dataclass
class Client:
    hub: Hub
    cache: Path
    variables: dict[str, object] = field(default_factory=dict)

    @property
    def environment(self) -> dict[str, str]:
        own = {"HF_ENDPOINT": self.hub.url + "/", "XDG_CACHE_HOME": self.cache, "HF_HOME": "", "no_proxy": "127.0.0.1"}
        return environment(**(own | self.variables))

    def pull(self, name: str = "tiny", **options: Any) -> subprocess.CompletedProcess[str]:  # noqa: ANN401
        return pinna("pull", name, env=self.environment, **options)

    def start_pull(self) -> subprocess.Popen[bytes]:
        return subprocess.Popen([BIN / "pinna", "pull", "tiny"], env=self.environment)

    def model(self, name: str = "tiny") -> dict[str, bytes] | None:
        folder = self.cache / "pinna/models" / name
        return {path.name: path.read_bytes() for path in folder.iterdir()} if folder.exists() else None


@pytest.fixture
def client(tmp_path: Path) -> Iterator[Client]:
    with serve() as hub:
        yield Client(hub, tmp_path)


def test_only_the_needed_files_are_fetched(client: Client) -> None:
    needed = dict(client.hub.files)
    client.hub.files |= {"README.md": b"x", "pytorch_model.bin": b"x", "vocab.json": b"x"}
    assert client.pull().stdout == f"{client.cache}/pinna/models/tiny\n"
    assert client.model() == needed


def test_shards_are_fetched_and_other_names_never_become_paths(client: Client) -> None:
    names = [
        "config.json",
        "vocab.json",
        "merges.txt",
        "model.safetensors.index.json",
        "model-00001-of-00001.safetensors",
    ]
    needed = {name: name.encode() for name in names}
    client.hub.files = needed | {"model-/../../../out.safetensors": b"x", "model.fp32-00001-of-00002.safetensors": b"x"}
    assert client.pull("someone/fine-tune").returncode == 0
    assert client.model("someone--fine-tune") == needed
    assert not list(client.cache.rglob("out.safetensors"))


def test_a_nemo_archive_is_fetched_only_where_there_is_no_folder(client: Client) -> None:
    archive = {"parakeet-tdt_ctc-110m.nemo": (ROOT / "tests/models/parakeet/data/tdt.nemo").read_bytes()}
    needed = dict(client.hub.files)
    client.hub.files |= archive
    assert client.pull("parakeet-tdt-0.6b-v3").returncode == 0
    assert client.model("parakeet-tdt-0.6b-v3") == needed

    client.hub.files = archive | {"README.md": b"x"}
    assert client.pull("parakeet-tdt_ctc-110m").returncode == 0
    assert client.model("parakeet-tdt_ctc-110m") == archive
    clip = SPEECH / "cards/004.wav"
    heard = pinna("transcribe", "-m", "parakeet-tdt_ctc-110m", "--reference", clip, env=client.environment)
    assert heard.stdout.strip().endswith("Five five.")


def test_a_dropped_connection_is_resumed(client: Client) -> None:
    client.hub.bytes_until_drop = [50_000] * 4
    assert client.pull().returncode == 0
    assert client.hub.offsets == [0, 50_000, 100_000, 150_000, 200_000]
    assert client.model() == client.hub.files


def test_a_later_run_goes_on_from_where_one_failed(client: Client) -> None:
    client.hub.bytes_until_drop = [70_000, 0, 0, 0]
    assert_refused(client.pull(), WEIGHTS)
    assert client.model() is None
    assert client.pull().returncode == 0
    assert client.hub.offsets[-1] == 70_000
    assert client.model() == client.hub.files


def test_a_part_of_an_older_revision_is_not_kept(client: Client) -> None:
    client.hub.bytes_until_drop = [70_000, 0, 0, 0]
    assert_refused(client.pull(), WEIGHTS)
    client.hub.files[WEIGHTS] = client.hub.files[WEIGHTS][::-1]
    assert client.pull().returncode == 0
    assert client.model() == client.hub.files


def test_a_server_without_ranges_is_asked_for_the_whole_file(client: Client) -> None:
    client.hub.takes_ranges = False
    client.hub.bytes_until_drop = [70_000]
    assert client.pull().returncode == 0
    assert client.model() == client.hub.files


@pytest.mark.parametrize("name", [WEIGHTS, "config.json"])
def test_a_wrong_hash_leaves_no_model(client: Client, name: str) -> None:
    client.hub.served_instead[name] = b"!" + client.hub.files[name][1:]
    assert_refused(client.pull(), name, "hash")
    assert client.model() is None
    client.hub.served_instead.clear()
    assert client.pull().returncode == 0
    assert client.model() == client.hub.files


def test_a_file_longer_than_listed_is_refused(client: Client) -> None:
    client.hub.served_instead[WEIGHTS] = client.hub.files[WEIGHTS] + b"!"
    assert_refused(client.pull(), "longer")
    assert client.model() is None


def test_a_full_disk_leaves_no_model(client: Client) -> None:
    result = client.pull(preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000)))
    assert_refused(result, "cannot write", WEIGHTS)
    assert client.model() is None
    assert client.pull().returncode == 0
    assert client.model() == client.hub.files


def test_a_killed_download_leaves_no_model(client: Client) -> None:
    client.hub.may_finish.clear()
    with client.start_pull() as process:
        assert client.hub.midway.wait(60)
        process.send_signal(signal.SIGKILL)
    assert client.model() is None
    client.hub.may_finish.set()
    assert client.pull().returncode == 0
    assert client.model() == client.hub.files


def test_two_processes_fetch_it_once(client: Client) -> None:
    client.hub.may_finish.clear()
    with client.start_pull() as first, client.start_pull() as second:
        assert client.hub.midway.wait(60)
        with pytest.raises(subprocess.TimeoutExpired):
            second.wait(0.5)
        client.hub.may_finish.set()
    assert (first.returncode, second.returncode, client.hub.offsets) == (0, 0, [0])
    assert client.model() == client.hub.files


def test_pulling_again_mends_a_damaged_file(client: Client) -> None:
    client.pull()
    (client.cache / "pinna/models/tiny/config.json").write_text("[]")
    assert client.pull().returncode == 0
    assert (client.model(), client.hub.offsets) == (client.hub.files, [0])


@pytest.mark.parametrize(
    "name", ["../x", "a/../../x", "/x", "a/..", ".hidden/x", "a/b/c", "a\\b", "a--b/c", "huge", ""]
)
def test_a_name_cannot_leave_the_cache(client: Client, name: str) -> None:
    assert_refused(client.pull(name), "not a model's name")
    assert list(client.cache.iterdir()) == []


def test_a_missing_repository_and_a_page_that_is_no_listing(client: Client) -> None:
    assert_refused(client.pull("someone/none-such"), "someone/none-such", "404")
    client.hub.listing = b"<html>Please log in to this network</html>"
    assert_refused(client.pull(), "not a list of files")


def test_a_model_is_downloaded_on_first_use_and_then_needs_no_network(tmp_path: Path) -> None:
    with serve() as hub:
        hub.files = {path.name: path.read_bytes() for path in TINY.iterdir() if path.is_file()}
        client = Client(hub, tmp_path)
        assert pinna("-m", "tiny", "-dl", CARD, env=client.environment).returncode == 0
        hub.listing = b"down for maintenance"
        hub.files = {}
        assert plain(pinna("-m", "tiny", "-l", "en", "-nt", CARD, env=client.environment).stdout) == CARD_TEXT
        again = client.pull()
    assert again.returncode == 0
    assert "was not checked" in again.stderr


@pytest.mark.parametrize(
    "weights",
    [
        ["pytorch_model.bin"],
        ["pytorch_model.bin.index.json", "pytorch_model-00001-of-00002.bin", "pytorch_model-00002-of-00002.bin"],
    ],
)
def test_pytorch_weights_are_fetched_where_there_are_no_others(client: Client, weights: list[str]) -> None:
    needed = {name: name.encode() for name in ["config.json", "vocab.json", "tokenizer_config.json", *weights]}
    client.hub.files = needed | {"training_args.bin": b"x", "pytorch_model.fp32.bin": b"x"}
    assert client.pull("someone/fine-tune").returncode == 0
    assert client.model("someone--fine-tune") == needed


@pytest.mark.parametrize(
    ("names", "words"),
    [
        (["adapter_config.json", "adapter_model.safetensors"], ["LoRA", "merge_and_unload"]),
        (["config.json", "model.bin", "vocabulary.txt"], ["CTranslate2", "converted from"]),
        (["README.md"], ["config.json", "pytorch_model.bin"]),
    ],
)
def test_a_repository_that_cannot_be_used_is_named(client: Client, names: list[str], words: list[str]) -> None:
    client.hub.files = dict.fromkeys(names, b"x")
    assert_refused(client.pull("someone/other"), "someone/other", *words)
    assert len(client.hub.requests) == 1


def test_the_token_comes_from_the_environment_or_else_from_the_hub_clients_file(client: Client) -> None:
    client.hub.required_token = TOKEN
    assert_refused(client.pull(), "401", "set HF_TOKEN")
    (client.cache / "huggingface").mkdir()
    (client.cache / "huggingface/token").write_text(TOKEN + "\n")
    assert client.pull().returncode == 0
    assert client.model() == client.hub.files

    client.variables["HF_TOKEN"] = "hf_of_a_stranger"
    refused = client.pull("base")
    assert_refused(refused, "403", "given access", "openai/whisper-base")
    assert "hf_of_a_stranger" not in refused.stderr

    client.hub.requests.clear()
    client.variables["HF_HUB_DISABLE_IMPLICIT_TOKEN"] = "True"
    assert_refused(client.pull("base"), "401")
    assert client.hub.authorizations() == {None}


def test_the_token_does_not_follow_a_redirect_to_another_server_or_back(client: Client) -> None:
    client.variables["HF_TOKEN"] = client.hub.required_token = TOKEN
    with serve() as other:
        client.hub.store_url = other.url + "/bounce"
        other.store_url = client.hub.url
        result = client.pull()
    assert client.model() == client.hub.files
    assert client.hub.authorizations("/main") == {f"Bearer {TOKEN}"}
    assert other.authorizations() == client.hub.authorizations("/store/") == {None}
    assert TOKEN not in result.stdout + result.stderr


def test_a_redirect_cannot_lead_to_a_local_file(client: Client) -> None:
    (client.cache / "store").mkdir()
    for name, data in client.hub.files.items():
        (client.cache / "store" / name).write_bytes(data)
    client.hub.store_url = client.cache.as_uri()
    assert_refused(client.pull(), "not HTTP")


def test_an_expired_token_does_not_stop_a_public_model(client: Client) -> None:
    client.variables["HF_TOKEN"] = EXPIRED_TOKEN
    assert client.pull().returncode == 0
    assert client.model() == client.hub.files


def test_a_token_with_a_line_break_is_neither_sent_nor_printed(client: Client) -> None:
    client.variables["HF_TOKEN"] = f"{TOKEN}\nsecond line"
    result = client.pull()
    assert_refused(result, "HF_TOKEN", "line break")
    assert TOKEN not in result.stderr
    assert client.hub.requests == []


@pytest.mark.parametrize(("status", "path", "as_date"), [(429, "/tree/main", False), (503, WEIGHTS, True)])
def test_retry_after_is_waited_for(client: Client, status: int, path: str, as_date: bool) -> None:
    start = time.time()
    end = int(start) + 3 if as_date else start + 1
    client.hub.busy = [(status, formatdate(end, usegmt=True) if as_date else "1")]
    client.hub.busy_path = path
    result = client.pull()
    assert time.time() >= end
    assert as_date or "waiting 1 s" in result.stderr
    assert client.model() == client.hub.files


def test_a_very_long_retry_after_is_reported_instead(client: Client) -> None:
    client.hub.busy = [(429, "86400")]
    assert_refused(client.pull(), "429", "86400 s")
    assert len(client.hub.requests) == 1


def test_waiting_for_retry_after_can_be_interrupted(client: Client) -> None:
    client.hub.busy = [(429, "500")]
    with subprocess.Popen([BIN / "pinna", "pull", "tiny"], env=client.environment, stderr=subprocess.PIPE) as process:
        assert process.stderr is not None
        assert any(b"waiting 500 s" in line for line in process.stderr)
        process.send_signal(signal.SIGINT)
        assert process.wait(60) in (130, -signal.SIGINT)


def fill_hub_cache(cache: Path, repository: str, files: dict[str, bytes]) -> Path:
    """Stores the files as huggingface_hub does, and returns the snapshot's folder."""
    root = cache / ("models--" + repository.replace("/", "--"))
    snapshot = root / "snapshots" / ("c0" * 20)
    for folder in (snapshot, root / "blobs", root / "refs"):
        folder.mkdir(parents=True)
    (root / "refs/main").write_text(snapshot.name)
    for name, data in files.items():
        blob = content_hash(name, data)
        (root / "blobs" / blob).write_bytes(data)
        (snapshot / name).symlink_to(f"../../blobs/{blob}")
    return snapshot


@pytest.mark.parametrize(
    ("variable", "below"), [("XDG_CACHE_HOME", "huggingface/hub"), ("HF_HOME", "hub"), ("HF_HUB_CACHE", "")]
)
def test_only_what_the_hub_clients_cache_lacks_is_fetched(client: Client, variable: str, below: str) -> None:
    client.variables[variable] = client.cache
    snapshot = fill_hub_cache(client.cache / below, "openai/whisper-tiny", client.hub.files)
    (snapshot / "config.json").write_bytes(b"!!")
    assert client.pull().returncode == 0
    assert client.model() == client.hub.files
    assert [path for path, _ in client.hub.requests if "/store/" in path] == ["/store/config.json"]
    assert (snapshot / "config.json").read_bytes() == b"!!"


def test_a_model_in_the_hub_clients_cache_needs_no_network(client: Client) -> None:
    files = {path.name: path.read_bytes() for path in TINY.iterdir() if path.is_file()}
    fill_hub_cache(client.cache / "huggingface/hub", "someone/fine-tune", files)
    result = pinna("-m", "someone/fine-tune", "-l", "en", "-nt", CARD, env=client.environment)
    assert plain(result.stdout) == CARD_TEXT
    assert client.hub.requests == []

    client.hub.listing = b"down for maintenance"
    assert "was not checked" in client.pull("someone/fine-tune").stderr
    assert (client.model("someone--fine-tune") or {})[WEIGHTS] == files[WEIGHTS]


def test_a_model_that_the_hub_client_has_only_in_part_is_not_used(client: Client) -> None:
    names = ["config.json", "tokenizer.json", "model.safetensors.index.json", "model-00001-of-00002.safetensors"]
    fill_hub_cache(client.cache / "huggingface/hub", "someone/fine-tune", {name: name.encode() for name in names})
    assert_refused(pinna("-m", "someone/fine-tune", CARD, env=client.environment), "there is no model")
    client.hub.listing = b"down for maintenance"
    assert_refused(client.pull("someone/fine-tune"), "not a list of files")
