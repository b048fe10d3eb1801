"""Three people use every verb, by every way in, while the file is edited, locked and saved over. A plain model watches.

RANKONE_EXAMPLES and RANKONE_STEPS set the number of sequences and their length. RANKONE_SEQUENCE_SEED gives others.
"""

import contextlib
import io
import os
import re
import shutil
import tempfile
import warnings
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from unittest import mock

from hypothesis import Phase, seed, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, precondition, rule, run_state_machine_as_test

from rankone import Campaign, InputError
from rankone._jobs.batches import take_back
from rankone._jobs.next_rows import next_rows
from rankone._jobs.review import conflicts_of, review
from rankone._jobs.team.project import Project
from rankone._jobs.team.service import Service
from rankone._ui.cli.prompt import Prompt
from rankone._ui.web.calls import Calls
from rankone._ui.web.request import Given

from spreadsheet import Spreadsheet

PEOPLE = st.sampled_from(["Ann", "Bo", "Cy"])
LABELS = st.sampled_from(["red", "green", "blue"])
PLACES = st.integers(0, 99)
# The cheapest picks, since which rows are picked is not what is tested.
QUICK = {"strategy": "random", "model": "naive-bayes"}


@dataclass(eq=False)
class Event:
    """Something done to a row. An "answer" replaces its person's own, and a "settle" everyone's.

    A "release" gives up the answers that had its label, as when someone types over them.
    """

    kind: str
    row: int
    label: str
    person: str = ""
    is_undone: bool = False


class Record:
    """The plain model: all that was acknowledged, and which answers must still be accounted for."""

    def __init__(self):
        self.events = defaultdict(list)
        self.steps = defaultdict(list)
        self.given = defaultdict(lambda: {""})

    def add(self, person, kind, labels):
        events = [Event(kind, row, label, person) for row, label in labels.items()]
        for event in events:
            self.events[event.row].append(event)
            self.given[event.row].add(event.label)
        if person:
            self.steps[person].append(events)

    def undo(self, person):
        for event in self.steps[person].pop():
            event.is_undone = True

    def owed(self, row):
        answers = {}
        for event in self.events[row]:
            if event.is_undone or event.kind == "skip":
                continue
            if event.kind == "release":
                answers = {person: label for person, label in answers.items() if label != event.label}
            elif event.kind == "dismiss":
                answers = {}
            else:
                answers = ({} if event.kind == "settle" else answers) | {event.person: event.label}
        return answers

    def readers(self, row):
        return {event.person for event in self.events[row] if event.person and not event.is_undone}


class Unthreaded(Service):
    def _await_ranking(self, version, seconds):
        self._rank()


class Team(RuleBasedStateMachine):
    @initialize(double=st.sampled_from([0, 0, 1]), id=st.sampled_from([None, "name"]), is_search=st.booleans())
    def start(self, double, id, is_search):
        self.folder = Path(tempfile.mkdtemp())
        self.sheet = Spreadsheet(self.folder / "t.csv", 10)
        self.path = self.sheet.path
        self.double = double
        # The labels that were in each cell when rankone last looked, if it has been changed since.
        self.as_last_seen = {}
        self.picking = {"model": "naive-bayes"} if is_search else QUICK
        aim = {"find": "red"} if is_search else {}
        Project(self.path, "y", {"classes": "red,green,blue", "double": double, "id": id} | aim | self.picking)
        self.record = Record()
        self.copies = [self.sheet.copy()]
        self.batches = []
        self.restart()

    def teardown(self):
        if hasattr(self, "folder"):
            try:
                self.sheet.lock.unlink(missing_ok=True)
                self.project()
                assert self.check() == self.sheet.labels(), "With the lock gone, every label is in the file."
            finally:
                shutil.rmtree(self.folder)

    def project(self):
        self.as_last_seen = {}
        return Project(self.path, "y", self.picking)

    def campaign(self, person):
        self.as_last_seen = {}
        if person not in self.campaigns:
            self.campaigns[person] = Campaign(self.path, "y", annotator=person, **self.picking)
        return self.campaigns[person]

    def page(self, call, **given):
        self.site = self.site or Calls(Unthreaded(self.project()))
        return self.site.reply_to(call, Given(given))

    def check(self):
        """See, as a newcomer who only reads, that each answer is on its row or is listed. Return the labels."""
        before = self.path.read_bytes()
        # With no second readings, nothing is hidden from the newcomer.
        project = Project(self.path, "y", self.picking | {"double": 0}, reads_only=True)
        snapshot = project.store.snapshot()
        labels = {row: snapshot.label(place) for place, row in enumerate(self.sheet.order)}
        listed = defaultdict(set)
        for conflict in conflicts_of(project, "a newcomer"):
            row = None if conflict.position is None else self.sheet.order[conflict.position]
            listed[row] |= {answer.label for answer in conflict.answers}
        for row, label in labels.items():
            assert label in self.record.given[row], f"Nobody gave {label!r} for row {row}."
        for row in list(self.record.events):
            for person, label in self.record.owed(row).items():
                kept = {labels.get(row), *listed[row], *listed[None]}
                assert label in kept, f"{person}'s {label!r} for row {row} is lost."
        assert self.path.read_bytes() == before
        return labels

    def is_blind(self, row, person):
        """Whether someone else has answered this row, and this person is the second reader that it is owed."""
        readers = self.record.readers(row)
        is_plain = all(event.kind == "answer" for event in self.record.events[row])
        return self.double and is_plain and len(readers) == 1 and person not in readers

    # Python.

    @rule(person=PEOPLE, count=st.integers(1, 3), at_random=st.booleans())
    def ask(self, person, count, at_random):
        campaign = self.campaign(person)
        rows = campaign.ask_random(count) if at_random else campaign.ask(count)
        self.asked[person] += [(row, self.sheet.number_of(campaign.table["name"].loc[row])) for row in rows]

    @precondition(lambda self: any(self.asked.values()))
    @rule(place=PLACES, label=st.one_of(LABELS, LABELS, st.none()))
    def tell_what_was_asked(self, place, label):
        waiting = [person for person, rows in self.asked.items() if rows]
        person = waiting[place % len(waiting)]
        asked = dict(self.asked.pop(person))
        if label is None:
            self.campaigns[person].skip(list(asked))
            self.record.add(person, "skip", dict.fromkeys(asked.values(), ""))
        else:
            self.campaigns[person].tell(list(asked), [label] * len(asked))
            self.record.add(person, "answer", dict.fromkeys(asked.values(), label))

    @rule(person=PEOPLE, place=PLACES, label=LABELS, overrule=st.booleans())
    def tell_any_row(self, person, place, label, overrule):
        campaign = self.campaign(person)
        names = campaign.table["name"]
        place %= min(4, len(names))
        campaign.tell(names.index[place], label, overrule=overrule)
        self.record.add(person, "settle" if overrule else "answer", {self.sheet.number_of(names.iloc[place]): label})

    @rule(person=PEOPLE, by_page=st.booleans())
    def undo(self, person, by_page):
        if not self.record.steps[person]:
            assert not len(self.campaign(person).undo())
            return
        lasts = self.page("watch", name=person)["overview"]["last"] if by_page else {}
        # The page will not reopen a second reading for someone who has looked at History since.
        if by_page and person not in self.onlookers:
            step, kind = max((last["step"], kind) for kind, last in lasts.items() if last)
            self.page("undo", name=person, kind=kind, step=step)
        else:
            self.campaign(person).undo()
        self.record.undo(person)
        self.check()

    # The page.

    @rule(person=PEOPLE)
    def open_a_card(self, person):
        if card := self.page("next", name=person)["card"]:
            assert card["label"] == "" and "y" not in [field["name"] for field in card["fields"]]
            self.cards[person] = card, self.sheet.order[card["row"] - 2]

    @precondition(lambda self: self.cards)
    @rule(place=PLACES, label=st.one_of(LABELS, LABELS, st.none()))
    def answer_a_card(self, place, label):
        person = list(self.cards)[place % len(self.cards)]
        card, row = self.cards.pop(person)
        self.page("answer", name=person, key=card["key"], seen=card["label"], label=label)
        self.record.add(person, "answer" if label else "skip", {row: label or ""})

    @rule(person=PEOPLE, query=st.sampled_from(["", "red", "Ann"]))
    def look_at_the_history(self, person, query):
        self.onlookers.add(person)
        for line in self.page("listed", list="history", name=person, query=query)["list"]["lines"]:
            if self.is_blind(self.sheet.order[line["row"] - 2], person) and not self.campaign(person).conflicts():
                assert not line["label"] and not line["decisions"] and not query
                with contextlib.suppress(InputError):
                    assert not self.page("row", name=person, key=line["key"])["card"]["label"]

    @precondition(lambda self: self.site)
    @rule()
    def the_page_saves(self):
        self.site._service._save()

    # The terminal, batches, and review.

    @rule(person=PEOPLE, typed=st.one_of(LABELS, st.just("s")))
    def label_at_the_terminal(self, person, typed):
        with mock.patch("sys.stdin", io.StringIO(f"{typed}\n")), contextlib.redirect_stdout(io.StringIO()) as shown:
            Prompt(self.project(), person).run(None)
        if numbers := re.findall(r"Row (\d+) \(", shown.getvalue()):
            assert not re.search(r"^y\s+(red|green|blue)", shown.getvalue(), re.MULTILINE)
            row = self.sheet.order[int(numbers[0]) - 2]
            self.record.add(person, *(("skip", {row: ""}) if typed == "s" else ("answer", {row: typed})))

    @rule(count=st.integers(1, 3))
    def send_a_batch(self, count):
        path = self.folder / f"batch{len(self.batches)}.csv"
        flags = {"random": False, "check": False, "force": True, "scheduler": None}
        if picks := next_rows(self.path, "y", n=count, out=path, **flags, **self.picking).to_dict()["rows"]:
            self.batches.append((path, [self.sheet.order[pick["row"] - 2] for pick in picks]))

    @precondition(lambda self: any(self.batches))
    @rule(person=PEOPLE, label=LABELS, is_reversed=st.booleans())
    def take_back_a_batch(self, person, label, is_reversed):
        place = next(place for place, batch in enumerate(self.batches) if batch)
        (path, rows), self.batches[place] = self.batches[place], None
        step = -1 if is_reversed else 1
        self.sheet.save([cells | {"y": label} for cells in self.sheet.rows(path)][::step], path)
        project = self.project()
        n_steps = len(project.store._sync.log.undoable[person.casefold()])
        refused = [line.batch_row for line in take_back(project, path, person).refused]
        # A batch that says nothing new is no step.
        if len(project.store._sync.log.undoable[person.casefold()]) > n_steps:
            taken = [row for number, row in enumerate(rows[::step], 2) if number not in refused]
            new = [row for row in taken if label not in self.own_labels(row, person)]
            self.record.add(person, "answer", dict.fromkeys(new, label))

    def own_labels(self, row, person):
        return [event.label for event in self.record.events[row] if event.person == person and not event.is_undone]

    @rule(person=PEOPLE, restores=st.booleans())
    def decide_on_missing_answers(self, person, restores):
        is_missing = {line.position for line in self.campaign(person).conflicts() if line.kind != "disagreement"}
        gone = [line for line in self.campaign(person).conflicts() if line.kind == "row gone"]
        given_up = {(answer.annotator, answer.label) for line in gone for answer in line.answers}
        done = review(self.path, "y", restores=restores, dismisses=not restores, annotator=person)
        if done.restored:
            self.record.add(person, "skip", {})
            assert not [line for line in done if line.kind == "missing"]
        elif done.dismissed:
            labels = self.sheet.labels()
            unfiled = [row for row in self.record.events if set(self.record.owed(row).values()) - {labels.get(row)}]
            # A row that was not recognised may still have its label, which from now on counts as typed in.
            unrecognised = [
                row
                for row in self.record.events
                if given_up & self.record.owed(row).items() and self.is_named(row, gone)
            ]
            self.record.add(person, "dismiss", dict.fromkeys(unfiled + unrecognised, ""))
        assert is_missing or not (done.restored or done.dismissed)

    def is_named(self, row, conflicts):
        return any(line.text.split(" · ")[0].endswith(f"-{row}") for line in conflicts)

    @rule(place=PLACES, label=st.sampled_from(["up", "down"]))
    def label_another_target(self, place, label):
        Campaign(self.path, "mood", classes="up,down", **QUICK).tell(place % len(self.sheet.order), label)

    @rule()
    def restart(self):
        self.campaigns, self.asked, self.cards, self.site = {}, defaultdict(list), {}, None
        self.onlookers = set()

    # The spreadsheet.

    @rule()
    def open_or_close_the_spreadsheet(self):
        self.sheet.lock.unlink() if self.sheet.lock.exists() else self.sheet.lock.touch()

    @rule(column=st.sampled_from(["size", "year", "y"]), descending=st.booleans())
    def sort(self, column, descending):
        self.sheet.sort(column, descending=descending)

    @rule(edit=st.sampled_from(["round", "recalculate", "word", "year", "column", "insert", "delete"]), place=PLACES)
    def edit(self, edit, place):
        sheet = self.sheet
        place %= len(sheet.order)
        if edit == "round":
            sheet.round_sizes(place % 3)
        elif edit == "recalculate":
            sheet.recalculate()
        elif edit == "word":
            sheet.set_cell(place, "name", lambda row: row["name"][1:] if row["name"][1] != "-" else row["name"])
        elif edit == "year":
            sheet.set_cell(place, "year", lambda row: str(int(row["year"]) + 1))
        elif edit == "column":
            sheet.set_column("remark", lambda row: row["year"][-1])
        elif edit == "insert":
            sheet.insert_row(place)
        elif len(sheet.order) > 6:
            sheet.delete_row(place)

    @rule(place=PLACES, label=st.one_of(LABELS, st.just("")))
    def type_a_label(self, place, label):
        place %= len(self.sheet.order)
        row = self.sheet.order[place]
        self.as_last_seen = self.sheet.labels() | self.as_last_seen
        # Nobody could tell a cell that was emptied and then typed in, unseen, from one that was typed over.
        for before in {self.sheet.labels()[row], self.as_last_seen[row]} - {label} if label else ():
            self.record.add("", "release", {row: before})
        self.record.given[row].add(label)
        self.sheet.set_cell(place, "y", lambda cells: label)

    @rule()
    def keep_a_copy(self):
        self.copies.append(self.sheet.copy())

    @rule(place=PLACES)
    def save_an_old_copy_over_it(self, place):
        self.as_last_seen = self.sheet.labels() | self.as_last_seen
        self.sheet.save_over(self.copies[place % len(self.copies)])
        self.check()


def test_no_sequence_loses_or_misplaces_an_answer():
    machine = seed(int(os.environ.get("RANKONE_SEQUENCE_SEED", "0")))(Team)
    # Shrinking a failure would take many minutes.
    chosen = settings(stateful_step_count=int(os.environ.get("RANKONE_STEPS", "30")), phases=[Phase.generate])
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        run_state_machine_as_test(machine, settings=chosen)
