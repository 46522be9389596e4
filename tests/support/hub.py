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


def small_model() -> dict[str, bytes]:
    return {"config.json": b"{}", "tokenizer.json": b"[]", WEIGHTS: random.Random(1).randbytes(300_000)}


def released() -> threading.Event:
    event = threading.Event()
    event.set()
    return event


@dataclass
class Hub:
    url: str = ""
    files: dict[str, bytes] = field(default_factory=small_model)
    served_instead: dict[str, bytes] = field(default_factory=dict)
    bytes_until_drop: list[int] = field(default_factory=list)  # for the next requests for weights
    takes_ranges: bool = True
    listing: bytes | None = None
    offsets: list[int] = field(default_factory=list)  # where each request for weights began
    midway: threading.Event = field(default_factory=threading.Event)
    may_finish: threading.Event = field(default_factory=released)

    def entry(self, name: str) -> dict[str, object]:
        data = self.files[name]
        blob = hashlib.sha1(b"blob %d\0" % len(data) + data).hexdigest()
        large = {"lfs": {"oid": hashlib.sha256(data).hexdigest(), "size": len(data)}}
        return {
            "type": "file",
            "path": name,
            "size": len(data),
            "oid": blob,
            **(large if name.endswith(".safetensors") else {}),
        }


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
        if "none-such" in self.path:
            self.answer(404)
        elif self.path.endswith("/tree/main"):
            listing = self.hub.listing or json.dumps([self.hub.entry(name) for name in self.hub.files]).encode()
            self.answer(200, len(listing))
            self.wfile.write(listing)
        elif "/resolve/main/" in self.path:
            self.answer(302, Location="/store/" + self.path.partition("/resolve/main/")[2])
        else:
            self.send_file(self.path.removeprefix("/store/"))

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
        server.handle_error = lambda *_: None  # clients hang up on purpose
        hub.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        try:
            yield hub
        finally:
            hub.may_finish.set()
            server.shutdown()
