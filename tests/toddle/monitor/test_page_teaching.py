"""A real browser, the real workers and the simulated room."""

import io
import re
import wave

import pytest

from tests.toddle.monitor.stage import Stage, wait_until
from toddle import Client, messages

expect = pytest.importorskip("playwright.sync_api").expect


@pytest.fixture(scope="module")
def school(browser, tmp_path_factory):
    with Stage(tmp_path_factory.mktemp("school") / "brain") as stage:
        yield stage


@pytest.fixture
def client(school):
    with Client(school.address) as client:
        yield client
        for card in client.concepts():
            client.edit(messages.Forget(concept=card.concept))


@pytest.fixture
def page(page, school, client):
    page.goto(school.url)
    expect(page.locator("#link")).to_have_text("Live")
    return page


def direct(page, group, label):
    page.get_by_role("group", name=group).get_by_role("button", name=label).click()


def clear_the_view(page):
    direct(page, "Show", "nothing")
    expect(page.locator("#seen p")).to_have_text("Nothing")


def teach(page, client, toy):
    """With the mouse. The simulated teacher names the toy when the button goes down."""
    clear_the_view(page)
    lessons, heard = client.subscribe(messages.Lesson), client.subscribe(messages.Utterance)
    direct(page, "Show", toy)
    expect(page.locator("#attention")).to_be_visible()
    page.get_by_role("button", name="Hold to teach").hover()
    page.mouse.down()
    assert heard.get(30)
    page.mouse.up()
    lesson = lessons.get(30)
    assert lesson.learned
    assert lesson.concept is not None
    return lesson


def card_of(page, lesson):
    page.get_by_role("link", name="Concepts").click()
    return page.locator(f".card[data-concept='{lesson.concept}']")


def has_loaded(picture):
    return wait_until(lambda: picture.evaluate("picture => picture.naturalWidth"))


def test_a_concept_appears_is_heard_renamed_and_forgotten(page, client):
    expect(page.get_by_text("This brain knows nothing yet")).to_be_visible()
    lesson = teach(page, client, "duck")
    expect(page.get_by_text("This brain knows nothing yet")).to_be_hidden()
    expect(page.locator("#seen p")).to_have_text(f"Concept {lesson.concept}")
    assert has_loaded(page.locator("#lessons li").first.locator("img"))

    card = card_of(page, lesson)
    expect(card).to_contain_text("Met once")
    assert has_loaded(card.locator("img").first)
    with page.expect_request(re.compile("word.wav")) as played:
        card.get_by_role("button", name="Hear the word").click()
    with wave.open(io.BytesIO(page.request.get(played.value.url).body())) as word:
        assert word.readframes(10**6) == lesson.pcm

    name = "<script>document.title='run'</script><img src=x>"
    card.get_by_role("button", name="Rename").click()
    page.keyboard.type(name)  # Its letters include the keys for mute, pause and teach.
    page.keyboard.press("Enter")
    expect(card.locator("h3")).to_have_text(name)
    assert [each.name for each in client.concepts()] == [name]
    assert not (client.status().muted or client.status().paused)
    page.get_by_role("link", name="Inside").click()
    expect(page.locator("#links")).to_contain_text("<script>")
    expect(page.locator("#curve")).to_contain_text("lesson")
    page.get_by_role("link", name="Now").click()
    expect(page.locator("#seen p")).to_contain_text(name)
    expect(page.locator("#lessons")).to_contain_text(name)
    assert page.locator("body script, img[src=x]").count() == 0

    card_of(page, lesson).get_by_role("button", name="Forget").click()
    card.get_by_role("button", name="Forget for good").click()
    expect(card).to_have_count(0)
    assert client.concepts() == []
    page.get_by_role("link", name="Now").click()
    expect(page.locator("#lessons li").first).to_have_text("Forgotten")
    expect(page.locator("#lessons img")).to_have_count(0)


def test_two_concepts_are_merged(page, client):
    apple, teapot = teach(page, client, "apple"), teach(page, client, "teapot")
    card_of(page, apple).get_by_role("button", name="Merge").click()
    card_of(page, teapot).get_by_role("button", name="Merge into this").click()
    expect(page.locator(".card")).to_have_count(1)
    expect(page.locator(".card")).to_contain_text("Met 2 times")


def test_one_key_undoes_a_lesson(page, client):
    teach(page, client, "fish")
    expect(page.locator("#concept-count")).to_have_text("1")
    page.keyboard.press("u")
    expect(page.locator("#lessons li").first).to_have_text("Undone")
    expect(page.locator("#concept-count")).to_have_text("0")


def test_a_hold_with_no_speech_is_explained(page, client):
    clear_the_view(page)
    page.keyboard.down("t")
    expect(page.locator("#activity")).to_contain_text("Teaching")
    page.wait_for_timeout(500)
    page.keyboard.up("t")
    expect(page.locator("#lessons li").first).to_contain_text("Not learned: no speech was heard")


def test_a_command_taught_with_the_buttons_is_obeyed(page, client):
    clear_the_view(page)
    page.get_by_role("switch", name="Arm the wheels").click()
    heard, performed = client.subscribe(messages.Utterance), client.subscribe(messages.Performed)
    for word, action in [("rocket", "forward"), ("banana", "left")] * 2:
        asked_s = client.status().t_s
        direct(page, "Say", word)
        while heard.get(30).t_s < asked_s:  # Hearing may send the last word again.
            pass
        page.get_by_role("button", name=action).click()
        page.get_by_role("button", name="Good").click()
        expect(page.locator("#events li").first).to_contain_text("The teacher said good")
    while performed.get(0):
        pass
    for word, action in [("rocket", "forward"), ("banana", "left")]:
        page.wait_for_timeout(2000)  # Words that come closer than this are one command.
        direct(page, "Say", word)
        expect(page.locator("#deed p")).to_have_text(f"Did “{action}”")
        expect(page.locator("#deed small")).to_contain_text("Taught")
        assert performed.get(30).name == action
    page.get_by_role("link", name="Inside").click()
    expect(page.locator("#levels")).to_contain_text("body")


def test_the_page_recovers_when_the_hub_restarts(page, client, school):
    school.stop_hub()
    try:
        expect(page.locator("#link")).to_have_text("No hub")
        expect(page.get_by_text("No picture", exact=True)).to_be_visible()
        expect(page.get_by_role("button", name="Hold to teach")).to_be_disabled()
    finally:
        school.start_hub()
    expect(page.locator("#link")).to_have_text("Live")
    expect(page.get_by_text("No picture", exact=True)).to_be_hidden()
    expect(card_of(page, teach(page, client, "duck"))).to_be_visible()
    page.get_by_role("link", name="Health").click()
    expect(page.locator("#processes")).not_to_contain_text("gone")
    expect(page.locator("#streams tr", has_text="audio")).to_contain_text("flowing")
