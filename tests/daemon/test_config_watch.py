import pytest

from lessond.app import App
from lessond.daemon.process import ConfigWatch


@pytest.fixture
def config(home, monkeypatch):
    for name, value in home.env.items():
        monkeypatch.setenv(name, value)
    home.data.mkdir()
    file = home.data / "config.toml"
    file.write_text(reading("first.jsonl"))
    return file


def reading(name):
    return f'[logs]\npaths = ["~/{name}"]\n'


def read_by(app):
    return [path.name for path in app.settings.logs.paths]


def test_no_save_is_missed_between_one_reading_and_the_next_look(home, config):
    app = home.app
    config.write_text(reading("before-the-watch.jsonl"))
    watch = ConfigWatch(app)
    assert read_by(watch.changed()) == ["before-the-watch.jsonl"]
    config.write_text(reading("first.jsonl"))
    assert read_by(watch.changed()) == ["first.jsonl"]
    assert watch.changed() is None


def test_a_file_that_is_emptied_while_it_is_read_does_not_bring_the_defaults(
    home, config, monkeypatch
):
    watch, load = ConfigWatch(home.app), App.load

    def load_halfway_through_a_save(**options):
        config.write_text("")
        fresh = load(**options)
        config.write_text(reading("second.jsonl"))
        return fresh

    with monkeypatch.context() as patch:
        patch.setattr(App, "load", load_halfway_through_a_save)
        assert watch.changed(asked=True) is None
    assert read_by(watch.changed()) == ["second.jsonl"]


def test_a_file_made_after_the_start_stays_in_use_when_it_is_emptied(home, config):
    config.unlink()
    watch = ConfigWatch(home.app)
    config.write_text(reading("later.jsonl"))
    assert read_by(watch.changed()) == ["later.jsonl"]
    config.write_text("")
    assert watch.changed() is None
    assert "gone or empty" in home.status()["warnings"][0]


def test_asking_reads_the_variables_again_with_no_config_file(home, config):
    config.unlink()
    watch = ConfigWatch(home.app)
    (home.data / "environment").write_text("MODEL_KEY=new\n")
    assert watch.changed() is None
    assert watch.changed(asked=True).env["MODEL_KEY"] == "new"
