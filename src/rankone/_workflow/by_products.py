"""What a campaign's model says of its own table: the labels that it doubts, and its predictions."""

import pandas as pd

from rankone._render.blocks import amount
from rankone._tables.columns.choose import parse_all
from rankone._tables.dataset import TooFewLabelsError
from rankone._tables.marks import RANDOM
from rankone._tables.predictions import Predictor
from rankone._tables.write import table_bytes
from rankone._workflow.campaign import Campaign


def suspects(campaign: Campaign) -> dict[str, tuple[str, str, str]]:
    """By a row's content: its label when it was audited, the one that the other rows suggest, and why.

    The random sample is left out, since mending only the labels that the model dislikes would flatter it.
    """
    ledger = campaign._ledger
    assert ledger.file is not None
    try:
        rows = [
            own
            for own in campaign.fit().audit().rows
            if own.contradicted and ledger.marks.states[own.position] != RANDOM
        ]
    except TooFewLabelsError:
        return {}
    as_text = amount if ledger.target.is_numeric else str
    return {
        ledger.file.keys[own.position].content: (str(own.label), as_text(own.predicted), own.reason) for own in rows
    }


def predictions(campaign: Campaign) -> bytes:
    """The table with its predictions, as CSV."""
    table, predictor = campaign._ledger.table, Predictor(campaign.fit().model, None)
    added = predictor(parse_all(predictor.settled(table), table.frame))[0]
    return table_bytes(pd.concat([table.frame, added], axis=1), ".csv", table)
