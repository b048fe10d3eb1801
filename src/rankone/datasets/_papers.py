"""Made-up titles and abstracts, on which to try a screening."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils import check_random_state

from rankone._core.inputs import require_count

_TREATMENTS = "statins,aspirin,metformin,exercise,vitamin D,beta blockers,acupuncture,a low-salt diet,warfarin,insulin"
_STATINS = "statins,atorvastatin,simvastatin,statin therapy"
_PEOPLE = "children,pregnant women,young adults,athletes,mice,shift workers,smokers,adolescents"
_ELDERLY = "the elderly,older adults,patients over 75,care home residents"
_OUTCOMES = "stroke,mortality,blood pressure,falls,muscle pain,memory,sleep,weight,cholesterol,fractures,mood,hearing"
_DESIGNS = "a randomised trial,a cohort study,a survey,a case series,a registry study,a pilot study"
_FINDINGS = "improved,worsened,did not change,varied widely,was hard to measure,differed by sex"
_REMARKS = (
    "Adherence was poor,Larger studies are needed,Few were lost to follow-up,Costs were not assessed,"
    "The assessors were blinded,Side effects were rare,The effect faded with time,Recruitment was slow"
)


def make_papers(
    n_rows: int = 1000, n_relevant: int = 60, *, random_state: Any = None
) -> tuple[pd.DataFrame, pd.Series]:
    """Make up papers, of which those about statins in the elderly are relevant. Others have only one of the two.

    They come from a few templates, so they are far easier to screen than real ones.

    Parameters
    ----------
    n_rows, n_relevant : int
        How many papers there are, and how many of them are relevant.
    random_state : int, RandomState or None

    Returns
    -------
    papers : data frame with the columns `title` and `abstract`
    included : series of "yes" and "no"

    Examples
    --------
    >>> from rankone.datasets import make_papers
    >>> papers, included = make_papers(200, 10, random_state=0)
    >>> papers.shape, int((included == "yes").sum())
    ((200, 2), 10)
    """
    if require_count("n_relevant", n_relevant, minimum=0) > require_count("n_rows", n_rows, minimum=1):
        raise ValueError(f"n_relevant must be at most n_rows, {n_rows}; got {n_relevant}.")
    random = check_random_state(random_state)

    def one_of(choices: str) -> str:
        return str(random.choice(choices.split(",")))

    def paper(is_relevant: bool) -> tuple[str, str]:
        treatment = one_of(_STATINS if is_relevant else _TREATMENTS)
        are_elderly = is_relevant or (treatment != "statins" and random.random_sample() < 0.2)
        people = one_of(_ELDERLY if are_elderly else _PEOPLE)
        outcome = one_of(_OUTCOMES)
        return (
            f"{treatment[0].upper()}{treatment[1:]} and {outcome} in {people}",
            f"We report {one_of(_DESIGNS)} of {treatment} in {people} (n = {random.randint(20, 5000)}). "
            f"After {random.randint(2, 60)} months, {outcome} {one_of(_FINDINGS)}, and {one_of(_OUTCOMES)} "
            f"{one_of(_FINDINGS)}. {one_of(_REMARKS)}.",
        )

    relevant = random.permutation(n_rows) < n_relevant
    papers = pd.DataFrame(map(paper, relevant), columns=["title", "abstract"])
    return papers, pd.Series(np.where(relevant, "yes", "no"), name="included")
