"""Refusals whose runs are stopped or displaced, on the real server, with a real SMTP server counting."""

import threading

import pytest

from tests.server.office import new_thread, say, serving, texts, waiting


@pytest.fixture(scope="module")
def server(office, tmp_path_factory):
    with serving(tmp_path_factory.mktemp("server"), office.settings) as started:
        yield started


@pytest.mark.parametrize("stop", ["interrupt", "rollback", "cancel"])
@pytest.mark.parametrize("queued", [False, True])
def test_the_old_text_is_not_sent_after_a_change_whose_run_did_not_finish(office, server, stop, queued):
    thread, began, release = new_thread(server), threading.Event(), threading.Event()
    say(server, thread, f"Mail ann@example.com: old-{stop}-{queued}")
    office.on_plan = lambda said: said.startswith("Change") and (began.set(), release.wait(30))
    change = {"messages": [{"role": "user", "content": "Change it to Friday"}]}
    run = server.client.runs.create(thread, "assistant", input=change, after_seconds=60 * queued)["run_id"]
    assert queued or began.wait(30)
    if stop == "cancel":
        server.client.runs.cancel(thread, run, wait=not queued)
    say(server, thread, "send it", multitask_strategy="enqueue" if stop == "cancel" else stop)
    release.set()
    assert office.sent() == []
    assert waiting(server, thread) or "Heard: send it" in texts(server, thread)[-1]


def test_a_client_that_always_interrupts_can_approve(office, server):
    thread = new_thread(server)
    for text in ("Mail ann@example.com: fine", "yes"):
        say(server, thread, text, multitask_strategy="interrupt")
    assert office.sent() == ["fine"]
