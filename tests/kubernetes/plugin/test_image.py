"""The image, and the copying of its files to the node."""

import hashlib
import json
import os
import socket
import subprocess
import sys
import tarfile

import pytest
import yaml

from harness import BUILD, PROJECT, Daemon
from runtime import SHARED

ARCHIVE = BUILD / "cachebudget-image.tar"


def test_the_image_is_the_one_that_the_manifests_name():
    [named] = yaml.safe_load((PROJECT / "kubernetes/kustomization.yaml").read_text())["images"]
    with tarfile.open(ARCHIVE) as archive:
        def blob(descriptor):
            data = archive.extractfile("blobs/" + descriptor["digest"].replace(":", "/")).read()
            assert (f"sha256:{hashlib.sha256(data).hexdigest()}", len(data)) == (
                descriptor["digest"], descriptor["size"])
            return data

        [entry] = json.load(archive.extractfile("index.json"))["manifests"]
        manifest = json.loads(blob(entry))
        [layer] = manifest["layers"]
        assert blob(layer)
        assert json.loads(blob(manifest["config"]))["rootfs"]["diff_ids"] == [layer["digest"]]
    assert entry["annotations"]["io.containerd.image.name"] == "{newName}:{newTag}".format(**named)


def test_the_same_files_give_the_same_image(tmp_path):
    def build(time):
        (tmp_path / "root").mkdir(exist_ok=True)
        (tmp_path / "root/file").write_text("text")
        os.utime(tmp_path / "root/file", (time, time))
        subprocess.run([sys.executable, PROJECT / "kubernetes/image.py", "root", "a:b", "c", "out"],
                       cwd=tmp_path, check=True)
        return (tmp_path / "out").read_bytes()

    assert build(1000) == build(2000)


def test_installing_again_leaves_files_in_use_alone(plugin):
    files = [path.relative_to(SHARED) for path in SHARED.rglob("*") if path.is_file()]
    tool = plugin.directory / "bin/cachebudget"
    tool.with_suffix(".new").write_text("left by an installation that was killed")
    with tool.open("rb") as in_use:
        assert plugin.install(f"{SHARED}/").returncode == 0
        assert os.fstat(in_use.fileno()).st_nlink == 0

    assert plugin.directory.stat().st_mode & 0o7777 == 0o1775
    assert {path.relative_to(plugin.directory): (path.read_bytes(), path.stat().st_mode & 0o7777)
            for path in plugin.directory.rglob("*") if path.is_file()} == {
        path: ((SHARED / path).read_bytes(), 0o755) for path in files}


def test_installing_removes_only_a_dead_socket(root, plugin):
    daemon = Daemon(root, plugin.directory)
    with socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) as dead:
        dead.bind(str(daemon.socket))
    assert plugin.install().returncode == 0 and not daemon.socket.exists()
    try:
        daemon.start()
        assert plugin.install().returncode == 0 and daemon.socket.exists()
    finally:
        daemon.close()


def test_the_directory_may_be_a_link(plugin, tmp_path):
    plugin.directory.rename(tmp_path / "elsewhere")
    plugin.directory.symlink_to(tmp_path / "elsewhere")
    (plugin.directory / "bin/cachebudget").unlink()
    assert plugin.install().returncode == 0 and (tmp_path / "elsewhere/bin/cachebudget").exists()


def test_a_failed_installation_says_why(plugin):
    result = plugin.install("/nonexistent")
    assert result.returncode == 1 and "No such file or directory" in result.stderr


def test_under_selinux_containers_may_use_every_file(plugin):
    try:
        os.setxattr(plugin.directory, "security.selinux", b"system_u:object_r:var_run_t:s0\0")
    except OSError as error:
        pytest.skip(f"cannot label a file here: {error}")
    assert plugin.install().returncode == 0
    assert {os.getxattr(path, "security.selinux")
            for path in [plugin.directory, *plugin.directory.rglob("*")]} == {
        b"system_u:object_r:container_file_t:s0\0"}
