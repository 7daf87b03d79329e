"""Installs what /build/request.json asks for in /opt/server, and describes it in a manifest.

src/image/job.h has both formats. The result is left under /out.
"""

import importlib.metadata
import json
import os
import platform
import re
import runpy
import shutil
import ssl
import subprocess
import sys
import venv
from pathlib import Path

HOME = Path("/opt/server")
BUILD = Path("/build")
CERTIFICATES = Path("/etc/ssl/certs/ca-certificates.crt")
ARCHITECTURES = ("x86_64", "aarch64")
OLDEST_GLIBC_MINOR = 17
# pip builds a dependency that is named by URL even when it is told to take only wheels. It also takes
# a script's name for a path, so a wheel could replace a program that the build goes on to run.
GUARD = """import os, sys
def refuse(event, details):
    if event == "subprocess.Popen":
        raise PermissionError("a dependency has to be built from source, which --install-scripts allows")
    if event == "open" and details[2] & (os.O_WRONLY | os.O_RDWR) and not isinstance(details[0], int):
        path = os.path.realpath(os.fsdecode(details[0]))
        if not (path + "/").startswith(("/opt/server/", "/tmp/", "/build/report.json/", "/dev/null/")):
            raise PermissionError(f"a wheel would write outside /opt/server, to {path!r}")
sys.addaudithook(refuse)
"""

request = json.loads((BUILD / "request.json").read_text())


def pip_environment():
    env = dict(os.environ, PIP_DISABLE_PIP_VERSION_CHECK="1", PIP_NO_CACHE_DIR="1", PIP_NO_INPUT="1",
               PIP_ROOT_USER_ACTION="ignore", PIP_PROGRESS_BAR="off", PIP_RETRIES="2", PYTHONUNBUFFERED="1")
    if env.get("PYPI_INDEX"):
        env["PIP_INDEX_URL"] = env["PYPI_INDEX"]
    if not request["install_scripts"]:
        env["PIP_ONLY_BINARY"] = ":all:"
    extra = (BUILD / "ca-bundle.pem").read_bytes()
    if extra:
        usual = ssl.get_default_verify_paths().cafile
        (BUILD / "trust.pem").write_bytes(extra + b"\n" + (Path(usual).read_bytes() if usual else b""))
        env["PIP_CERT"] = str(BUILD / "trust.pem")
    return env


def fail(message):
    print(f"mcp-box cause: {message}")
    sys.exit(1)


def try_install(*words, into=("--python", HOME / "bin/python"), shows_progress=True):
    """Returns pip's report of what it installed, or None; and what it printed."""
    report = BUILD / "report.json"
    command = [sys.executable, "-I", "-m", "pip", *into, "install", "--report", report, *words]
    lines = []
    with subprocess.Popen(command, env=pip_environment(), cwd="/", text=True, errors="replace",
                          stdout=subprocess.PIPE, stderr=subprocess.STDOUT) as pip:
        for line in pip.stdout:
            lines.append(line)
            if shows_progress:
                print(line, end="", flush=True)
    return json.loads(report.read_text())["install"] if pip.returncode == 0 else None, "".join(lines)


def install(*words):
    installed, output = try_install(*words)
    if installed is not None:
        return installed
    errors = re.findall(r"^(?:ERROR|error): (.*)", output, re.MULTILINE) or ["no reason given"]
    advice = ""
    if "Retrying" in output:
        advice = "; behind a proxy or mirror, set MCP_BOX_BUILD_PROXY, MCP_BOX_CA_BUNDLE or MCP_BOX_PYPI_INDEX"
    elif "No matching distribution" in output and not request["install_scripts"]:
        advice = "; if it has no wheel, --install-scripts lets it be built"
    return fail(f"pip install failed: {errors[-1][:500]}{advice}")


def name_of(item):
    return re.sub(r"[-_.]+", "-", item["metadata"]["name"]).lower()


def hashes_of(item):
    digest = item["download_info"].get("archive_info", {}).get("hashes", {}).get("sha256")
    return {f"sha256:{digest}"} if digest else set()


def foreign_hashes(item):
    """Those of the same release's wheels for other machines, so that a lock works there too."""
    found = set()
    if not re.search(r"linux[^/]*\.whl$", item["download_info"]["url"]):
        return found
    newest = int(platform.libc_ver()[1].split(".")[1]) if platform.libc_ver()[0] == "glibc" else OLDEST_GLIBC_MINOR
    for machine in set(ARCHITECTURES) - {platform.machine()}:
        tags = [f"manylinux_2_{minor}" for minor in range(newest, OLDEST_GLIBC_MINOR - 1, -1)] + ["manylinux2014"]
        # Not with the environment's Python, which would run the installed packages' .pth files.
        others, _ = try_install("--dry-run", "--no-deps", "--only-binary=:all:", "--target", BUILD / "unused",
                             *(f"--platform={tag}_{machine}" for tag in tags),
                             f"{name_of(item)}=={item['metadata']['version']}", into=(), shows_progress=False)
        found.update(*map(hashes_of, others or []))
    return found


def install_pinned(packages):
    lines = [" ".join([f"{name}=={entry['version']}", *(f"--hash={digest}" for digest in entry["hashes"])])
             for name, entry in packages.items()]
    # Anything else in a requirements file could be an option of pip's.
    for line in lines:
        if not re.fullmatch(r"[a-z0-9][a-z0-9-]*==[\w.!+]+( --hash=sha256:[0-9a-f]{64})+", line):
            fail(f"the lock cannot pin {line[:80]!r}: it needs a version and hashes")
    (BUILD / "pinned.txt").write_text("\n".join(lines))
    return install("--require-hashes", "--no-deps", "-r", BUILD / "pinned.txt") if lines else []


def programs_of(name, folder):
    [own] = importlib.metadata.distributions(name=name, path=[str(folder)])
    files = (Path(os.path.normpath(own.locate_file(file))) for file in own.files or [])
    return own.version, {file.name: str(file) for file in sorted(files) if file.parent == HOME / "bin"}


def check_python():
    wanted = request.get("python")
    if wanted and not f"{platform.python_version()}.".startswith(f"{wanted}."):
        fail(f"--python asks for {wanted}, but the base that was chosen has {platform.python_version()}; "
             f"use --base python:{wanted}-slim")


def add_certificates(out):
    """Gives a base that has no roots those which pip carries."""
    if not CERTIFICATES.exists():
        from pip._vendor import certifi
        (out / CERTIFICATES.parent.relative_to("/")).mkdir(parents=True)
        shutil.copy(certifi.where(), out / CERTIFICATES.relative_to("/"))


def pins_of(installed):
    return {name_of(item): {"version": item["metadata"]["version"],
                            "hashes": sorted(hashes_of(item) | foreign_hashes(item))}
            for item in sorted(installed, key=name_of) if "dir_info" not in item["download_info"]}


def install_package(packages, folder):
    """Installs a package or a repository's project, and returns the manifest."""
    wanted = BUILD / "source" if request["package"] is None else request["package"] + request["version"]
    if packages is None:
        installed = install(wanted, *request["with"])
        packages = pins_of(installed)
    else:
        installed = install_pinned(packages) + (install("--no-deps", wanted) if request["package"] is None else [])
    name = request["package"] or next(name_of(item) for item in installed if "dir_info" in item["download_info"])
    version, programs = programs_of(name, folder)
    return {"version": version, "programs": programs, "main": name, "packages": packages}


def install_for_own_code(packages, folder):
    """Installs only the dependencies of the user's own code, and returns the manifest."""
    own = runpy.run_path(str(BUILD / "images/pypi/own_code.py"))
    try:
        if packages is None:
            wanted = own["pip_words"]() + request["with"]
            packages = pins_of(install(*wanted) if wanted else [])
        else:
            install_pinned(packages)
        own["link_project"](HOME, folder)
    except own["Unusable"] as error:
        fail(error)
    return {"packages": packages}


def main():
    check_python()
    venv.create(HOME, symlinks=True)
    [folder] = HOME.glob("lib/python*/site-packages")
    guard = folder / "mcp-box-guard.pth"
    if (request["package"] is not None or request["own_code"]) and not request["install_scripts"]:
        guard.write_text(f"import sys; exec({GUARD!r}, {{}})\n")
    packages = (request["pin"] or {}).get("packages")
    manifest = (install_for_own_code if request["own_code"] else install_package)(packages, folder)
    guard.unlink(missing_ok=True)

    out = Path("/out")
    (out / "opt").mkdir(parents=True)
    (out / "build").mkdir()
    add_certificates(out)
    shutil.move(HOME, out / "opt")
    shutil.copy(BUILD / "images/common/finish.sh", out / "build")
    (out / "opt/mcp-box.json").write_text(json.dumps(manifest))


main()
