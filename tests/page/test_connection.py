"""An answer outlasts a cut connection, a lost reply, a slow server and a restart."""

import signal

import pandas as pd
import pytest

from rankone import Campaign

from browsing import NEEDS_BROWSER
from samples import messages
from served import serving

pytestmark = NEEDS_BROWSER
ON_TABLE = ("t.csv", "--target", "y", "--classes", "card,phone")


@pytest.fixture(autouse=True)
def table(visit):
    messages(40)[["message"]].to_csv("t.csv", index=False)


def test_a_cut_connection_a_lost_reply_and_a_slow_server(visit):
    with serving(*ON_TABLE) as server:
        ann = visit(server.address, "Ann")
        with ann.moving_on() as cut:
            ann.page.context.set_offline(True)
            ann.press("1")
            ann.sees(f"Not saved yet: 'card' for row {cut + 2}.", "#last")
            ann.press("2")
            ann.press("2")
            ann.sees("was not taken", "#message")
            ann.looks("offline")
            ann.page.context.set_offline(False)
        ann.sees(f"Saved row {cut + 2} as 'card'.", "#last")

        ann.page.route("**/api/answer?*", lambda route: (route.fetch(), route.abort()), times=1)
        twice = ann.gives("phone")

        with ann.moving_on() as slow:
            server.process.send_signal(signal.SIGSTOP)
            try:
                ann.press("1")
                ann.sees("slow to reply", "#last")
                ann.press("2")
            finally:
                server.process.send_signal(signal.SIGCONT)
    campaign = Campaign("t.csv", "y", annotator="Ann")
    assert campaign.labels.to_dict() == {cut: "card", twice: "phone", slow: "card"}
    assert [campaign.undo().tolist() for _ in range(4)] == [[slow], [twice], [cut], []]


@pytest.mark.parametrize("closes_the_tab", [False, True])
def test_a_restart(visit, closes_the_tab):
    with serving(*ON_TABLE) as server:
        ann = visit(server.address, "Ann")
        first = ann.gives("card")
        waiting = ann.row
        server.process.kill()
        ann.press("2")
        ann.sees("It is kept in this browser", "#last")
    with serving(*ON_TABLE) as again:
        assert again.root == server.root and again.token != server.token
        ann.sees("rankone has been started again")
        if closes_the_tab:
            ann.page.close()
        back = visit(again.address, beside=ann)
        for visitor in [back] if closes_the_tab else [back, ann]:
            visitor.sees(f"Saved row {waiting + 2} as 'phone'.", "#last")
        assert back.key_of("phone") == "2"
    assert pd.read_csv("t.csv")["y"].dropna().to_dict() == {first: "card", waiting: "phone"}
