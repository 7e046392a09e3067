"""A loopback stand-in for the Hub and for the AVENUE archive."""

import base64
import hashlib
import json
import re
import threading
import time
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from posixpath import dirname
from urllib.parse import unquote, urlsplit

COMMIT = "1" * 40


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *arguments):
        pass

    def reply(self, content, status=200, **headers):
        body = content if isinstance(content, bytes) else json.dumps(content).encode()
        self.send_response(status)
        headers |= {"Content-Length": len(body), "X-Repo-Commit": COMMIT, "ETag": f'"{hashlib.sha1(body).hexdigest()}"'}
        for name, value in headers.items():
            self.send_header(name.replace("_", "-"), str(value))
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(body)

    def is_faulty(self, request):
        """Repositories named like fault-500/model or fault-hang/model get that for an answer."""
        fault = re.search(r"fault-(\w+)", request)
        if fault and fault[1] == "hang":
            time.sleep(3)
        elif fault:
            self.reply({}, int(fault[1]))
        return bool(fault)

    def do_GET(self):
        if self.is_faulty(self.path):
            return None
        hub, path = self.server, unquote(urlsplit(self.path).path)
        hub.requests.append(path)
        if path in hub.files:
            return self.reply(hub.files[path])
        found = re.fullmatch(r"(/api/models|/api/datasets)?(?:/datasets)?/([^/]+/[^/]+)(?:/(\w+)/?[^/]*/?(.*))?", path)
        if not found or found[2] not in hub.repositories:
            return self.reply({}, 404, X_Error_Code="RepoNotFound")
        is_api, name, action, file = found.groups()
        files = hub.repositories[name]
        if is_api and action == "tree":
            entries = [{"type": "file", "path": f, "size": len(files[f]), "oid": COMMIT} for f in files]
            entries += [{"type": "directory", "path": f, "oid": COMMIT} for f in {dirname(f) for f in files} if f]
            is_deep = "recursive=true" in self.path.lower()
            found = [e for e in entries if (e["path"].startswith(file) if is_deep else dirname(e["path"]) == file)]
            return self.reply(found) if found else self.reply({}, 404, X_Error_Code="EntryNotFound")
        if is_api and action in (None, "revision"):
            siblings = [{"rfilename": file} for file in files]
            return self.reply({"id": name, "sha": COMMIT, "private": name in hub.private, "siblings": siblings})
        return self.reply(files[file]) if file in files else self.reply({}, 404, X_Error_Code="EntryNotFound")

    do_HEAD = do_GET

    def do_POST(self):
        hub, body = self.server, self.rfile.read(int(self.headers["Content-Length"]))
        if self.path == "/api/repos/create":
            if self.is_faulty(body.decode()):
                return None
            request = json.loads(body)
            name = f"{request['organization']}/{request['name']}"
            if name not in hub.repositories and request.get("visibility") == "private":
                hub.private.add(name)
            hub.repositories.setdefault(name, {})
            return self.reply({"url": f"{hub.url}/{'datasets/' * (request.get('type') == 'dataset')}{name}"})
        if "/preupload/" in self.path:
            files = json.loads(body)["files"]
            return self.reply(
                {"files": [{"path": f["path"], "uploadMode": "regular", "shouldIgnore": False} for f in files]}
            )
        if "/commit/" in self.path:
            name = "/".join(self.path.split("/")[3:5])
            for entry in map(json.loads, body.splitlines()):
                if entry["key"] == "file":
                    hub.repositories[name][entry["value"]["path"]] = base64.b64decode(entry["value"]["content"])
                if entry["key"] == "deletedFile":
                    del hub.repositories[name][entry["value"]["path"]]
            return self.reply({"commitUrl": f"{hub.url}/{name}/commit/{COMMIT}", "commitOid": COMMIT})
        return self.reply([] if "/paths-info/" in self.path else {})


@contextmanager
def stand_in(home):
    """A server whose `env` points a child process at it, with an empty cache under `home`."""
    hub = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
    hub.url = f"http://127.0.0.1:{hub.server_port}"
    hub.repositories, hub.private, hub.files, hub.requests = {}, set(), {}, []
    hub.env = {"HF_ENDPOINT": hub.url, "HF_HOME": str(home), "HF_HUB_CACHE": str(home / "hub"), "HF_TOKEN": "stand-in"}
    hub.env |= {"HF_HUB_DISABLE_XET": "1", "HF_LOWRES_AVENUE_URL": f"{hub.url}/avenue.tar.gz", "no_proxy": "127.0.0.1"}
    hub.env |= {"HF_ASSETS_CACHE": str(home / "assets"), "HF_HUB_OFFLINE": "0"}
    threading.Thread(target=hub.serve_forever, daemon=True).start()
    try:
        yield hub
    finally:
        hub.shutdown()
        hub.server_close()
