import plistlib
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from lessond.app import App
from lessond.errors import MissingDependencyError
from lessond.setup.service import service_for
from tests.support.fake_telegram import TOKEN

UNITS = Path(__file__).parents[2] / "systemd"

needs_systemd = pytest.mark.skipif(
    not shutil.which("systemd-analyze"), reason="systemd-analyze is not installed"
)


@pytest.fixture
def calls(home):
    """Stand-ins for the service managers, on a PATH that holds nothing else."""
    folder, log = home.path / "my 100% bin", home.path / "calls"
    folder.mkdir()
    for name in ("systemctl", "launchctl"):
        (folder / name).write_text(f'#!/bin/sh\necho "$@" >> "{log}"\n')
        (folder / name).chmod(0o755)
    home.env |= {"PATH": str(folder), "CODEX_HOME": "/codex", "OPENAI_API_KEY": "hush"}
    return log


def analyze(*arguments):
    done = subprocess.run(["systemd-analyze", *arguments], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_the_user_unit_is_installed_started_and_removed(home, calls):
    service = service_for(home.app, "linux")
    service.install(start=True)
    unit = service.file.read_text()
    assert '"CODEX_HOME=/codex"' in unit
    assert "my 100%% bin" in unit
    assert "hush" not in unit
    assert calls.read_text().endswith("--user daemon-reload\n--user enable --now lessond\n")
    assert service.status()["active"]
    service.uninstall()
    assert calls.read_text().endswith("--user disable --now lessond\n")
    assert not service.status()["installed"]


def test_the_launchd_agent_has_absolute_paths(home, calls):
    service = service_for(home.app, "darwin")
    service.install(start=True)
    job = plistlib.loads(service.file.read_bytes())
    assert Path(job["ProgramArguments"][0]).is_absolute()
    assert job["EnvironmentVariables"]["LESSOND_HOME"] == str(home.data)
    assert "bootstrap gui/" in calls.read_text()


def test_a_machine_without_systemd_is_told_what_to_do(home):
    home.env["PATH"] = str(home.path)
    with pytest.raises(MissingDependencyError, match="lessond run"):
        service_for(home.app, "linux").install(start=True)


def test_a_credential_serves_as_the_variable_that_it_is_named_for(home):
    (home.project / "LESSOND_TELEGRAM__TOKEN").write_text(f"{TOKEN}\n")
    home.configure(telegram={"chat_id": 1})
    app = App.load(home.env | {"CREDENTIALS_DIRECTORY": str(home.project)})
    assert app.settings.telegram.token.get_secret_value() == TOKEN


def test_the_environment_file_gives_a_service_its_secrets(home):
    home.data.mkdir()
    (home.data / "environment").write_text(
        '# Keys\nexport MY_KEY="a=b"\n\nLANG = x\n', newline="\r\n"
    )
    assert (home.app.env["MY_KEY"], home.app.env["LANG"]) == ("a=b", "C.UTF-8")


@pytest.mark.parametrize("platform", ["linux", "darwin"])
def test_the_service_keeps_the_shells_proxies_and_their_passwords_stay_private(home, platform):
    file, secret = home.data / "environment", "http://me:hunter2@127.0.0.1:3128"
    home.data.mkdir()
    file.write_text("# Mine\nNO_PROXY=from-the-file\nhttps_proxy=http://old:one@127.0.0.1:1\n")
    plain = dict(home.env)
    home.env |= {"ALL_PROXY": "socks5://127.0.0.1:1080", "https_proxy": secret}
    service = service_for(home.app, platform)
    service.install(start=False)
    definition = service.file.read_text()
    assert "socks5://127.0.0.1:1080" in definition
    assert "hunter2" not in definition
    assert "from-the-file" not in definition  # or an edit of the file would change nothing
    assert App.load(plain).env["https_proxy"] == secret
    assert file.read_text().startswith("# Mine\nNO_PROXY=from-the-file\n")
    assert file.stat().st_mode & 0o077 == 0


@needs_systemd
def test_systemd_accepts_the_units(home, monkeypatch):
    installed = service_for(home.app, "linux")
    installed.install(start=False)
    monkeypatch.setenv("XDG_RUNTIME_DIR", str(home.path))
    for unit in (UNITS / "lessond.service", installed.file):
        analyze("verify", "--user", "--recursive-errors=no", unit)
    server = UNITS / "lessond-server.service"
    analyze("verify", "--recursive-errors=no", server)
    rating = re.search(
        r"exposure level.*: (\d+\.\d)", analyze("security", "--offline=true", server)
    )
    assert float(rating[1]) <= 3
