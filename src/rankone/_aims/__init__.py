"""What labels are for. Each aim ranks rows, reports its progress, and has its own result."""

from rankone._aims.base import Aim
from rankone._aims.learn import Learn
from rankone._core.messages import InputError
from rankone._core.registry import Registry
from rankone._labelling.snapshot import Snapshot

# By the keyword that asks for each. With none, the aim is to learn a good model.
AIMS: Registry[type[Aim]] = Registry(
    {
        "find": "find.Find",
        "maximize": "optimise.Optimise",
        "minimize": "optimise.Optimise",
        "goals": "optimise.Optimise",
        "count": "count.Count",
        "full_text": "full_text.FullText",
    },
    __name__,
)


def aim_of(snapshot: Snapshot) -> Aim:
    name = snapshot.setup.aim_name
    if name is None:
        return Learn(snapshot)
    if name not in AIMS:
        template = "this table is being labelled with {aim:options}, which this rankone does not know. "
        raise InputError(template + "To drop that and keep the labels, add {new_setup=}.", aim=snapshot.setup.aim)
    return AIMS[name](snapshot)
