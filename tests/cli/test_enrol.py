import io
import shutil
import struct
import zlib

import cv2
import numpy as np
import PIL.Image
import pytest

from edge.recognition.settings import MAX_SAMPLES
from tests.scenes import portrait, save, scene

Turn = PIL.Image.Transpose
# What undoes each EXIF orientation's own turn.
STORED_AS = {2: Turn.FLIP_LEFT_RIGHT, 3: Turn.ROTATE_180, 4: Turn.FLIP_TOP_BOTTOM, 5: Turn.TRANSPOSE}
STORED_AS |= {6: Turn.ROTATE_90, 7: Turn.TRANSVERSE, 8: Turn.ROTATE_270}


def contents(state):
    return [list(state.database.rows(f"SELECT * FROM {table}")) for table in ("people", "faces", "vectors", "settings")]


def phone_photo(picture, kind, folder):
    path, exif = folder / kind, PIL.Image.Exif()
    if kind[0].isdigit():
        exif[0x0112] = int(kind[0])
        picture = picture.transpose(STORED_AS[int(kind[0])]) if kind[0] != "1" else picture
    elif kind.startswith("huge"):
        picture = picture.resize((8000, 6000))
    elif kind.startswith("deep"):
        picture = PIL.Image.fromarray(np.asarray(picture.convert("L")).astype(np.uint16) * 257)
    elif kind == "P.png":
        picture = picture.quantize()
    elif kind.split(".")[0] in ("RGBA", "CMYK", "LA"):
        picture = picture.convert(kind.split(".")[0])
    picture.save(path, exif=exif.tobytes(), quality=92)
    return path


@pytest.mark.parametrize(
    "kind",
    [
        *(f"{orientation}.jpg" for orientation in range(1, 9)),
        *(
            "1.heic",
            "6.HEIC",
            "huge.JPG",
            "RGBA.png",
            "LA.png",
            "P.png",
            "CMYK.jpg",
            "deep.png",
            "deep.tif",
            "a.webp",
        ),
    ],
)
def test_a_phone_photo_enrols_and_is_the_same_face_in_the_same_place(lassogate, state, orl, tmp_path, kind):
    image = scene((orl[0][0], 100, 60, 2))
    plain, odd = save(image, tmp_path / "plain.jpg"), phone_photo(PIL.Image.fromarray(image), kind, tmp_path)
    assert lassogate("enroll", "A", odd).status == 0
    (expected,), (found,) = (line["faces"] for line in lassogate("identify", plain, odd, "--json").lines)
    assert expected["name"] == found["name"] == "A"
    assert np.divide(found["box"], 12.5 if "huge" in kind else 1) == pytest.approx(expected["box"], abs=5)


def png_claiming(side):
    header = b"IHDR" + struct.pack(">IIBBBBB", side, side, 8, 0, 0, 0, 0)
    return b"\x89PNG\r\n\x1a\n\0\0\0\x0d" + header + struct.pack(">I", zlib.crc32(header)) + b"\0\0\0\0IDAT"


def encoded(image, kind="JPEG"):
    PIL.Image.fromarray(image).save(buffer := io.BytesIO(), kind)
    return buffer.getvalue()


BAD_FILES = {
    "absent.jpg": (None, "no such file"),
    "empty.jpg": (lambda _: b"", "not an image"),
    "text.jpg": (lambda _: b"hello", "not an image"),
    "text.mp4": (lambda _: b"hello", "not a photo or video"),
    "cut.jpg": (lambda photo: encoded(portrait(photo))[:6000], "truncated"),
    "cut.png": (lambda photo: encoded(portrait(photo), "PNG")[:9000], "truncated"),
    "cut.heic": (lambda photo: encoded(portrait(photo), "HEIF")[:1500], "image"),
    "large.png": (lambda _: png_claiming(11_500), "more than 120 megapixels"),
    "bomb.png": (lambda _: png_claiming(90_000), "more than 120 megapixels"),
    "wall.jpg": (lambda _: encoded(scene()), "no face found"),
    "dot.png": (lambda _: encoded(scene()[:1, :1], "PNG"), "no face found"),
    "tiny.jpg": (lambda photo: encoded(scene((photo, 20, 20, 0.5), size=(96, 96))), "too small"),
    "blurred.jpg": (lambda photo: encoded(cv2.GaussianBlur(portrait(photo), (0, 0), 6)), "blurred"),
    "pair.jpg": (
        lambda photo: encoded(scene((photo, 100, 130, 2), (photo, 360, 130, 2))),
        "none is clearly the subject",
    ),
}


@pytest.mark.parametrize("name", BAD_FILES)
def test_a_bad_file_is_one_line_and_changes_nothing(lassogate, state, orl, tmp_path, name):
    make, cause = BAD_FILES[name]
    if make:
        (tmp_path / name).write_bytes(make(orl[0][0]))
    before = contents(state)
    lassogate("enroll", "A", tmp_path / name, "--allow").assert_one_line(1, cause)
    assert contents(state) == before


def test_import_reports_each_skipped_file_and_adds_nothing_the_second_time(lassogate, state, orl, tmp_path):
    folder = tmp_path / "people"
    for name, photos in zip(["Zoe\u0308", "J.R. Doe"], orl, strict=False):
        (folder / name).mkdir(parents=True)
        for photo in photos[:3]:
            shutil.copy(photo, folder / name)
    for junk in ("J.R. Doe/notes.txt", "J.R. Doe/.DS_Store", "J.R. Doe/Thumbs.db", "loose.jpg"):
        (folder / junk).write_text("junk")
    first = lassogate("import", folder, "--json", "--watch", "staff")
    assert (first.status, first.json["added"]) == (0, 6)
    assert {entry["file"].rpartition("/")[2]: entry["reason"] for entry in first.json["skipped"]} == {
        "loose.jpg": "not inside a person's sub-folder",
        "notes.txt": "not an image in a known format",
    }
    before = contents(state)
    second = lassogate("import", folder, "--json")
    assert (second.status, second.json["added"], contents(state)) == (0, 0, before)
    assert [(person.name, person.faces, person.watch_lists) for person in state.people.all()] == [
        ("J.R. Doe", 3, ("staff",)),
        ("Zo\u00eb", 3, ("staff",)),
    ]


def test_the_same_face_under_a_second_name_is_refused_unless_forced(lassogate, state, orl):
    lassogate("enroll", "A", *orl[0][:5])
    lassogate("enroll", "B", orl[0][0]).assert_one_line(1, "this file is enrolled as 'A'")
    lassogate("enroll", "B", orl[0][6]).assert_one_line(1, "this face is enrolled as 'A'")
    assert lassogate("enroll", "B", *orl[0][1:6], "--force").status == 0
    assert lassogate("identify", orl[0][7], "--json").json["faces"][0]["name"] is None


def test_a_wrong_photo_among_someones_own_is_left_out(lassogate, state, orl):
    outcome = lassogate("enroll", "A", orl[1][0], *orl[0][:3], "--json")
    assert (outcome.json["added"], [entry["file"] for entry in outcome.json["skipped"]]) == (
        3,
        [str(orl[1][0])],
    )
    lassogate("enroll", "A", orl[2][0]).assert_one_line(1, "unlike this person's other photos")
    assert lassogate("enroll", "C", orl[2][0], orl[3][0]).status == 1  # neither has a majority


def test_a_copy_adds_nothing_and_a_covered_face_is_refused(lassogate, state, orl, tmp_path):
    image = portrait(orl[0][0])
    outcome = lassogate("enroll", "A", save(image, tmp_path / "a.png"), save(image, tmp_path / "a.bmp"), "--json")
    assert outcome.json["added"] == 1 and "near copy" in outcome.err
    image[205:260, 240:400] = 10
    lassogate("enroll", "A", save(image, tmp_path / "shades.png")).assert_one_line(1, "covered")


def test_a_persons_samples_are_bounded(lassogate, state, orl, tmp_path):
    mirrored = [save(portrait(photo)[:, ::-1] // 2, tmp_path / f"{photo.stem}.png") for photo in orl[0]]
    for _ in range(2):
        last = lassogate("enroll", "A", *orl[0], *mirrored, "--json")
        assert state.people.require("A").faces == MAX_SAMPLES
    assert last.json["added"] == 0


@pytest.mark.parametrize(("people", "status"), [((0, 0), 0), ((0, 1), 1)])
def test_a_clip_enrols_only_if_it_shows_one_person(lassogate, state, orl, tmp_path, people, status):
    writer = cv2.VideoWriter(str(tmp_path / "clip.avi"), cv2.VideoWriter.fourcc(*"MJPG"), 2, (640, 480))
    for photo in [*orl[people[0]][:5], *orl[people[1]][5:8]]:
        writer.write(portrait(photo))
    writer.release()
    assert lassogate("enroll", "A", tmp_path / "clip.avi").status == status
    assert state.faces.count() == (0 if status else 5)


def test_a_gallery_past_the_memory_limit_is_refused_with_the_numbers(lassogate, state, orl, monkeypatch):
    monkeypatch.setattr("edge.gallery.memory._PERSON_BYTES", 150 * 2**20)
    assert lassogate("enroll", "A", *orl[0][:3]).status == 0
    before = contents(state)
    lassogate("enroll", "B", *orl[1][:3]).assert_one_line(1, "MB more for 6 faces")
    assert contents(state) == before


def test_an_import_gives_the_same_on_any_number_of_cores(lassogate, tmp_path, orl, monkeypatch):
    for name, photos in zip("ABCD", [orl[0][:4], orl[1][:4], [orl[0][0], orl[2][0]], orl[1][4:7]], strict=True):
        (tmp_path / "people" / name).mkdir(parents=True)
        for number, photo in enumerate(photos):
            (tmp_path / "people" / name / f"{number}.pgm").write_bytes(photo.read_bytes())
    outcomes = []
    for cores in (1, 3):
        monkeypatch.setattr("os.sched_getaffinity", lambda _, cores=cores: range(cores))
        lassogate("init", "--state", tmp_path / str(cores))
        outcomes.append(lassogate("import", tmp_path / "people", "--json", "--state", tmp_path / str(cores)).json)
    assert outcomes[0] == outcomes[1] and [person["name"] for person in outcomes[0]["people"]] == list("ABC")
