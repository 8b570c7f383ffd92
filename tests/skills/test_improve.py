from datetime import UTC, datetime, timedelta

import pytest

from lessond.delivery.block import block_of, with_rule
from lessond.skills.composite import ScoringOptions
from lessond.skills.improve.failures import FailureMemory, RepairDecision, RepairOutcome
from lessond.skills.improve.loop import improve
from lessond.skills.scores import changes
from tests.skills.samples import ENGLISH, ENGLISH_HEAD, fake_key, skill_of

NOW = datetime(2026, 6, 1, tzinfo=UTC)
PRIVATE = ScoringOptions(private_terms=["Nightjar"])
TWO_FAULTS = ENGLISH.replace("postgres-migrations", "PG Tool") + "Read /home/mira/pg.conf first.\n"


def improved(text, files=None, past=(), iterations=10):
    return improve(skill_of(text, files), iterations, None, FailureMemory(past, NOW))


def outcome(failure, remedy, decision=RepairDecision.KEPT, days_ago=1):
    return RepairOutcome("other", failure, remedy, decision, NOW - timedelta(days=days_ago))


def test_a_sound_skill_is_left_alone():
    assert improved(ENGLISH).files == {}


@pytest.mark.parametrize(
    "damaged",
    [
        f"\n{ENGLISH}",
        ENGLISH.replace("name: postgres-migrations\n", ""),
        ENGLISH.replace("postgres-migrations", "Postgres Migrations"),
        ENGLISH.replace("nullable", "null\u200bable"),
        f"{ENGLISH}\n## Examples\n\nTBD\n\n```sh\n```\n",
        ENGLISH.replace("database.\n---\n", "database.\n"),
    ],
    ids=["blank line", "no name", "illegal name", "invisible", "padding", "unclosed"],
)
def test_damage_is_undone_exactly(damaged):
    assert improved(damaged).files == {"SKILL.md": ENGLISH}


def test_an_unquoted_colon_is_quoted():
    result = improved(ENGLISH.replace("Writes Postgres", "Postgres: writes"))
    assert 'description: "Postgres: writes schema' in result.files["SKILL.md"]


def test_a_key_is_removed_and_shown_nowhere():
    result = improved(f"{ENGLISH}Log in with `gh auth {fake_key()}`.\n")
    assert result.after.scores["security"] == 1
    assert fake_key() not in repr(result)


def test_a_moved_file_is_linked_again():
    result = improved(f"{ENGLISH}Read [locks](locks.md).\n", {"references/locks.md": "Locks."})
    assert result.files["SKILL.md"].endswith("[locks](references/locks.md).\n")


def test_bulk_moves_to_references_and_nothing_is_lost():
    rows = "".join(f"| {n} | deadlock |\n" for n in range(600))
    result = improved(f"{ENGLISH}\n## Error reference\n\n{rows}")
    assert result.files["references/error-reference.md"] == f"# Error reference\n\n{rows}"
    assert "(references/error-reference.md)" in result.files["SKILL.md"]
    assert result.after.scores["efficiency"] == 1


def test_approved_rules_stay_byte_for_byte():
    text = with_rule(TWO_FAULTS, "abc123", "Keep dumps in /home/mira/dumps.", near_top=True)
    after = improved(text).files["SKILL.md"]
    assert block_of(after) == block_of(text)
    assert "~/pg.conf" in after


def test_memory_chooses_what_is_tried_first_until_it_goes_cold():
    def first(*past):
        return improved(TWO_FAULTS, past=past, iterations=1).iterations[0].remedy

    assert first() == "shorten_home_paths"
    assert first(outcome("accuracy.name", "mend_name")) == "mend_name"
    assert (
        first(outcome("leakage.home_paths", "shorten_home_paths", RepairDecision.REVERTED))
        == "mend_name"
    )
    assert first(outcome("accuracy.name", "mend_name", days_ago=91)) == "shorten_home_paths"


def test_hot_memory_holds_the_hundred_most_frequent_patterns():
    past = [outcome(f"failure{n}", "remedy") for n in (*range(105), 104)]
    tiers = FailureMemory([*past, outcome("old", "remedy", days_ago=200)], NOW).tiers
    assert (len(tiers.hot), len(tiers.overflow), len(tiers.cold)) == (100, 5, 1)
    assert next(iter(tiers.hot)).failure == "failure104"


def test_hosts_terms_and_keys_each_get_a_variable_of_their_own():
    other_key = fake_key().replace("q7", "z3")
    text = (
        f"{ENGLISH}Open https://nightjar.acme.corp/a, http://10.2.0.7:80 and $INTERNAL_HOST.\n"
        f"Ask the Nightjar team, as [this](references/nightjar.md) says.\n"
        f"Log in with {fake_key()}, or else {other_key}.\n"
    )
    skill = skill_of(text, {"references/nightjar.md": "See http://10.2.0.7/locks."})
    result = improve(skill, 10, None, FailureMemory((), NOW), PRIVATE)
    assert result.files == {
        "SKILL.md": f"{ENGLISH}Open https://${{INTERNAL_HOST_2}}/a, "
        "http://${INTERNAL_HOST_3}:80 and $INTERNAL_HOST.\n"
        "Ask the ${PRIVATE_NAME} team, as [this](references/nightjar.md) says.\n"
        "Log in with ${TOKEN}, or else ${TOKEN_2}.\n",
        "references/nightjar.md": "See http://${INTERNAL_HOST_3}/locks.",
    }


@pytest.mark.parametrize(
    "leak",
    [fake_key(), "/home/mira/locks", "https://grafana.acme.corp", "Nightjar", "dead\u200block"],
    ids=["key", "home", "host", "term", "invisible"],
)
def test_removing_a_leak_is_kept_though_it_was_most_of_a_section(leak):
    skill = skill_of(f"{ENGLISH}\n## Locks\n\nRead the backfill lag from `{leak}`.\n")
    result = improve(skill, 1, None, FailureMemory((), NOW), PRIVATE)
    assert leak not in result.files["SKILL.md"]
    moved = changes(result.before.scores, result.after.scores)
    assert {dimension for dimension, change in moved.items() if change} <= {"security", "leakage"}


def fenced(language, code):
    return f"```{language}\n{code}\n```"


@pytest.mark.parametrize(
    ("leaky", "mended"),
    [
        ("psql -f /home/mira/a.sql", "psql -f ~/a.sql"),
        ("psql --file=/home/mira/a.sql", "psql --file=$HOME/a.sql"),
        ('psql -c "copy t to /home/mira/t"', 'psql -c "copy t to $HOME/t"'),
        ("psql -f '/home/mira/a b.sql'", "psql -f \"$HOME\"'/a b.sql'"),
        (f"login '{fake_key()}'", 'login "${TOKEN}"'),
        (f"# it's\ncurl -d '{{\n  k={fake_key()} }}'", "# it's\ncurl -d '{\n  k='\"${TOKEN}\"' }'"),
    ],
    ids=[
        "bare",
        "after a flag",
        "double quotes",
        "single quotes",
        "a whole quotation",
        "a quotation over two lines",
    ],
)
@pytest.mark.parametrize("language", ["sh", ""])
def test_a_variable_is_written_so_that_the_shell_expands_it(language, leaky, mended):
    result = improved(f"{ENGLISH}\n{fenced(language, leaky)}\n")
    assert result.files == {"SKILL.md": f"{ENGLISH}\n{fenced(language, mended)}\n"}


@pytest.mark.parametrize(
    "leaky",
    [
        fenced("python", 'get("http://10.2.0.7/", ca="/home/mira/ca")'),
        fenced("yaml", "dump: /home/mira/dump"),
        fenced("", '{"dump": "/home/mira/dump"}'),
        fenced("sh", "cat <<'END'\n/home/mira/dump\nEND"),
        fenced("sh", "scp dump db:/home/mira/dump"),
        fenced("sh", "ssh db ls /home/mira/dump"),
        'Call `load("/home/mira/dump")`.',
        '    load("/home/mira/dump")',
        "Read [the dump](/home/mira/dump).",
        "Compare /home/mira/dump with /Users/tomas/dump.",
        "Read [the graph](https://grafana.acme.corp/locks).",
        "![The graph](<http://10.2.0.7/a b.png> 'Locks')",
        "Read [https://grafana.acme.corp](https://grafana.acme.corp).",
        "Read <https://grafana.acme.corp/locks>.",
        "Read [the graph][1].\n\n[1]: https://grafana.acme.corp/locks",
        'Read <a href="https://grafana.acme.corp/locks">the graph</a>.',
    ],
    ids=range(16),
)
def test_a_leak_that_no_variable_can_stand_in_for_is_left_to_the_author(leaky):
    result = improved(f"{ENGLISH}\n{leaky}\n")
    assert result.files == {}
    assert result.after.failures("leakage")


def test_a_host_beside_a_link_is_still_replaced():
    text = ENGLISH + "See [the manual](https://example.com/a_(b)), then open https://{}/locks.\n"
    result = improved(text.replace("{}", "grafana.acme.corp"))
    assert result.files == {"SKILL.md": text.replace("{}", "${INTERNAL_HOST}")}


@pytest.mark.parametrize(
    "frame",
    [
        fenced("python", 'get(url, headers={"Authorization": "Bearer @@"})'),
        fenced("js", "const client = new Client('@@');"),
        fenced("yaml", "auth: @@"),
        fenced("", '{"auth": "@@"}'),
        fenced("sh", "cat <<'END'\n@@\nEND"),
        'Call `login("@@")`.',
        "Read [the graph](https://example.com/locks?auth=@@).",
    ],
    ids=range(7),
)
def test_a_credential_goes_even_where_no_variable_would_expand(frame):
    result = improved(f"{ENGLISH}\n{frame.replace('@@', fake_key())}\n")
    assert result.files == {"SKILL.md": f"{ENGLISH}\n{frame.replace('@@', 'YOUR_TOKEN')}\n"}
    assert not result.after.failures("security")


@pytest.mark.parametrize(
    "passage",
    [
        "- TODO\n- WIP\n- Merged",
        "1. Merged\n\n2. TODO",
        "Label a new ticket with:\n\nTODO",
        "Where the owner is unknown, write\nTBD.",
    ],
)
def test_a_placeholder_word_among_real_lines_is_kept(passage):
    assert improved(f"{ENGLISH}\n## Ticket states\n\n{passage}\n").files == {}


def test_a_kept_change_says_what_was_done():
    assert [each.reason for each in improved(TWO_FAULTS).iterations] == [
        "Took user names out of home paths.",
        "Named the skill after its folder.",
    ]


def test_a_repair_with_nothing_to_change_does_not_use_up_the_only_iteration():
    text = f"{ENGLISH}Read [locks](gone.md).\n\n## Error reference\n\n" + "| 1 | deadlock |\n" * 600
    assert improved(text, iterations=1).iterations[0].remedy == "move_bulk"


def test_frontmatter_whose_end_is_unclear_is_not_given_a_second_one():
    assert improved(ENGLISH.replace("database.\n---\n", "database.\nStray words.\n")).files == {}


def test_a_very_long_skill_sheds_side_topics_in_one_step_but_keeps_its_steps():
    def section(title):
        rows = (f"Vacuum `shard_{n}` of {title} after {n * 7} ms of lag.\n" for n in range(150))
        return f"\n## {title}\n\n{''.join(rows)}"

    titles = ("Release steps", "Partitions", "Replicas", "Sequences", "Extensions")
    result = improved(ENGLISH + "".join(map(section, titles)), iterations=1)
    assert result.files["SKILL.md"].count("\n") <= 500
    assert section("Release steps") in result.files["SKILL.md"]


def test_a_description_that_a_hash_cuts_short_is_quoted_whole():
    result = improved(ENGLISH.replace("a live database", "the #orders database"))
    assert "`#`" in result.before.failures()[0].evidence
    assert 'locks on the #orders database."\n' in result.files["SKILL.md"]


def test_a_gain_that_nobody_could_see_is_not_proposed():
    result = improved(f"{ENGLISH_HEAD}Read [locks](locks.md).\n", {"references/locks.md": "A."})
    assert (result.files, result.count(RepairDecision.KEPT), result.gain) == ({}, 0, None)
    assert "too small" in result.iterations[0].reason


def test_a_key_is_removed_though_another_holds_the_score_down():
    result = improved(f"{ENGLISH}Log in with {fake_key()}.\n", {"_a.py": f"K = '{fake_key()}'"})
    assert (list(result.files), result.gain) == (["SKILL.md"], "security findings 2 → 1")
