"""How an estimate was made, in words for a paper."""

from collections.abc import Iterator

from rankone import __version__
from rankone._aims.estimates import Estimates
from rankone._aims.surveying import Surveyed
from rankone._core.messages import counted, list_of


def methods_paragraph(found: Estimates, surveyed: Surveyed, group: str | None) -> str:
    sentences = [*_sample(found, surveyed), *_intervals(found, surveyed, group), *_regression(found, surveyed, group)]
    return " ".join([*sentences, f"The analysis used rankone {__version__}."])


def _sample(found: Estimates, surveyed: Surveyed) -> Iterator[str]:
    if surveyed.is_census:
        yield f"We labelled {found.sampled:,} of the {found.rows:,} rows."
    elif found.is_weighted:
        yield (
            f"We labelled {found.sampled:,} of {found.rows:,} rows, drawn at random with known, unequal probabilities. "
            "Each label was weighted by the inverse of its row's probability."
        )
    else:
        yield f"We labelled a simple random sample of {found.sampled:,} of {found.rows:,} rows."
    if found.unknown and found.measure == "shares":
        yield f"Intervals for shares allow for any label in {counted(found.unknown, 'more drawn row')} that got none."
    elif found.unknown:
        yield f"We left out {counted(found.unknown, 'more drawn row')} that got no value."
    for place, is_earlier in surveyed.unasked.items():
        if count := int((is_earlier[surveyed.covered] & surveyed.survey(None).answered).sum()):
            yield (
                f"The label {surveyed.outputs[place]!r} was added after {count:,} of those rows were labelled, "
                "so its intervals allow for any answer in them."
            )
    if found.agreement:
        agreement = found.agreement
        twice = f"A second person labelled {counted(agreement.rows, 'row')} without seeing the first label"
        if agreement.difference is None:
            yield f"{twice}, and agreed on {agreement.share:.0%}{agreement.kappa_in_words}."
        else:
            yield f"{twice}, and differed by {agreement.difference:.3g} on average."
    if width := surveyed.snapshot.setup.keywords.get("width"):
        yield f"Labelling was set to end once the intervals were at most {width:g} wide."


def _intervals(found: Estimates, surveyed: Surveyed, group: str | None) -> Iterator[str]:
    if surveyed.predictions.optimism > 1 and not surveyed.is_census:
        guesses = list(found.guesses)
        used = set(surveyed.features.parsed if surveyed.features else ()) - set(surveyed.of_labelling)
        sources = [f"the guesses in {list_of(guesses, 20)}"] * bool(guesses)
        sources += ["the table's other columns"] * bool(used - set(guesses))
        yield (
            f"Every row's label was predicted from {' and '.join(sources)}, by leave-one-out for the labelled rows. "
            "Each estimate is the mean prediction, corrected by the mean error of the predictions in the sample "
            "(prediction-powered inference), so it does not rest on the predictions being right."
        )
    scope = "these rows" if found.scope == "table" else "the population that the rows were drawn from"
    clustered = f", with rows clustered by {group!r}" if group and found.scope == "population" else ""
    if found.sampled < found.rows or found.scope == "population":
        yield f"Intervals are 95% score intervals for {scope}{clustered}, with no correction for multiple comparisons."


def _regression(found: Estimates, surveyed: Surveyed, group: str | None) -> Iterator[str]:
    if not found.terms:
        return
    labels = {term.label for term in found.terms}
    kind = "linear" if labels == {None} else "logistic" if len(labels) == 1 else "one-against-rest logistic"
    how = "" if surveyed.is_census else ", with its estimating equations corrected by the sample's labels"
    how += ", once for each label" if found.is_multilabel else ""
    errors = f"clustered by {group!r}" if group else "robust to unequal variances"
    yield f"A {kind} regression of {found.outcome!r} was fitted to all rows with complete values{how}."
    yield f"Its standard errors are for the population, and are {errors}."
