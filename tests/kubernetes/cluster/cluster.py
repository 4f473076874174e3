"""A cluster of one node in the guest, and a client for its API."""

import json
import os
import secrets
import socket
import ssl
import urllib.request
from pathlib import Path

from machine import CPUS, MAX_WAIT, eventually, run

# Where conda-forge's Kubernetes is installed.
KUBERNETES = Path(os.environ.get("KUBERNETES", ""), "bin")
API_PORT = 6443
CLIENT = "--kubeconfig=/mnt/kubeconfig"
CONTROLLER = [CLIENT, "--leader-elect=false", "--secure-port=0"]
SERVERS = {
    "kube-apiserver": [
        "--etcd-servers=http://127.0.0.1:2379", "--token-auth-file=/mnt/tokens",
        "--tls-cert-file=/mnt/certificate", "--tls-private-key-file=/mnt/key",
        "--service-account-key-file=/mnt/key", "--service-account-signing-key-file=/mnt/key",
        "--service-account-issuer=https://node", "--service-cluster-ip-range=10.2.0.0/24",
        "--endpoint-reconciler-type=none", "--kubelet-preferred-address-types=InternalIP",
        "--disable-admission-plugins=TaintNodesByCondition", "--enable-priority-and-fairness=false",
        "--admission-control-config-file=/etc/kubernetes/admission.yaml", "--watch-cache=false",
        "--allow-privileged"],
    "kube-controller-manager": [
        *CONTROLLER, "--root-ca-file=/mnt/certificate",
        "--controllers=daemonset,namespace,serviceaccount,root-ca-cert-publisher,resourcequota"],
    "kube-scheduler": CONTROLLER,
    "kubelet": [CLIENT, "--config=/etc/kubernetes/kubelet.yaml", "--node-ip=10.0.2.15"],
}


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def write_kubeconfig(path, port, token):
    path.write_text(json.dumps({
        "apiVersion": "v1", "kind": "Config", "current-context": "test",
        "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}],
        "users": [{"name": "test", "user": {"token": token}}],
        "clusters": [{"name": "test", "cluster": {"server": f"https://127.0.0.1:{port}",
                                                  "certificate-authority": "certificate"}}]}))


class Cluster:
    def __init__(self, machine):
        self.machine = machine
        self.payload = machine.directory / "payload"
        self.port, self.token = free_port(), secrets.token_hex()

    def prepare(self):
        """Adds to the payload, before the boot."""
        run("cp", *(KUBERNETES / name for name in SERVERS), self.payload)
        run("openssl", "ecparam", "-genkey", "-noout", "-name", "prime256v1", "-out", "key",
            cwd=self.payload)
        run("openssl", "req", "-x509", "-key", "key", "-out", "certificate", "-subj", "/CN=node",
            "-addext", "subjectAltName=IP:127.0.0.1", cwd=self.payload)
        (self.payload / "tokens").write_text(f"{self.token},test,test,system:masters\n")
        write_kubeconfig(self.payload / "kubeconfig", API_PORT, self.token)
        write_kubeconfig(self.payload / "host-kubeconfig", self.port, self.token)

    def start_server(self, name):
        self.machine.run("systemd-run", f"--unit={name}", "--collect", "--property=Restart=always",
                         "--property=KillSignal=SIGKILL",
                         "--setenv=GOGC=400", f"/mnt/{name}",
                         *SERVERS[name])

    def start(self):
        # On one CPU, the servers spare the emulator locks and TLB flushes. Pods still get all.
        self.machine.run("systemctl set-property system.slice AllowedCPUs=0; "
                         "systemctl start etcd containerd")
        self.start_server("kube-apiserver")
        self.machine.run('for image in /mnt/images/*.tar; do ctr -n k8s.io image import "$image"; '
                         'done')
        eventually(self.is_ready)
        for name in "kubelet", "kube-controller-manager", "kube-scheduler":
            self.start_server(name)

    def stop(self):
        self.machine.run(f"systemctl stop etcd {' '.join(SERVERS)}; "
                         f"systemctl set-property system.slice AllowedCPUs=0-{CPUS - 1}")

    def reboot_node(self):
        """What a reboot does to the node, while the control plane stays."""
        self.machine.run("systemctl stop kubelet containerd; "
                         "systemctl kill --signal=KILL containerd kubepods.slice || true; "
                         "systemctl stop kubepods.slice; rm -r /run/cachebudget; "
                         "systemctl start containerd")
        self.start_server("kubelet")

    def use_containerd_2(self):
        """From the runtime's next start."""
        self.machine.run("cp --remove-destination /mnt/containerd-2/* /usr/bin")

    def is_ready(self):
        try:
            return self.text("/readyz") == "ok"
        except OSError:
            return False

    def text(self, path, method="GET", body=None):
        kind = "strategic-merge-patch+json" if method == "PATCH" else "json"
        request = urllib.request.Request(
            f"https://127.0.0.1:{self.port}{path}", body and json.dumps(body).encode(),
            {"Authorization": f"Bearer {self.token}", "Content-Type": f"application/{kind}"},
            method=method)
        trust = ssl.create_default_context(cafile=self.payload / "certificate")
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}),
                                             urllib.request.HTTPSHandler(context=trust))
        with opener.open(request, timeout=MAX_WAIT) as response:
            return response.read().decode()

    def call(self, path, method="GET", body=None):
        return json.loads(self.text(path, method, body))

    def kubectl(self, *arguments):
        return run(KUBERNETES / "kubectl", "--kubeconfig", self.payload / "host-kubeconfig",
                   "--cache-dir", self.machine.directory / "kubectl", *arguments)
