import json
import os
import subprocess
import sys
import threading
from hashlib import sha256
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

COMMIT = "c0" * 20
NEEDED = {"config.json": b"{}", "tokenizer.json": b"[]", "model.safetensors": b"weights"}
FILES = NEEDED | {"modeling.py": b"raise SystemExit"}
DOWNLOAD = """
from codesum.summarizers.backbone import backbone_folder
from codesum.summarizers.folder import Design
print(backbone_folder(Design(backbone="maker/tiny")))
"""


class Hub(BaseHTTPRequestHandler):
    def content(self):
        if "/tree/" in self.path:
            rows = [
                {"type": "file", "path": n, "oid": COMMIT, "size": len(FILES[n])} for n in FILES
            ]
            return json.dumps(rows).encode()
        if self.path.startswith("/api/"):
            return json.dumps({"id": "maker/tiny", "sha": COMMIT}).encode()
        return FILES[Path(self.path).name]

    def do_HEAD(self):
        self.send_response(200)
        self.send_header("Content-Length", len(self.content()))
        self.send_header("ETag", sha256(self.content()).hexdigest())
        self.send_header("X-Repo-Commit", COMMIT)
        self.end_headers()

    def do_GET(self):
        self.do_HEAD()
        self.wfile.write(self.content())


@pytest.fixture
def hub():
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        threading.Thread(target=server.serve_forever).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


@pytest.mark.parametrize("setting", ["HF_HUB_ETAG_TIMEOUT", "HF_HUB_DOWNLOAD_TIMEOUT"])
def test_a_mirror_with_an_endless_timeout_gives_the_weights_and_no_code(hub, tmp_path, setting):
    own = {"HF_ENDPOINT": hub, "HF_HUB_CACHE": str(tmp_path), "no_proxy": "127.0.0.1"}
    env = os.environ | own | {setting: "1500000000"}
    folder = subprocess.check_output([sys.executable, "-c", DOWNLOAD], env=env, text=True).strip()
    assert {path.name: path.read_bytes() for path in Path(folder).iterdir()} == NEEDED
