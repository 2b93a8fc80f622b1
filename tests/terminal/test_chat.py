import pytest

from staffroom.errors import BadInput
from staffroom.server import storage
from staffroom.terminal.local import local_thread
from tests.terminal.scenes import REQUEST, converse, leave_open, propose, take_up
from tests.terminal.terminal import piped, terminal


def test_a_conversation_in_this_process_and_its_taking_up(model, postbox):
    with terminal("chat") as chat:
        converse(chat, model, postbox)
        thread = leave_open(chat, model)
    with terminal("chat", "--thread", thread) as chat:
        take_up(chat, postbox)
        assert chat.leave() == thread


def test_a_pipe_approves_nothing(model, postbox):
    propose(model)
    done = piped("chat", given=f"{REQUEST}\ny\nyes\n")
    assert (done.returncode, postbox.received) == (0, [])
    assert "none was carried out" in done.stdout


async def test_a_thread_keeps_its_graph_and_an_unknown_one_is_explained(model):
    model.script(writing=["Hello."])
    async with storage.checkpointer() as saver:
        async with local_thread(saver, "writing", None) as first:
            await first.graph.ainvoke({"messages": [("user", "Hi")]}, first.config)
        async with local_thread(saver, None, first.id) as again:
            assert (again.graph.name, (await again.standing()).answer) == ("writing", "Hello.")
        with pytest.raises(BadInput, match="There is no thread 'nope'"):
            await local_thread(saver, None, "nope").__aenter__()
