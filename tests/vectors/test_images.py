"""Images as a column, and a folder of them as a table, with the real model."""

import json
import os
import shutil
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image

import rankone as library
from rankone._core.notes import Notes
from rankone._features.images import embedder
from rankone._features.images.model import DEFAULT_MODEL, ImageModel
from rankone._features.images.network import Network
from rankone._jobs.tables.photos import follow_moves, table_for
from rankone._jobs.team.project import Project

from samples import photos
from teams import Person

pytestmark = pytest.mark.slow


@pytest.fixture
def embedded(monkeypatch):
    """The size of each batch that the network is given, by an embedder that starts with nothing in memory."""
    embedder.embedder_of.cache_clear()
    ImageModel.named(DEFAULT_MODEL)
    sizes, vectors = [], Network.vectors
    monkeypatch.setattr(Network, "vectors", lambda self, pixels: (vectors(self, pixels), sizes.append(len(pixels)))[0])
    return sizes


def test_the_vectors_are_those_of_transformers(tmp_path):
    import torch
    from transformers import AutoImageProcessor, AutoModel

    paths = [str(tmp_path / name) for name in photos(tmp_path, 5)["image"]]
    found = ImageModel.named(DEFAULT_MODEL).embedder()([*paths, None])
    pictures = [Image.open(path).convert("RGB") for path in paths]
    pixels = AutoImageProcessor.from_pretrained(DEFAULT_MODEL)(pictures, return_tensors="pt")
    with torch.inference_mode():
        expected = torch.nn.functional.normalize(AutoModel.from_pretrained(DEFAULT_MODEL)(**pixels).pooler_output)
    np.testing.assert_allclose(found[:5], expected, atol=1e-5)
    assert not found[5].any()


def test_the_cache_goes_by_content(tmp_path, embedded):
    paths = [str(tmp_path / name) for name in photos(tmp_path, 6)["image"]]
    first = ImageModel.named(DEFAULT_MODEL).embedder()(paths[:4])
    embedder.embedder_of.cache_clear()
    shutil.copy(paths[1], paths[0])
    Path(paths[2]).rename(moved := tmp_path / "moved.png")
    again = ImageModel.named(DEFAULT_MODEL).embedder()([paths[0], str(moved), *paths[3:]])
    assert sum(embedded) == 6
    np.testing.assert_array_equal(again[:3], first[1:])


def test_a_folder_from_its_subfolders_to_predictions(rankone):
    truth = photos(Path("photos"), 18).set_index("image")["shape"]
    Path("photos/disc/cut.png").write_bytes(Path("photos/disc/0.png").read_bytes()[:80])
    Path("photos/disc/._0.png").write_bytes(b"a system's own")
    Path("photos/disc/phone.heic").write_bytes(b"")
    said = rankone("fit", "photos", "--target", "shape", "--from-folders", "--out", "m.rankone", "--json")
    assert "disc/cut.png" in said.stderr and "phone.heic" in said.stderr and "._0" not in said.stderr
    assert json.loads(said.stdout)["loo"]["error_rate"] < 0.1
    kept = pd.read_csv("photos/images.csv").set_index("image")["shape"]
    assert kept.to_dict() == {**truth, "disc/cut.png": "disc"}

    Path("new").mkdir()
    for name in ("dots/2.png", "stripes/10.png"):
        Path("photos", name).rename(Path("new", Path(name).name))
    rankone("predict", "m.rankone", "new", "--out", "out.csv")
    assert pd.read_csv("out.csv")[["image", "prediction"]].to_numpy().tolist() == [
        ["2.png", "dots"],
        ["10.png", "stripes"],
    ]

    # A new photo joins the table, and those that have gone keep their labels.
    Image.open("new/2.png").rotate(180).save("photos/=late.png")
    said = rankone("next", "photos", "--target", "shape", "--json")
    assert "missing" in said.stderr and "dots/2.png" in said.stderr
    assert [pick["prediction"] for pick in json.loads(said.stdout)["rows"]] == ["dots"]
    assert pd.read_csv("photos/images.csv")["image"].tolist() == [*kept.index, "./=late.png"]


@pytest.mark.parametrize("aim", [{}, {"find": "dots"}, {"count": True}, {"maximize": True}], ids=str)
def test_every_aim(aim, tmp_path):
    table = photos(tmp_path, 18)
    table[["image"]].to_csv(tmp_path / "t.csv", index=False)
    truth = table["shape"].to_numpy()
    labels = 5.0 * (truth == "dots") + np.arange(18) / 100 if "maximize" in aim else truth
    campaign = library.Campaign(tmp_path / "t.csv", "answer", **aim)
    campaign.tell(np.arange(9), labels[:9])
    campaign.tell(rows := campaign.ask(2), labels[rows])
    assert campaign.status().labelled == 11
    if "find" in aim or "maximize" in aim:
        assert set(truth[rows]) == {"dots"}
    else:
        assert campaign.model.score(table.assign(image=[str(tmp_path / name) for name in table["image"]]), truth) == 1


def test_labelling_begins_before_the_embedding_ends(tmp_path, embedded, monkeypatch):
    monkeypatch.setattr(embedder, "FIRST_IMAGES", 4)
    monkeypatch.setattr(embedder.Embedder, "_work_off_backlog", lambda self: None)
    truth = photos(tmp_path / "photos", 16).set_index("image")["shape"]
    project = Project(tmp_path / "photos", "shape", {}, waits=False)
    ann = Person("Ann", project=project)
    name = pd.read_csv(tmp_path / "photos/images.csv")["image"][row := ann.take().row]
    ann.answer(row, truth[name])
    assert (sum(embedded), project.latest_pool.n_waiting) == (4, 12)

    # A later run goes on from there.
    monkeypatch.undo()
    monkeypatch.setattr("platformdirs.user_cache_path", lambda *_: tmp_path / "cache")
    monkeypatch.setattr(embedder, "FIRST_IMAGES", 4)
    embedder.embedder_of.cache_clear()
    project = Project(tmp_path / "photos", "shape", {}, waits=False)
    deadline = time.monotonic() + 120
    while project.latest_pool.n_waiting and time.monotonic() < deadline:
        time.sleep(0.05)
    features = project.pool(project.store.snapshot()).features
    assert not features.encoding.lacks_vector(features.X).any()


def test_a_model_of_text_is_refused_for_images(rankone):
    photos(Path("photos"), 6)
    Path("text-model").mkdir()
    said = rankone("next", "photos", "--target", "shape", "--embed", "text-model", status=2)
    assert "vision model" in said.output


def test_a_moved_photo_keeps_its_label_and_a_missing_one_is_not_fitted(rankone):
    photos(Path("photos"), 15)
    campaign = library.Campaign("photos", "shape")
    truth = campaign.table["image"].str.partition("/")[0]
    campaign.tell(np.arange(15), truth)
    Path("photos/disc").rename("photos/2024")
    for old, new in [("dots/2", "swap"), ("stripes/1", "dots/2"), ("swap", "stripes/1")]:
        Path(f"photos/{old}.png").rename(f"photos/{new}.png")
    Path("photos/dots/5.png").unlink()
    campaign = library.Campaign("photos", "shape")
    labels = campaign.table.set_index("image")["shape"]
    assert len(labels) == 15 and not list(campaign.conflicts())
    assert labels[["2024/0.png", "dots/2.png", "stripes/1.png"]].tolist() == ["disc", "stripes", "dots"]
    assert (campaign.fit().n_rows, campaign.fit().loo.error_rate, campaign.status().error.estimate) == (14, 0, 0)
    assert len(campaign.undo()) == 15

    rankone("fit", "photos", "--target", "shape", status=2)
    campaign.tell(np.arange(15), truth)
    rankone("fit", "photos", "--target", "shape", "--out", "m.rankone")
    shutil.copy("photos/2024/0.png", "photos/late.png")
    assert rankone("predict", "m.rankone", "photos").stdout.splitlines()[-1].startswith("late.png,,,disc")


@pytest.mark.parametrize("first", ["fit", "status", "predict"])
def test_a_command_that_only_reads_follows_a_move_too(rankone, first):
    photos(Path("photos"), 15)
    campaign = library.Campaign("photos", "shape")
    campaign.tell(np.arange(15), campaign.table["image"].str.partition("/")[0])
    rankone("fit", "photos", "--target", "shape", "--out", "m.rankone")
    Path("photos/disc").rename("photos/2024")
    arguments = ["m.rankone", "photos"] if first == "predict" else ["photos", "--target", "shape"]
    assert "5 images under another name" in rankone(first, *arguments).stderr
    labels = pd.read_csv("photos/images.csv").set_index("image")["shape"]
    assert len(labels) == 15 and labels["2024/0.png"] == "disc"
    assert len(rankone("predict", "m.rankone", "photos").stdout.splitlines()) == 16
    assert library.fit("photos", "shape").n_rows == 15
    assert len(library.Campaign("photos", "shape").undo()) == 15


def test_labels_from_folders_follow_a_move_and_spare_what_a_person_did(tmp_path):
    def labels():
        table_for(tmp_path, "shape", Notes(), from_folders=True)
        return pd.read_csv(tmp_path / "images.csv", keep_default_na=False).set_index("image")["shape"]

    photos(tmp_path, 6)
    (tmp_path / "unsorted").mkdir()
    (tmp_path / "stripes").rename(tmp_path / "unsorted/site A")
    assert labels().tolist() == ["disc", "disc", "dots", "dots", "", ""]
    labels().replace("dots", "").to_csv(tmp_path / "images.csv")
    (tmp_path / "disc/0.png").rename(tmp_path / "dots/0.png")
    assert labels().tolist() == ["dots", "disc", "", "", "", ""]


@pytest.mark.parametrize("is_renumbered", [False, True])
def test_a_batch_s_answers_reach_photos_that_moved_while_it_was_out(rankone, is_renumbered):
    photos(Path("photos"), 9)
    rankone("next", "photos", "--target", "shape", "-n", "9", "--out", "batch.csv")
    batch = pd.read_csv("batch.csv")
    batch["shape"] = batch["image"].str.partition("/")[0]
    batch.to_csv("batch.csv", index=False)
    Path("photos/disc").rename("photos/round")
    rankone("status", "photos", "--target", "shape")
    if is_renumbered:
        # The discs take the names that other photos had.
        other = next(name for name in batch["shape"] if name != "disc")
        for old, new in zip(*(sorted(Path("photos", name).iterdir()) for name in ("round", other)), strict=True):
            new.rename(Path("photos", other, f"was_{new.name}"))
            old.rename(new)
    else:
        Path("photos/round").rename("photos/2024")
    rankone("label", "photos", "--target", "shape", "--from", "batch.csv")
    table = pd.read_csv("photos/images.csv")
    assert table["shape"].tolist() == batch.sort_values("row")["shape"].tolist()
    assert not table["image"].str.startswith(("disc", "round")).any()


def numbered_photos(count):
    """Give a folder whose photo k is labelled `was k`, and what says each row's label and what its file now holds."""
    folder = Path("photos")
    folder.mkdir()
    for number in range(count):
        Image.new("RGB", (8, 8), (number, 0, 0)).save(folder / f"{number}.png")
    table_for(folder, "y", Notes(), from_folders=False)

    def contents():
        table = pd.read_csv(folder / "images.csv").dropna(subset="y")
        paths = [folder / name for name in table["image"]]
        return dict(
            zip(table["y"], [path.exists() and Image.open(path).getpixel((0, 0))[0] for path in paths], strict=True)
        )

    return folder, contents


def close_the_gap(folder, deleted, count):
    (folder / f"{deleted}.png").unlink()
    for number in range(deleted + 1, count):
        (folder / f"{number}.png").rename(folder / f"{number - 1}.png")


@pytest.mark.parametrize("is_table_mended", [False, True])
@pytest.mark.parametrize("only_reads", [False, True])
def test_a_deleted_photo_s_label_does_not_pass_to_the_one_that_takes_its_name(rankone, only_reads, is_table_mended):
    folder, contents = numbered_photos(6)
    table = pd.read_csv(folder / "images.csv").assign(y=[f"was {number}" for number in range(6)])
    if is_table_mended:
        table = table.drop(index=2).assign(image=[f"{number}.png" for number in range(5)])
    table.to_csv(folder / "images.csv", index=False)
    close_the_gap(folder, 2, 6)
    notes = Notes()
    if only_reads:
        follow_moves(folder / "images.csv", notes)
    else:
        table_for(folder, "y", notes, from_folders=False)
    kept = {f"was {number}": number for number in (0, 1, 3, 4, 5)}
    assert contents() == kept | ({} if is_table_mended else {"was 2": False})
    assert ("2 (gone).png" in " ".join(map(str, notes))) != is_table_mended
    Image.new("RGB", (8, 8), (2, 0, 0)).save(folder / "back.png")
    Image.new("RGB", (8, 8), (99, 0, 0)).save(folder / "0.png")
    table_for(folder, "y", notes, from_folders=False)
    assert contents() == kept | {"was 0": 99} | ({} if is_table_mended else {"was 2": 2})
    assert "The picture has changed in '0.png'" in " ".join(map(str, notes))


def test_a_batch_finds_its_photos_after_they_are_renumbered_and_the_table_is_sorted(rankone):
    folder, contents = numbered_photos(8)
    rankone("next", folder, "--target", "y", "-n", 8, "--out", "batch.csv")
    batch = pd.read_csv("batch.csv")
    batch["y"] = "was " + batch["image"].str[0]
    batch.loc[batch["image"] == "5.png", "rankone_id"] = None
    batch.to_csv("batch.csv", index=False)
    close_the_gap(folder, 2, 8)
    pd.read_csv(folder / "images.csv")[::-1].to_csv(folder / "images.csv", index=False)
    result = rankone("label", folder, "--target", "y", "--from", "batch.csv")
    assert contents() == {f"was {number}": number for number in (0, 1, 3, 4, 6, 7)} | {"was 2": False}
    said = " ".join(result.output.split())
    assert "Several images have had this name" in said and "other images have taken the names" in said


def test_an_older_copy_of_the_table_and_a_deleted_line_misplace_no_label(rankone):
    folder, contents = numbered_photos(6)
    rankone("next", folder, "--target", "y", "-n", 6, "--out", "batch.csv")
    batch = pd.read_csv("batch.csv")
    batch.assign(y="was " + batch["image"].str[0]).to_csv("batch.csv", index=False)
    close_the_gap(folder, 1, 6)
    pd.read_csv(folder / "images.csv").drop(index=1).to_csv(folder / "images.csv", index=False)
    rankone("label", folder, "--target", "y", "--from", "batch.csv")
    assert contents() == {f"was {number}": number for number in (0, 2, 3, 4, 5)}
    [homeless] = library.Campaign(folder, "y").conflicts()
    assert (homeless.kind, homeless.answers[0].label) == ("row gone", "was 1")

    older = (folder / "images.csv").read_bytes()
    close_the_gap(folder, 0, 5)
    # Each class has one row, so nothing can be scored, and that is no error.
    rankone("status", folder, "--target", "y")
    (folder / "images.csv").write_bytes(older)
    assert len(library.Campaign(folder, "y").conflicts()) == 1
    assert contents() == {f"was {number}": number for number in (2, 3, 4, 5)} | {"was 0": False}


@pytest.mark.usefixtures("rankone")
def test_a_copy_that_is_saved_over_another_photo_does_not_take_its_label():
    folder, contents = numbered_photos(3)
    pd.read_csv(folder / "images.csv").assign(y=["was 0", "was 1", "was 2"]).to_csv(folder / "images.csv", index=False)
    (folder / "1.png").write_bytes((folder / "2.png").read_bytes())
    table_for(folder, "y", Notes(), from_folders=False)
    table = pd.read_csv(folder / "images.csv")
    assert contents() == {"was 0": 0, "was 1": False, "was 2": 2}
    assert table["image"].tolist() == ["0.png", "1 (gone).png", "2.png", "1.png"] and table["rankone_id"].is_unique


def test_a_folder_that_was_copied_without_its_hidden_file_still_follows_moves(rankone):
    folder, contents = numbered_photos(5)
    table = pd.read_csv(folder / "images.csv").assign(y=[f"was {number}" for number in range(5)])
    table.to_csv(folder / "images.csv", index=False)
    (folder / ".images.rankone.json").unlink()
    close_the_gap(folder, 1, 5)
    rankone("review", folder, "--target", "y")
    assert contents() == {f"was {number}": number for number in (0, 2, 3, 4)} | {"was 1": False}
    table.drop(columns="rankone_id").to_csv(folder / "images.csv", index=False)
    assert "If this is an older copy" in " ".join(rankone("review", folder, "--target", "y").stderr.split())


def test_a_converted_photo_whose_name_is_mended_in_the_table_keeps_its_row(rankone):
    folder, contents = numbered_photos(4)
    rankone("next", folder, "--target", "y", "-n", 4, "--out", "batch.csv")
    batch = pd.read_csv("batch.csv")
    batch.assign(y="was " + batch["image"].str[0]).to_csv("batch.csv", index=False)
    Image.open(folder / "3.png").save(folder / "3.bmp")
    (folder / "3.png").unlink()
    pd.read_csv(folder / "images.csv").replace("3.png", "3.bmp").to_csv(folder / "images.csv", index=False)
    rankone("label", folder, "--target", "y", "--from", "batch.csv")
    assert contents() == {f"was {number}": number for number in range(4)}
    assert not library.Campaign(folder, "y").conflicts()


def test_files_of_one_size_and_time_are_told_apart_when_they_swap_names(tmp_path):
    for number in range(2):
        Image.new("RGB", (8, 8), (number, 0, 0)).save(tmp_path / f"{number}.bmp")
        os.utime(tmp_path / f"{number}.bmp", (1e9, 1e9))
    table_for(tmp_path, "y", Notes(), from_folders=False)
    time.sleep(0.02)
    for old, new in (("0", "spare"), ("1", "0"), ("spare", "1")):
        (tmp_path / f"{old}.bmp").rename(tmp_path / f"{new}.bmp")
    table_for(tmp_path, "y", Notes(), from_folders=False)
    assert pd.read_csv(tmp_path / "images.csv")["image"].tolist() == ["1.bmp", "0.bmp"]


def test_a_released_folder_opens_whole_and_knows_a_photo_that_moves(tmp_path):
    folder = shutil.copytree(Path(__file__).parents[1] / "released/photos-3", tmp_path / "photos")
    (folder / "2.png").rename(folder / "last.png")
    campaign = library.Campaign(folder, "shade", annotator="ann")
    labels = pd.read_csv(folder / "images.csv").set_index("image")["shade"].dropna()
    assert labels.to_dict() == {"0.png": "dark", "1 (gone).png": "dim", "last.png": "bright"}
    assert not campaign.conflicts() and len(campaign.undo()) == 3
