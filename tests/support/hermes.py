"""A stand-in for an installed Hermes, with a scanner that refuses one phrase."""

SCANNER = """\
def scan_for_threats(content, scope):
    return ["check_in"] if scope == "context" and "check in " in content else []
"""


def install_hermes(home, packages=".local/lib/python3.12/site-packages", command=".local/bin"):
    """Returns the scanner's file. No Hermes on this machine's PATH is found before this one."""
    folder, program = home.path / packages, home.path / command / "hermes"
    for each in (home.path / ".hermes", folder / "hermes_cli", folder / "tools", program.parent):
        each.mkdir(parents=True, exist_ok=True)
    (folder / "hermes_cli/middleware.py").touch()
    program.touch(0o755)
    home.env["PATH"] = f"{home.path}/.local/bin:{home.env['PATH']}"
    (scanner := folder / "tools/threat_patterns.py").write_text(SCANNER)
    return scanner
