"""`pinna pull`, against a local server."""

import resource
import signal
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pytest
from harness import CARD, CARD_TEXT, assert_refused
from hub import WEIGHTS, Hub, serve
from programs import BIN, TINY, environment, pinna, plain


@dataclass
class Client:
    hub: Hub
    cache: Path

    @property
    def environment(self) -> dict[str, str]:
        return environment(HF_ENDPOINT=self.hub.url + "/", XDG_CACHE_HOME=self.cache, no_proxy="127.0.0.1")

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
