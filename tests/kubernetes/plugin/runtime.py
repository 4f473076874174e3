"""A container runtime's side of NRI, and the real plugin connected to it."""

import re
import signal
import socket
import struct
import subprocess
import sys
import urllib.error
import urllib.request

from prometheus_client.parser import text_string_to_metric_families

from harness import BUILD, MAX_WAIT, eventually

sys.path.append(str(BUILD / "generated"))
import nri_pb2 as nri  # noqa: E402

PLUGIN = BUILD / "cachebudget-nri"
SHARED = BUILD / "image/root/shared"
DIRECTORY = "/run/cachebudget"
PRELOAD = f"{DIRECTORY}/lib/cachebudget/libcachebudget-preload.so"
OUR_MOUNT = {"destination": DIRECTORY, "source": DIRECTORY, "type": "bind",
             "options": ["bind", "ro", "nosuid", "nodev"]}
PLUGIN_CHANNEL, RUNTIME_CHANNEL = 1, 2
REQUEST, RESPONSE = 1, 2
POST_START, REMOVE = 7, 11


def pod(namespace="web", name="app", inject=None, **fields):
    annotations = [] if inject is None else [{"key": "cachebudget.local/inject", "value": inject}]
    return nri.Pod(id=f"{namespace}/{name}", name=name, namespace_name=namespace, **fields,
                   annotations=[{"key": "other", "value": "none"}, *annotations])


def container(owner, name="main", cgroup="", **fields):
    fields.setdefault("isolation", {"cgroups_path": cgroup})
    return nri.Container(id=f"{owner.id}/{name}", pod_id=owner.id, name=name, **fields)


def frames(channel, call, kind, data, size=4 << 20):
    message = struct.pack(">IIBx", len(data), call, kind) + data
    pieces = (message[at:at + size] for at in range(0, len(message), size))
    return b"".join(struct.pack(">II", channel, len(piece)) + piece for piece in pieces)


class Runtime:
    def __init__(self, path):
        self.path = path
        self.listener = self.socket = self.input = None
        self.calls = 1

    def listen(self):
        self.path.unlink(missing_ok=True)
        self.listener = socket.create_server(str(self.path), family=socket.AF_UNIX)
        self.listener.settimeout(MAX_WAIT)

    def accept(self, connection=None, **status):
        self.socket = connection or self.listener.accept()[0]
        self.socket.settimeout(MAX_WAIT)
        self.input = self.socket.makefile("rb")
        call, data = self.receive(RUNTIME_CHANNEL, REQUEST)
        request = nri.Request.FromString(data)
        assert (request.service, request.method) == ("nri.pkg.api.v1alpha1.Runtime",
                                                     "RegisterPlugin")
        assert nri.Registration.FromString(request.payload) == nri.Registration(name="cachebudget",
                                                                                index="99")
        self.socket.sendall(frames(RUNTIME_CHANNEL, call, RESPONSE,
                                   nri.Response(status=status).SerializeToString()))

    def connect(self, *parts, connection=None, version="v2.1.0"):
        """Each part is one of the Synchronize request's."""
        self.accept(connection)
        reply = self.call("Configure", nri.ConfigureRequest(runtime_name="mock",
                                                            runtime_version=version))
        assert nri.ConfigureResponse.FromString(reply).events == 0b10001001000
        for number, part in enumerate(parts or [{}], 1):
            more = number < len(parts)
            reply = self.call("Synchronize", nri.SynchronizeRequest(**part, more=more))
            assert nri.SynchronizeResponse.FromString(reply).more == more
        self.call("Ping", b"")  # the plugin replies first, and takes the state in afterwards

    def hang_up(self):
        for each in self.input, self.socket:
            if each:
                each.close()

    def close(self):
        self.hang_up()
        if self.listener:
            self.listener.close()

    def receive(self, channel, kind):
        data = b""
        while len(data) < 10 or len(data) < 10 + int.from_bytes(data[:4], "big"):
            got_channel, size = struct.unpack(">II", self.input.read(8))
            assert got_channel == channel and size <= 4096
            data += self.input.read(size)
        size, call, got_kind = struct.unpack(">IIBx", data[:10])
        assert (got_kind, size) == (kind, len(data) - 10)
        return call, data[10:]

    def exchange(self, data, **options):
        self.calls += 2
        self.socket.sendall(frames(PLUGIN_CHANNEL, self.calls, REQUEST, data, **options))
        call, data = self.receive(PLUGIN_CHANNEL, RESPONSE)
        response = nri.Response.FromString(data)
        assert call == self.calls and response.HasField("status") and response.status.code == 0
        return response.payload

    def call(self, method, payload, **options):
        payload = payload if isinstance(payload, bytes) else payload.SerializeToString()
        return self.exchange(nri.Request(service="nri.pkg.api.v1alpha1.Plugin", method=method,
                                         payload=payload).SerializeToString(), **options)

    def create(self, owner, **fields):
        request = nri.ContainerRequest(pod=owner, container=container(owner, **fields))
        return nri.CreateResponse.FromString(self.call("CreateContainer", request)).adjustment

    def notify(self, event, owner, **fields):
        self.call("StateChange", nri.StateChange(event=event, pod=owner,
                                                 container=container(owner, **fields)))


class Plugin:
    def __init__(self, root, directory, runtime):
        self.directory, self.log_file = directory, directory / "plugin.log"
        self.arguments = ["--root", str(root), "--directory", directory, "--port=0",
                          "--nri-socket", runtime.path]
        self.process = None

    def install(self, source=SHARED):
        return subprocess.run([PLUGIN, *self.arguments, "--install", source], capture_output=True,
                              text=True, timeout=MAX_WAIT)

    def start(self, *arguments):
        with self.log_file.open("wb") as log:
            self.process = subprocess.Popen([PLUGIN, *self.arguments, *arguments], stderr=log)
        self.port = int(eventually(lambda: re.search(r"on port (\d+)\n", self.log()))[1])

    def stop(self):
        if self.process:
            self.process.send_signal(signal.SIGTERM)
            assert self.process.wait(MAX_WAIT) == 0, self.log()

    def log(self):
        return self.log_file.read_text()

    def get(self, path):
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        try:
            response = opener.open(f"http://127.0.0.1:{self.port}{path}", timeout=MAX_WAIT)
        except urllib.error.HTTPError as error:
            response = error
        with response:
            return response.status, response.read().decode()

    def samples(self, name):
        return [sample for family in text_string_to_metric_families(self.get("/metrics")[1])
                for sample in family.samples if sample.name == f"cachebudget_{name}"]

    def values(self, name, by="pod"):
        return {sample.labels.get(by): sample.value for sample in self.samples(name)}
