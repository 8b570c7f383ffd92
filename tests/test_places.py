import pytest

from lessond.agents.agent import is_managed
from lessond.places import project_of


@pytest.fixture
def home(tmp_path):
    return tmp_path.resolve()


def test_subfolders_and_worktrees_fold_into_their_repository(home):
    (home / "shop/.git/worktrees/fix").mkdir(parents=True)
    (home / "shop-fix/src").mkdir(parents=True)
    (home / "shop-fix/.git").write_text("gitdir: ../shop/.git/worktrees/fix\n")
    for folder in ("shop", "shop/deleted/deep", "shop-fix/src"):
        assert project_of(str(home / folder), home) == str(home / "shop")
    assert project_of("~/shop-fix", home) == str(home / "shop")


def test_a_submodule_is_its_own_project(home):
    (home / "shop/.git/modules/lib").mkdir(parents=True)
    (home / "shop/lib").mkdir()
    (home / "shop/lib/.git").write_text("gitdir: ../.git/modules/lib\n")
    assert project_of(str(home / "shop/lib"), home) == str(home / "shop/lib")


def test_a_dotfiles_repository_swallows_nothing(home):
    (home / ".git").mkdir()
    (home / "notes").mkdir()
    assert project_of(str(home / "notes"), home) == str(home / "notes")


@pytest.mark.parametrize(
    ("cwd", "project"),
    [
        ("/absent/shop/", "/absent/shop"),
        ("/absent/shop/.claude/worktrees/fix/src", "/absent/shop"),
        (r"C:\code\shop\.claude\worktrees\fix", r"C:\code\shop"),
        ("shop", "shop"),
        ("/" + "x" * 5000, "/" + "x" * 5000),
    ],
    ids=["absent", "worktree", "windows", "name", "overlong"],
)
def test_folders_of_other_machines_are_their_own_projects(home, cwd, project):
    assert project_of(cwd, home) == project


def test_a_plugin_s_skill_is_managed_even_through_a_link(home):
    plugin = home / ".claude/plugins/cache/market/docs/1.0/skills/pdf"
    (home / "pdf").symlink_to(plugin)
    assert is_managed(plugin)
    assert is_managed(home / "pdf/SKILL.md")
    assert not is_managed(home / ".claude/skills/pdf")
