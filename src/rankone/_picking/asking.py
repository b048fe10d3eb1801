"""How rows are to be chosen."""

from dataclasses import dataclass, replace

from rankone._core.messages import Option, OptionError
from rankone._labelling.setup import EXPERIMENTS, Setup
from rankone._models.settings import Settings
from rankone._picking.strategies.standard import Strategy
from rankone._tables.table import Table
from rankone._targets.reading import predicted_as


@dataclass(frozen=True)
class Asking:
    """The model and the strategy that choose rows, and the columns that are set aside for that.

    In a search, `sought_words` are the description of its class.
    """

    target: str
    settings: Settings
    strategy: str | Strategy
    id_column: str | None
    cost_column: str | None
    query: str | None
    sought_words: str = ""

    @classmethod
    def of(cls, table: Table, target: str, setup: Setup, settings: Settings, strategy: str | Strategy) -> "Asking":
        """Combine a setup with the model's options. Unless those describe another model, the automatic one picks."""
        check_choices(setup, settings, strategy)
        id_name = setup.keywords.get("id")
        cost_name = setup.keywords.get("cost")
        return cls(
            target=target,
            settings=replace(settings, kind=setup.kind).or_auto(),
            strategy=setup.aim_name if setup.aim_name in EXPERIMENTS else strategy,
            id_column=table.column(id_name, "id") if id_name else None,
            cost_column=table.column(cost_name, "cost") if cost_name else None,
            query=setup.keywords.get("query"),
            sought_words=setup.sought_description,
        )

    @property
    def seeks_best(self) -> bool:
        return self.strategy in EXPERIMENTS

    @property
    def reserved(self) -> list[str | None]:
        return [self.target, self.id_column, self.cost_column]


def check_choices(setup: Setup, settings: Settings, strategy: str | Strategy) -> None:
    """Refuse a strategy or a model that does not go with the aim."""
    aim = setup.aim_name
    if aim is None:
        return
    if strategy not in ("auto", aim):
        raise OptionError("strategy", "{aim} chooses the rows, so it takes no {option}.", aim=Option(aim))
    if aim == "find" and predicted_as(settings.target_kind) == "amounts":
        raise OptionError(aim, "{option} is for classes, and the other options are for amounts.")
    if (aim == "goals" or setup.space) and settings.or_auto().model != "auto":
        template = "{aim} has a model of its own, so leave out {option} and its options."
        raise OptionError("model", template, aim=Option("space" if setup.space else aim))
    if aim in EXPERIMENTS and predicted_as(settings.target_kind) == "classes":
        raise OptionError(aim, "{option} is for amounts, and the other options are for classes.")
