import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings
from typer.testing import CliRunner

from rankone._ui.cli.app import app

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=int(os.environ.get("RANKONE_EXAMPLES", "24")),
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def public_data():
    if not os.environ.get("RANKONE_DATA"):
        pytest.skip("RANKONE_DATA does not name the folder of public data")
    return Path(os.environ["RANKONE_DATA"]).resolve()


@pytest.fixture
def rankone(tmp_path, monkeypatch):
    """Run the command in a scratch folder, and check its exit status."""
    monkeypatch.chdir(tmp_path)
    # So that a busy machine prints no progress into what the tests read.
    monkeypatch.setattr("rankone._ui.cli.terminal.QUIET_SECONDS", 600)

    def run(*args, status=0, **kwargs):
        result = CliRunner().invoke(app, [str(arg) for arg in args], catch_exceptions=False, **kwargs)
        assert result.exit_code == status, result.output
        return result

    return run
