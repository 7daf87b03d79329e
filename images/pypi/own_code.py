"""Reads the manifests of the user's own code, which are in /build/source, for install.py.

The project is never built. Its code is mounted at CODE when the box starts, so it is only made
known to Python here, as an editable install would.
"""

import re
from pathlib import Path

try:
    import tomllib
except ImportError:  # before Python 3.11
    from pip._vendor import tomli as tomllib

SOURCE = Path("/build/source")
CODE = Path("/opt/server/code")
LOCKS = ("uv.lock", "poetry.lock", "pdm.lock")
PROGRAM = """#!/opt/server/bin/python
import sys
from {module} import {first}
if __name__ == "__main__":
    sys.exit({function}())
"""


class Unusable(Exception):
    """What the user has to mend."""


def read_toml(name):
    path = SOURCE / name
    try:
        return tomllib.loads(path.read_text(encoding="utf-8")) if path.exists() else {}
    except ValueError as error:
        what = "the script's inline metadata" if name.startswith("mcp-box") else name
        raise Unusable(f"cannot read {what}: {error}") from None


def poetry_range(text):
    """Poetry's ^1.2 and ~1.2, as pip writes them."""
    sign, version = re.fullmatch(r"(\^|~(?!=)|)\s*(.*)", text.strip()).groups()
    if not sign:
        return "" if version == "*" else f"=={version}" if version[:1].isdigit() else version
    numbers = [int(number) for number in re.findall(r"\d+", version)[:3]]
    first_not_zero = next((i for i, number in enumerate(numbers) if number), len(numbers) - 1)
    raised = first_not_zero if sign == "^" else min(1, len(numbers) - 1)
    return f">={version},<" + ".".join(map(str, [*numbers[:raised], numbers[raised] + 1]))


def poetry_requirements(table):
    for name, wanted in table.items():
        details = {"version": wanted} if isinstance(wanted, str) else wanted
        if not isinstance(details, dict) or "version" not in details:
            raise Unusable(f"the dependency {name} is not one version from the index")
        if name == "python" or details.get("optional"):
            continue
        extras = f"[{','.join(details['extras'])}]" if details.get("extras") else ""
        ranges = ",".join(poetry_range(part) for part in details["version"].split(","))
        yield name + extras + ranges + (f"; {details['markers']}" if "markers" in details else "")


def same_name(name):
    return re.sub(r"[-_.]+", "-", name).lower()


def declared_requirements():
    """None if the dependencies are left to requirements.txt."""
    if (SOURCE / "mcp-box-script.toml").exists():
        settings = read_toml("mcp-box-script.toml")
        wanted = settings.get("dependencies", [])
    else:
        settings = read_toml("pyproject.toml")
        poetry = settings.get("tool", {}).get("poetry", {}).get("dependencies", {})
        wanted = settings.get("project", {}).get("dependencies") or list(poetry_requirements(poetry)) or None
    if wanted is not None and not (isinstance(wanted, list) and all(isinstance(item, str) for item in wanted)):
        raise Unusable("`dependencies` has to be a list of strings")
    # The index may have a stranger's package of the same name.
    elsewhere = set(map(same_name, settings.get("tool", {}).get("uv", {}).get("sources", {})))
    for item in wanted or []:
        name = re.match(r"\s*([A-Za-z0-9][\w.-]*)", item)
        if not name:
            raise Unusable(f"{item[:80]!r} is not a requirement")
        if same_name(name[1]) in elsewhere:
            raise Unusable(f"[tool.uv.sources] gets {name[1]} from elsewhere than the index, which is not supported")
    return wanted


def locked_versions():
    """NAME==VERSION for each package of which the lock has one version."""
    versions = {}
    for package in next((read_toml(name).get("package", []) for name in LOCKS if (SOURCE / name).exists()), []):
        if "version" in package and not {"editable", "virtual"} & set(package.get("source", {})):
            versions.setdefault(package["name"], set()).add(package["version"])
    return [f"{name}=={found.pop()}" for name, found in versions.items() if len(found) == 1]


def drop_own_project(path):
    """Takes "-e ." out of a requirements file. PowerShell saves those as UTF-16."""
    raw = path.read_bytes()
    text = raw.decode("utf-16" if raw[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8", errors="replace")
    path.write_text(re.sub(r"(?m)^\s*((-e|--editable)[\s=]*)?\./?(\[.*\])?\s*(#.*)?$", "", text), encoding="utf-8")


def pip_words():
    """What to give `pip install`; empty if there is nothing to install."""
    wanted = declared_requirements()
    requirements = SOURCE / "requirements.txt"
    if wanted is None and requirements.exists():
        drop_own_project(requirements)
        is_empty = not re.search(r"(?m)^\s*[^#\s]", requirements.read_text(encoding="utf-8"))
        return [] if is_empty else ["-r", requirements]
    if not wanted:
        return []
    constraints = Path("/build/constraints.txt")
    constraints.write_text("\n".join(locked_versions()))
    return ["-c", constraints, *wanted]


def write_programs(scripts, folder):
    for name, target in scripts.items():
        found = re.match(r"\s*([\w.]+)\s*:\s*([\w.]+)", target) if isinstance(target, str) else None
        if not found or not re.fullmatch(r"\w[\w.-]*", name):
            raise Unusable(f"the script {name[:80]!r} is not of the form NAME = \"MODULE:FUNCTION\"")
        path = folder / name
        path.unlink(missing_ok=True)
        path.write_text(PROGRAM.format(module=found[1], first=found[2].split(".")[0], function=found[2]))
        path.chmod(0o755)


def link_project(home, site_packages):
    """Makes the project's modules, programs and version known to the environment."""
    (site_packages / "mcp-box-code.pth").write_text(f"{CODE}/src\n{CODE}\n")
    settings = read_toml("pyproject.toml")
    project = settings.get("project") or settings.get("tool", {}).get("poetry", {})
    write_programs(project.get("scripts", {}), home / "bin")
    name, version = str(project.get("name", "")), str(project.get("version", "0"))
    if re.fullmatch(r"\w[\w.-]*", name) and re.fullmatch(r"[\w.!+-]+", version):
        info = site_packages / f"{same_name(name).replace('-', '_')}-{version}.dist-info"
        info.mkdir(exist_ok=True)
        (info / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n")
