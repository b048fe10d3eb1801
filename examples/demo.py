"""A whole small campaign: 569 tumours with no labels, of which rankone asks about a few."""

from pathlib import Path

import rankone

table = rankone.read_table(Path(__file__).with_name("breast_cancer.csv"))
# The recorded diagnoses stand in for the person who would answer.
answers = table.pop("diagnosis")
campaign = rankone.Campaign(table, "diagnosis")

print("Labelling the rows that teach the model most:")
for _ in range(4):
    rows = campaign.ask(10)
    campaign.tell(rows, answers[rows])
    print(f"  {len(campaign.labels)} labels: right on {campaign.model.score(table, answers):.1%} of the table")

print("\nYou would not know those figures. So label a random sample, which measures the model.\n")
rows = campaign.ask_random(80)
campaign.tell(rows, answers[rows])
print(campaign.status())
