import asyncio

from hypothesis import given, settings
from hypothesis import strategies as st

from toddle.monitor.board import Board


@settings(derandomize=True, deadline=None, max_examples=50)
@given(st.lists(st.tuples(st.sampled_from(["a", "b", "feed"]), st.integers(0, 3), st.booleans())))
def test_a_reader_that_looks_at_any_times_ends_with_what_the_board_holds(steps):
    async def follow():
        board, version, copy, truth = Board({"feed": 3}), 0, {"feed": []}, {"feed": []}
        for name, value, looks in [*steps, ("feed", 0, True)]:
            (board.append if name == "feed" else board.show)(name, value)
            truth[name] = [*truth[name], value][-3:] if name == "feed" else value
            if looks and board.version > version:
                version, changes = await board.changes(version)
                copy |= changes | {"feed": (copy["feed"] + changes.get("feed", []))[-3:]}
                assert copy == truth

    asyncio.run(follow())
