from lessond.agents.registry import AGENTS


def test_a_project_s_skill_folders_lie_in_it_and_global_ones_at_home(home, env, tmp_path):
    for scope, folder in ((None, home), (tmp_path / "shop", tmp_path / "shop")):
        roots = [root for agent in AGENTS.values() for root in agent.skill_roots(env, scope)]
        assert {folder / ".claude/skills", folder / ".agents/skills"} <= set(roots)
        assert all(root.is_relative_to(folder) for root in roots)
