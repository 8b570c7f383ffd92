"""Reliability: whether the code that a skill ships passes its own tests."""

import importlib.util
import os
import re
import signal
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

from lessond.skills.dimensions.completeness import has_content
from lessond.skills.scores import Dimension, Measurement, Result, SkillCheck
from lessond.skills.skill import Skill, write_copy

_SCRIPT = re.compile(r"^scripts?/(?!.*\.(?:md|txt)$)|^[^/]+\.(?:py|sh|[mc]?js|ts|rb|ps1)$")
_TEST_FILE = re.compile(r"(?:^|/)(?:test_[^/]*|[^/]*_test)\.py$")
_NO_TESTS_COLLECTED = 5


def measure_reliability(skill: Skill, *, run_tests: bool, timeout: float) -> Measurement:
    if not any(
        _TEST_FILE.search(name) and "def test" in text for name, text in skill.texts.items()
    ):
        if any(_SCRIPT.search(name) and has_content(skill, name) for name in skill.files):
            return _untested()
        return _measured(1.0, Result.PASS, "A pure-text skill has no code to fail.")
    if not run_tests:
        fix = "Pass --run-tests if you trust the skill's code."
        return _measured(None, Result.SKIP, "Not measured: the tests were not run.", fix)
    if importlib.util.find_spec("pytest") is None:
        fix = "Install pytest in the environment that lessond runs in."
        return _measured(None, Result.SKIP, "Not measured: pytest is missing.", fix)
    status = _run_pytest(skill, timeout)
    if status == 0:
        return _measured(1.0, Result.PASS, "Its tests pass.")
    if status == _NO_TESTS_COLLECTED:
        return _untested()
    evidence = (
        f"Its tests were stopped after {timeout:g} s." if status is None else "Its tests fail."
    )
    return _measured(0.5, Result.FAIL, evidence, "Run pytest in the skill's folder to see why.")


def _run_pytest(skill: Skill, timeout: float) -> int | None:
    """Run the tests in a copy, and return the exit status, or None if time ran out.

    This guards against accidents. It is not a sandbox.
    """
    with tempfile.TemporaryDirectory(prefix="lessond-", ignore_cleanup_errors=True) as scratch:
        home, copy = Path(scratch, "home"), Path(scratch, "skills", skill.folder.name)
        home.mkdir()
        write_copy(skill, copy)
        # pytest searches upwards for its settings, and must stop before the shared temp folder.
        Path(scratch, "pytest.ini").touch()
        process = subprocess.Popen(
            [sys.executable, "-m", "pytest", "-q", "-x"],
            cwd=copy,
            env={
                "HOME": str(home),
                "TMPDIR": str(home),
                "LANG": "C.UTF-8",
                "PATH": f"{Path(sys.executable).parent}:/usr/local/bin:{os.defpath}",
            },
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )
        try:
            return process.wait(timeout)
        except subprocess.TimeoutExpired:
            return None
        finally:
            # Even tests that pass can leave a server behind.
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()


def _untested() -> Measurement:
    return _measured(
        0.3, Result.FAIL, "It has scripts but no tests.", "Add pytest tests in tests/."
    )


def _measured(value: float | None, result: Result, evidence: str, fix: str = "") -> Measurement:
    return Measurement(value, (SkillCheck(Dimension.RELIABILITY, "tests", result, evidence, fix),))
