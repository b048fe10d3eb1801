"""How to install an extra. The command never names rankone, which is not on a package index."""

import re
import sys
from importlib import metadata
from importlib.util import find_spec


def install_command(extra: str) -> str:
    """Give a shell command that adds an extra's own packages to the Python that is running."""
    python = f'"{sys.executable}"' if " " in sys.executable else sys.executable
    # The environments that uv makes have no pip.
    installer = f"{python} -m pip install" if find_spec("pip") else f"uv pip install --python {python}"
    # A source folder that was never installed has no metadata, and is itself what to install.
    requirements = _requirements(extra) or [f".[{extra}]"]
    return " ".join([installer, *(f'"{requirement}"' for requirement in requirements)])


def _requirements(extra: str) -> list[str]:
    try:
        lines = metadata.requires("rankone") or []
    except metadata.PackageNotFoundError:
        return []
    marker = re.compile(rf"""extra == ['"]{re.escape(extra)}['"]""")
    return [line.partition(";")[0].strip() for line in lines if marker.search(line)]


def is_installed(*packages: str) -> bool:
    return all(map(find_spec, packages))
