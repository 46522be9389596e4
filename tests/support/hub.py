"""A stand-in for the Hugging Face hub on a local port, which can be told to misbehave."""

import hashlib
import json
import random
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

WEIGHTS = "model.safetensors"
EXPIRED_TOKEN = "hf_expired"


def small_model() -> dict[str, bytes]:
    return {"config.json": b"{}", "tokenizer.json": b"[]", WEIGHTS: random.Random(1).randbytes(300_000)}


def is_lfs(name: str) -> bool:
    return name.endswith((".safetensors", ".bin"))


def git_hash(data: bytes) -> str:
    return hashlib.sha1(b"blob %d\0" % len(data) + data).hexdigest()


def content_hash(name: str, data: bytes) -> str:
    """Returns the hash by which the hub and its client's cache know a file's content."""
    return hashlib.sha256(data).hexdigest() if is_lfs(name) else git_hash(data)


def released() -> threading.Event:
    event = threading.Event()
    event.set()
    return event


@dataclass
class Hub:
    url: str = ""
    files: dict[str, bytes] = field(default_factory=small_model)
    served_instead: dict[str, bytes] = field(default_factory=dict)
    # Each of the next requests for weights is dropped after this many bytes.
    bytes_until_drop: list[int] = field(default_factory=list)
    takes_ranges: bool = True
    listing: bytes | None = None
    offsets: list[int] = field(default_factory=list)  # Each request for weights began at one of these bytes.
    # Requests for files are redirected to this address, and by default to the same server.
    store_url: str = ""
    # With a token here, the listing and the redirects are given only to requests that have it.
    required_token: str | None = None
    # Each of the next requests whose path ends in `busy_path` is answered with this status and Retry-After header.
    busy: list[tuple[int, str]] = field(default_factory=list)
    busy_path: str = ""
    # This holds the path and the Authorization header of every request.
    requests: list[tuple[str, str | None]] = field(default_factory=list)
    midway: threading.Event = field(default_factory=threading.Event)
    may_finish: threading.Event = field(default_factory=released)

    def authorizations(self, path_part: str = "") -> set[str | None]:
        return {header for path, header in self.requests if path_part in path}

    def entry(self, name: str) -> dict[str, object]:
        data = self.files[name]
        lfs = {"lfs": {"oid": content_hash(name, data), "size": len(data)}} if is_lfs(name) else {}
        return {"type": "file", "path": name, "size": len(data), "oid": git_hash(data), **lfs}


class Handler(BaseHTTPRequestHandler):
    hub: Hub

    def log_message(self, *_: object) -> None:
        pass

    def answer(self, status: int, length: int = 0, **headers: str) -> None:
        self.send_response(status)
        for name, value in {"Content_Length": str(length), **headers}.items():
            self.send_header(name.replace("_", "-"), value)
        self.end_headers()

    def do_GET(self) -> None:
        hub = self.hub
        authorization = self.headers.get("Authorization")
        hub.requests.append((self.path, authorization))
        is_open = hub.required_token is None or self.path.startswith("/store/")
        if "none-such" in self.path:
            self.answer(404)
        elif authorization == f"Bearer {EXPIRED_TOKEN}":
            self.answer(401)
        elif not is_open and authorization != f"Bearer {hub.required_token}":
            self.answer(403 if authorization else 401)
        elif hub.busy and self.path.endswith(hub.busy_path):
            status, retry_after = hub.busy.pop(0)
            self.answer(status, Retry_After=retry_after)
        elif self.path.endswith("/tree/main"):
            listing = self.hub.listing or json.dumps([self.hub.entry(name) for name in self.hub.files]).encode()
            self.answer(200, len(listing))
            self.wfile.write(listing)
        elif "/resolve/main/" in self.path:
            self.redirect(f"{hub.store_url}/store/{self.path.partition('/resolve/main/')[2]}")
        elif self.path.startswith("/bounce/"):
            self.redirect(hub.store_url + self.path.removeprefix("/bounce"))
        else:
            self.send_file(self.path.removeprefix("/store/"))

    def redirect(self, location: str) -> None:
        body = b"Found. Redirecting"
        self.answer(302, len(body), Location=location)
        self.wfile.write(body)

    def send_file(self, name: str) -> None:
        hub = self.hub
        whole = hub.served_instead.get(name, hub.files[name])
        offset = int(self.headers.get("Range", "bytes=0-")[6:-1]) if hub.takes_ranges else 0
        body = whole[offset:]
        if offset:
            self.answer(206, len(body), Content_Range=f"bytes {offset}-{len(whole) - 1}/{len(whole)}")
        else:
            self.answer(200, len(body))
        if name == WEIGHTS:
            hub.offsets.append(offset)
            body = body[: hub.bytes_until_drop.pop(0)] if hub.bytes_until_drop else body
            self.wfile.write(body[: len(body) // 2])
            hub.midway.set()
            hub.may_finish.wait()
            body = body[len(body) // 2 :]
        self.wfile.write(body)


@contextmanager
def serve() -> Iterator[Hub]:
    hub = Hub()
    with ThreadingHTTPServer(("127.0.0.1", 0), type("BoundHandler", (Handler,), {"hub": hub})) as server:
        server.handle_error = lambda *_: None  # Clients hang up on purpose.
        hub.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        try:
            yield hub
        finally:
            hub.may_finish.set()
            server.shutdown()
