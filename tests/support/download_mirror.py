"""Fixtures of a loopback mirror and a registry of small synthetic datasets. Import them where they are used."""

import hashlib
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
import yaml
from download_cases import CLIPS, LABELS, NIGENS, SOFA, make_deflate64_zip, make_split_zip, make_zip

from seldbench.scenes.downloads import http, registry


class MirrorHandler(BaseHTTPRequestHandler):
    """Serves `server.files`. Each request first consumes the next entry of `server.faults` for its path.

    A fault is a status code, a replacement for the file's content, a (status, headers, body) response, or a keyword.
    """

    def do_GET(self):
        server, range_header = self.server, self.headers["Range"]
        server.requests.append((self.path, range_header))
        server.user_agents.add(self.headers["User-Agent"])
        fault = server.faults[self.path].pop(0) if server.faults.get(self.path) else None
        if isinstance(fault, tuple):
            return self.send_reply(*fault)
        if isinstance(fault, int) or self.path not in server.files:
            return self.send_reply(fault or 404, {})
        content = fault if isinstance(fault, bytes) else server.files[self.path]
        start = int(range_header[6:-1]) if range_header and fault != "ignore range" else 0
        if start >= len(content):
            return self.send_reply(416, {})
        body = content[start : start + 1000] if fault == "short range" else content[start:]
        headers = {} if fault == "no length" else {"Content-Length": len(body)}
        if start:
            headers["Content-Range"] = f"bytes {start}-{start + len(body) - 1}/{len(content)}"
        self.send_reply(206 if start else 200, headers, body[: len(body) // 2] if fault in ("drop", "stall") else body)
        if fault == "stall":
            server.released.wait(30)
        return None

    def send_reply(self, status, headers, body=b""):
        self.send_response_only(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)


@pytest.fixture(autouse=True)
def server(tmp_path, monkeypatch):
    """Set $SELDBENCH_MIRROR for every test, so that no request leaves the loopback interface."""
    with ThreadingHTTPServer(("127.0.0.1", 0), MirrorHandler) as server:
        server.files, server.faults, server.requests, server.delays = {}, {}, [], []
        server.released, server.user_agents = threading.Event(), set()
        monkeypatch.setenv("SELDBENCH_MIRROR", f"http://127.0.0.1:{server.server_port}/")
        monkeypatch.setenv("SELDBENCH_DATA", str(tmp_path / "data"))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setattr(http, "sleep", server.delays.append)
        monkeypatch.setattr(http, "CHUNK_SIZE", 1024)
        threading.Thread(target=server.serve_forever, args=(0.005,), daemon=True).start()
        yield server
        server.released.set()
        server.shutdown()


@pytest.fixture
def published_directory(server, tmp_path, monkeypatch):
    """Replace the registry with `head`, `sounds` and `clips`, and return a directory with their published files."""
    volumes = make_split_zip({f"foa_dev/{name}": data for name, data in CLIPS.items()}, 3)
    files = {
        "head": {"head.sofa": SOFA},
        "sounds": {"NIGENS.zip": make_deflate64_zip({f"NIGENS/v1/{name}": data for name, data in NIGENS.items()})},
        "clips": {
            **dict(zip(["foa_dev.z01", "foa_dev.z02", "foa_dev.zip"], volumes, strict=True)),
            "metadata_dev.zip": make_zip({f"metadata_dev/{name}": data for name, data in LABELS.items()}),
            "mic_dev.zip": make_zip(CLIPS),
            "foa_eval.zip": make_zip(CLIPS),
        },
    }
    directory = tmp_path / "published"
    for name, served in files.items():
        (directory / name).mkdir(parents=True)
        for file, data in served.items():
            server.files[f"/{name}/{file}"] = data
            (directory / name / file).write_bytes(data)

    def make_resource(metadata, **fields):
        return {"source": f"http://127.0.0.1:{server.server_port}/origin", "files": metadata, **fields}

    def compute_checksums(*names):
        return {name: "md5:" + hashlib.md5(files["clips"][name]).hexdigest() for name in names}

    common = {"title": "Synthetic", "licence": "CC0", "page": "(none)"}
    head = make_resource({"head.sofa": {"checksum": "sha256:" + hashlib.sha256(SOFA).hexdigest(), "size": len(SOFA)}})
    sounds = make_resource({"NIGENS.zip": {"size": len(files["sounds"]["NIGENS.zip"])}}, min_file_counts={"*.wav": 8})
    clips = [
        make_resource(compute_checksums("metadata_dev.zip"), part="metadata", min_file_counts={"*.csv": 4}),
        make_resource(
            compute_checksums("foa_dev.z01", "foa_dev.z02", "foa_dev.zip"), part="foa", min_file_counts={"*.wav": 4}
        ),
        make_resource({"mic_dev.zip": None}, part="mic", min_file_counts={"*.wav": 4}),
        make_resource({"foa_eval.zip": None}, part="foa"),
    ]
    datasets = {
        "head": common | {"layout": "file", "resources": [head]},
        "sounds": common | {"layout": "nigens", "resources": [sounds]},
        "clips": common | {"default_parts": ["foa", "metadata"], "resources": clips},
    }
    (tmp_path / "registry.yaml").write_text(yaml.safe_dump(datasets, sort_keys=False))
    monkeypatch.setattr(registry, "REGISTRY_PATH", tmp_path / "registry.yaml")
    registry.load_registry.cache_clear()
    yield directory
    registry.load_registry.cache_clear()
