"""Downloads a package's archive, checks it and unpacks it. Nothing in it is ever run."""

import contextlib
import hashlib
import io
import tarfile
from pathlib import Path

import requests
from pypi_simple import NoSuchProjectError, PyPISimple

from grace.core.commands import run_tool
from grace.core.errors import CommandFailed, InputError
from grace.core.files import write_atomically
from grace.core.folders import data_dir
from grace.core.scratch import scratch_folder
from grace.corpus.manifest import Package
from grace.toolchain import archives

_TIMEOUT_S = 120


def fetch(package: Package, manifest_folder: Path, debian_mirror: str | None = None) -> Path:
    """The folder of the package's sources. An archive beside the manifest needs no network."""
    kept = data_dir() / "archives" / package.sha256.lower()
    local = manifest_folder / package.file
    if package.registry == "folder":
        if not local.is_dir():
            raise InputError(f"{local}: no such folder")
        return local.absolute()
    if local.is_file() or package.registry == "file":
        archive = local
    else:
        archive = kept
        if not kept.is_file():
            write_atomically(kept, _checked(package, _download(package, debian_mirror)))
    try:
        _checked(package, archive.read_bytes())
        return _unpack(archive, data_dir() / "sources" / package.sha256.lower()[:16])
    except (OSError, ValueError, tarfile.TarError) as error:
        raise InputError(f"{package.file}: cannot unpack: {error}") from None


def _checked(package: Package, data: bytes) -> bytes:
    found = hashlib.sha256(data).hexdigest()
    if found != package.sha256.lower():
        raise InputError(f"{package.file}: checksum is {found}, the manifest says {package.sha256}")
    return data


def _download(package: Package, debian_mirror: str | None) -> bytes:
    cause = "its registry does not list it"
    try:
        urls = _pypi(package) if package.registry == "pypi" else _debian(package, debian_mirror)
        for url in urls:
            response = requests.get(url, timeout=_TIMEOUT_S)
            if response.ok:
                return response.content
            cause = f"HTTP {response.status_code} from {url}"
    except (requests.RequestException, NoSuchProjectError) as error:
        cause = str(error)
    raise InputError(f"{package.file}: cannot download: {cause}")


def _pypi(package: Package) -> list[str]:
    with PyPISimple() as index:
        page = index.get_project_page(package.name, timeout=_TIMEOUT_S)
    return [release.url for release in page.packages if release.filename == package.file]


def _debian(package: Package, mirror: str | None) -> list[str]:
    mirrors = [mirror] if mirror else []
    if not mirrors:
        with contextlib.suppress(CommandFailed):
            listing = ["apt-get", "indextargets", "--no-release-info", "--format", "$(REPO_URI)"]
            known = dict.fromkeys(run_tool(listing).split())
            mirrors = [url for url in known if url.rstrip("/").endswith("/debian")]
    if not mirrors:
        raise InputError(f"{package.file}: apt knows no Debian mirror; give --debian-mirror URL")
    shelf = package.name[:4] if package.name.startswith("lib") else package.name[0]
    return [f"{url.rstrip('/')}/pool/main/{shelf}/{package.name}/{package.file}" for url in mirrors]


def _opened(archive: Path) -> tarfile.TarFile:
    """A Debian package holds its files in a tar archive of its own."""
    parts = archives.members(archive) if archives.is_archive(archive) else ()
    data = next((part.data for part in parts if part.name.startswith("data.tar")), None)
    return tarfile.open(archive, fileobj=io.BytesIO(data) if data else None)


def _unpack(archive: Path, folder: Path) -> Path:
    if not folder.is_dir():
        folder.parent.mkdir(parents=True, exist_ok=True)
        with scratch_folder(folder.parent) as scratch:
            partial = scratch / "sources"
            partial.mkdir()
            with _opened(archive) as tar:
                tar.extractall(partial, filter="data")
            try:
                partial.rename(folder)
            except OSError:
                if not folder.is_dir():  # or else another run has unpacked it meanwhile
                    raise
    entries = list(folder.iterdir())
    return entries[0] if len(entries) == 1 and entries[0].is_dir() else folder
