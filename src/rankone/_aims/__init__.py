"""What labels are for. Each aim ranks rows, reports its progress, and has its own result."""

from rankone._aims.base import Aim
from rankone._aims.count import Count
from rankone._aims.find import Find
from rankone._aims.learn import Learn
from rankone._aims.optimise import Optimise
from rankone._labelling.snapshot import Snapshot

# By the keyword that names each in a setup.
AIMS: dict[str | None, type[Aim]] = {
    None: Learn,
    "find": Find,
    "maximize": Optimise,
    "minimize": Optimise,
    "count": Count,
}


def aim_of(snapshot: Snapshot) -> Aim:
    return AIMS[snapshot.setup.aim_name](snapshot)
