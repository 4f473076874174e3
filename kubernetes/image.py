"""Usage: image.py ROOT NAME COMMAND ARCHIVE [VARIABLE=VALUE...]

Packs a directory into an OCI image archive of one layer, which containerd, Podman, Docker and
skopeo load. Programs in usr/bin get the shared libraries that they use here. The same files
give the same archive.
"""

import hashlib
import io
import json
import platform
import re
import subprocess
import sys
import tarfile
from pathlib import Path, PurePosixPath

MEDIA_TYPE = "application/vnd.oci.image."
ARCHITECTURES = {"x86_64": "amd64", "aarch64": "arm64"}


def libraries(program: Path) -> list[str]:
    """None for a static program."""
    listing = subprocess.run(["ldd", program], capture_output=True, text=True).stdout
    if "not found" in listing:
        sys.exit(f"{program} lacks a library:\n{listing}")
    return re.findall(r"(?<=\s)/\S+", listing)


def archive(files: dict[str, bytes], links: dict[str, str]) -> bytes:
    parents = {str(parent) for name in files for parent in PurePosixPath(name).parents}
    result = io.BytesIO()
    with tarfile.open(fileobj=result, mode="w") as tar:
        for name in sorted({*files, *links, *parents} - {"."}):
            data = files.get(name, b"")
            entry = tarfile.TarInfo(name)
            entry.mode, entry.size, entry.linkname = 0o755, len(data), links.get(name, "")
            if name not in files:
                entry.type = tarfile.SYMTYPE if name in links else tarfile.DIRTYPE
            tar.addfile(entry, io.BytesIO(data))
    return result.getvalue()


def layer(root: Path) -> bytes:
    files = {library.lstrip("/"): Path(library).read_bytes()
             for program in root.glob("usr/bin/*") if not program.is_symlink()
             for library in libraries(program)}
    links = {}
    for path in root.rglob("*"):
        if path.is_symlink():
            links[str(path.relative_to(root))] = str(path.readlink())
        elif path.is_file():
            files[str(path.relative_to(root))] = path.read_bytes()
    return archive(files, links)


def image(root: Path, name: str, command: str, variables: list[str]) -> bytes:
    files = {"oci-layout": b'{"imageLayoutVersion": "1.0.0"}'}

    def add(kind: str, data: bytes) -> dict[str, object]:
        digest = hashlib.sha256(data).hexdigest()
        files[f"blobs/sha256/{digest}"] = data
        return {"mediaType": MEDIA_TYPE + kind, "digest": f"sha256:{digest}", "size": len(data)}

    def path(blob: dict[str, object]) -> str:
        return f"blobs/{blob['digest']}".replace(":", "/")

    def encode(value: object) -> bytes:
        return json.dumps(value).encode()

    content = add("layer.v1.tar", layer(root))
    config = add("config.v1+json", encode({
        "architecture": ARCHITECTURES.get(platform.machine(), platform.machine()), "os": "linux",
        "config": {"Env": ["PATH=/usr/bin:/bin", *variables], "Cmd": [command]},
        "rootfs": {"type": "layers", "diff_ids": [content["digest"]]}}))
    manifest = add("manifest.v1+json", encode({
        "schemaVersion": 2, "mediaType": MEDIA_TYPE + "manifest.v1+json", "config": config,
        "layers": [content]}))
    manifest["annotations"] = {"io.containerd.image.name": name,
                               "org.opencontainers.image.ref.name": name}
    files["index.json"] = encode({"schemaVersion": 2, "manifests": [manifest]})
    # Docker reads only this index of its own.
    files["manifest.json"] = encode([
        {"Config": path(config), "RepoTags": [name], "Layers": [path(content)]}])
    return archive(files, {})


if __name__ == "__main__":
    if len(sys.argv) < 5:
        sys.exit(__doc__)
    Path(sys.argv[4]).write_bytes(image(Path(sys.argv[1]), sys.argv[2], sys.argv[3], sys.argv[5:]))
