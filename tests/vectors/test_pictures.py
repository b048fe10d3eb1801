"""An image file is read as a person would see it."""

import io
import struct
import zlib

import numpy as np
import pytest
from PIL import Image

from rankone._core.pictures import DAMAGED, ENORMOUS, UnusablePictureError, open_picture

RAMP = np.add.outer(np.arange(24) * 4, np.arange(32) * 5).astype(np.uint8)
GREY = np.dstack([RAMP] * 3)
COLOUR = np.dstack([RAMP, RAMP[::-1], 255 - RAMP])


def saved(picture, kind, **options):
    picture.save(stream := io.BytesIO(), kind, **options)
    return stream.getvalue()


def read(content):
    return np.asarray(open_picture(io.BytesIO(content), 512), dtype=int)


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "TIFF", "WEBP"])
@pytest.mark.parametrize(("orientation", "turns"), [(3, 2), (6, 1), (8, 3)])
def test_a_turned_camera(kind, orientation, turns):
    exif = Image.Exif()
    exif[0x0112] = orientation
    options = {"quality": 100} if kind in ("JPEG", "WEBP") else {}
    assert np.abs(read(saved(Image.fromarray(np.rot90(COLOUR, turns)), kind, exif=exif, **options)) - COLOUR).mean() < 4


@pytest.mark.parametrize(
    ("picture", "kind", "expected"),
    [
        (Image.fromarray(RAMP), "PNG", GREY),
        (Image.fromarray(COLOUR).convert("CMYK"), "JPEG", COLOUR),
        (Image.fromarray(COLOUR).convert("CMYK"), "TIFF", COLOUR),
        (Image.fromarray(RAMP * np.uint16(257)), "PNG", GREY),
        (Image.fromarray(RAMP * np.uint16(16)), "TIFF", GREY),
        (Image.fromarray(RAMP / np.float32(255)), "TIFF", GREY),
        (Image.fromarray(np.dstack([0 * GREY, RAMP])), "PNG", 255 - GREY),
        (Image.fromarray(np.dstack([0 * RAMP, RAMP])), "PNG", 255 - GREY),
    ],
    ids=["grey", "CMYK JPEG", "CMYK TIFF", "16 bits", "12 bits", "floats", "transparent", "transparent grey"],
)
def test_every_mode(picture, kind, expected):
    assert np.abs(read(saved(picture, kind)) - expected).mean() < (4 if kind == "JPEG" else 1)


def test_a_damaged_file_and_an_enormous_one():
    png = saved(Image.fromarray(COLOUR), "PNG")
    header = b"IHDR" + struct.pack(">II", 60_000, 60_000) + png[24:29]
    enormous = png[:12] + header + struct.pack(">I", zlib.crc32(header)) + png[33:]
    eps = saved(Image.fromarray(COLOUR), "EPS")
    for content, problem in [(b"", DAMAGED), (png[:60], DAMAGED), (eps, DAMAGED), (enormous, ENORMOUS)]:
        with pytest.raises(UnusablePictureError, match=problem):
            read(content)
