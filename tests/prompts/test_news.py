import pytest

from tests.past_work import CACHE, work
from tests.support import put

pytestmark = pytest.mark.slow


@pytest.fixture
def ana(vault):
    return vault.view(operator="ana", project="shop")


@pytest.fixture
def start(vault):
    """Starts a conversation, and gives a function that sends it a routine prompt."""

    def started():
        shop = vault.view(project="shop")
        known = [shop.hook_start([], 10_000, {}, []).standing]

        def news():
            told = shop.hook_prompt("go ahead", 10_000, standing=known[-1])
            known.append(told.standing)
            return told.text.partition("\n")[2]

        return news

    return started


def test_a_teammates_hot_topic_and_decision_come_once(vault, ana, start):
    ana.hot.set("old", "Known from the start.")
    news = start()
    assert news() == ""
    ana.hot.set("freeze", "Do not deploy until Monday.")
    ana.notes.new("decision", "Tag only from main", "Tags on branches broke the stage.")
    vault.view(project="shop").hot.set("mine", "My own topic.")
    ana.view(project="bakery").hot.set("ovens", "Of another project.")
    ana.view(project="bakery").notes.new("decision", "Use rye", "Of another project.")
    text = news()
    assert "Do not deploy until Monday." in text
    assert "Tags on branches broke the stage." in text
    assert not [said for said in ("from the start", "My own", "another project") if said in text]
    assert news() == ""


@pytest.mark.parametrize("how", ["retired", "deleted", "superseded"])
def test_a_lesson_that_no_longer_holds_is_withdrawn_once(ana, start, how):
    path = ana.lessons.add("Deploy with FTP.", "Why.", "How.").path
    news = start()
    if how == "retired":
        ana.lessons.retire("deploy-with-ftp")
    elif how == "deleted":
        (ana.path / path).unlink()
    else:
        put(ana.path, {"lessons/rsync.md": '---\nsupersedes: "[[deploy-with-ftp]]"\n---\nDeploy with rsync.'})
    assert f"## These no longer hold\n- The lesson {path}" in news()
    assert news() == ""


def test_an_edited_lesson_is_news_and_a_moved_one_is_not(ana, start):
    path = ana.lessons.add("Deploy with FTP.", "Why.", "How.").path
    news = start()
    ana.notes.move(path, "lessons/deploying.md")
    assert news() == ""
    ana.notes.edit("lessons/deploying.md", "with FTP.", "with SFTP.")
    text = news()
    assert "Deploy with SFTP." in text
    assert "no longer" not in text


@pytest.mark.parametrize("is_retracted", [False, True])
def test_the_end_of_a_hot_topic_is_news(vault, ana, start, is_retracted):
    topic = ana.hot.set("freeze", "Do not deploy.")
    ana.hot.set("docs", "Writing the guide.")
    news = start()
    assert news() == ""
    vault.retract(topic.id) if is_retracted else ana.hot.clear("freeze")
    assert news() == "## These no longer hold\n- The hot topic freeze of ana."


def test_the_retraction_of_a_thread_is_news_only_to_a_conversation_that_had_it(vault):
    shop = vault.view(project="shop")
    first, *_ = work(shop, "cache", CACHE)
    given = shop.hook_prompt("speed up the pricing page", 10_000).given
    shop.retract(first[:7], "It was a test.")
    told = shop.hook_prompt("go ahead", 10_000, without=given)
    assert f"The thread {first[:7]}, which ops has retracted. It was a test." in told.text
    assert "\n" not in shop.hook_prompt("go ahead", 10_000, without=given, standing=told.standing).text
    assert "\n" not in shop.hook_prompt("go ahead", 10_000).text
