def test_an_old_folder_gets_its_week_and_one_reminder(home, improve, telegram):
    improve.jot("city", "I live in Berlin.", days_old=400)
    improve.write("permanent", "kept", "Stays.", days_old=400)
    home.catch_up()
    home.days_pass(6)
    assert list(improve.texts("temporary")) == ["city"]
    home.days_pass(2)
    assert (improve.texts("temporary"), list(improve.texts("permanent"))) == ({}, ["kept"])
    (reminder,) = telegram.notices
    assert "1 note" in reminder


def test_a_note_that_expired_during_a_sleep_still_gets_its_notice(home, improve, telegram):
    improve.jot("city", "I live in Berlin.")
    home.catch_up()
    home.wait(days=30)
    home.catch_up()
    assert (len(telegram.notices), len(improve.texts("temporary"))) == (1, 1)
    home.days_pass(7)
    assert improve.texts("temporary") == {}


def test_junk_and_reviewed_notes_go_without_a_word(home, memory, improve, telegram):
    improve.jot("city", "I live in Berlin.")
    memory().review()
    improve.jot("call", "The call is tomorrow.")
    home.catch_up()
    home.days_pass(7)
    assert (improve.texts("temporary"), telegram.notices) == ({}, [])


def test_a_note_with_an_open_proposal_is_spared(home, improve):
    home.says("Remember that my timezone is UTC+8.")
    home.catch_up()
    home.days_pass(10)
    assert list(improve.texts("temporary")) == ["timezone"]
