import json
import os

import pytest

from lessond.memory.delegated import Delegated
from lessond.memory.operations import Operations
from tests.support.fake_model import FakeModel
from tests.support.fake_reader import Reader


class Improve:
    """A user's improve/ folder, as they see it in an editor."""

    def __init__(self, home, user="default"):
        self.home = home
        self.root = home.data / "users" / user / "improve"

    def write(self, layer, key, text, sub="memory", days_old=0):
        file = self.root / sub / layer / f"{key}.md"
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(text)
        then = self.home.now().timestamp() - days_old * 86400
        os.utime(file, (then, then))
        return file

    def jot(self, key, text, **options):
        return self.write("temporary", key, text, **options)

    def texts(self, layer):
        files = self.root.glob(f"*/{layer}/*.md")
        return {file.stem: file.read_text().partition("<!--")[0].strip() for file in files}

    def snapshot(self, layer):
        files = (file for file in self.root.glob(f"*/{layer}/**/*") if file.is_file())
        return {file: (file.read_bytes(), file.stat().st_mtime_ns) for file in files}


@pytest.fixture
def improve(home):
    return Improve(home)


@pytest.fixture
def memory(home):
    """Called afresh each time, so that it follows `home.configure`."""
    return lambda user=None: Operations(home.app, user, "test")


@pytest.fixture
def agent(home):
    return lambda: Delegated(home.app, None, "MCP")


@pytest.fixture
def model(home):
    """`model.reader` answers the reading of messages, and `model.verdicts` a review."""

    def script(request):
        if "temporary notes" in request.system:
            items = json.loads(request.prompt)
            return {number: fake.verdicts(item) for number, item in items.items()}
        return fake.reader(request)

    with FakeModel(script) as fake:
        fake.reader = Reader()
        home.configure(llm={"base_url": fake.url, "model": "m"})
        yield fake
