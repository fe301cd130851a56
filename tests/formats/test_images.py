import numpy as np
import pytest
from PIL import Image

import explorer

pytestmark = pytest.mark.filterwarnings("ignore:Skipped")


@pytest.fixture
def folder(tmp_path):
    Image.new("RGB", (6, 4), (255, 51, 0)).save(tmp_path / "a 图.PNG")
    Image.new("RGB", (3, 5), (0, 0, 255)).save(tmp_path / "b.jpg")
    (tmp_path / "labels.txt").write_text("not an image")
    return tmp_path


def test_a_folder_gives_a_batch_of_one_for_each_image(folder):
    first, second = explorer.images(folder)
    assert (first.shape, second.shape, first.dtype) == ((1, 3, 4, 6), (1, 3, 5, 3), np.float32)
    assert first[0, :, 0, 0] == pytest.approx([1, 0.2, 0])
    assert second[0, :, 0, 0] == pytest.approx([0, 0, 1], abs=0.01)


def test_mean_and_deviation_follow_the_channel_order(folder):
    (sample,) = explorer.images(
        folder / "*.PNG", (2, 3), mean=[0, 0.1, 0.5], std=0.5, channels="bgr", layout="NHWC"
    )
    assert sample.shape == (1, 2, 3, 3)
    assert sample[0, 0, 0] == pytest.approx([0, 0.2, 1])


def test_sixteen_bit_and_rotated_images_read_as_they_look(tmp_path):
    Image.fromarray(np.full((2, 2), 0x8000, np.uint16)).save(tmp_path / "deep.png")
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.new("L", (4, 2)).save(tmp_path / "turned.jpg", exif=exif)
    deep, turned = explorer.images(tmp_path, channels="L")
    assert deep == pytest.approx(np.full((1, 1, 2, 2), 128 / 255))
    assert turned.shape == (1, 1, 4, 2)


@pytest.mark.parametrize(
    "options",
    [
        {"size": 8, "channels": "L"},
        {"preprocess": lambda image: np.asarray(image)[None, None] / 255},
    ],
    ids=["recipe", "own function"],
)
def test_images_feed_a_trace(tmp_path, options):
    digits = np.uint8(explorer.example_feeds("digits_cnn")["image"][:3] * 255)
    for index, digit in enumerate(digits):
        Image.fromarray(digit[0]).save(tmp_path / f"{index}.png")
    samples = explorer.images(tmp_path, **options)
    trace = explorer.trace(explorer.example("digits_cnn"), "clean", samples)
    fed = np.concatenate([feeds["image"] for feeds in trace.samples.feeds])
    assert fed == pytest.approx(digits / 255)
    assert trace.steps[0].verdict == "exact"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"channels": "CMYK"}, "Use 'RGB', 'BGR' or 'L'"),
        ({"mean": [0.5, 0.5]}, "2 values for 3 channels"),
        ({"mean": [124, 116, 104]}, "Divide it and std by 255"),
        ({"std": 0}, "holds a 0"),
        ({"size": (0, 3)}, r"\(height, width\)"),
        ({"size": 8, "preprocess": np.asarray}, "either preprocess"),
        ({"preprocess": lambda image: 1 / 0}, "failed on .*a 图.PNG"),
        ({"preprocess": lambda image: None}, "gave nothing"),
    ],
)
def test_bad_options_are_named(folder, options, message):
    with pytest.raises(explorer.ExplorerError, match=message):
        explorer.images(folder, **options)


def test_a_damaged_or_missing_image_is_named(folder):
    (folder / "b.jpg").write_bytes((folder / "b.jpg").read_bytes()[:300])
    with pytest.raises(explorer.ExplorerError, match=r"Cannot read the image .*b\.jpg"):
        explorer.images(folder)
    with pytest.raises(explorer.ExplorerError, match="no PNG, JPEG, TIFF, BMP or WebP images"):
        explorer.images(folder / "absent")


def test_images_given_as_plain_feeds_lead_to_the_function(folder):
    for feeds in (folder, folder / "b.jpg"):
        with pytest.raises(explorer.ExplorerError, match=r"explorer\.images"):
            explorer.trace(explorer.example("digits_cnn"), feeds=feeds)


def test_a_pattern_reaches_into_subfolders_and_what_is_skipped_is_named(folder):
    (folder / "deep" / "er").mkdir(parents=True)
    Image.new("RGB", (2, 2)).save(folder / "deep" / "er" / "c.tiff")
    Image.new("RGB", (2, 2)).save(folder / "deep" / "d.jfif", "JPEG")
    with pytest.warns(UserWarning, match=r"Skipped, .*: deep/ and labels\.txt"):
        assert len(explorer.images(folder)) == 2
    assert len(explorer.images(folder / "**")) == 4
    assert len(explorer.images(folder / "**" / "*.tiff")) == 1


@pytest.mark.parametrize("mode", ["RGBA", "LA", "P"])
def test_a_black_drawing_on_nothing_is_black_on_white(tmp_path, mode):
    pixels = np.zeros((1, 2, 4), np.uint8)
    pixels[0, 0, 3] = 255
    Image.fromarray(pixels).convert(mode).save(tmp_path / "a.png")
    assert explorer.images(tmp_path)[0][0, :, 0].tolist() == [[0, 1]] * 3


@pytest.mark.parametrize(
    "arguments",
    [
        {"size": "224"},
        {"size": []},
        {"size": (1, (2, 3))},
        {"mean": "high"},
        {"mean": []},
        {"std": float("nan")},
        {"channels": 3},
        {"layout": ["NCHW"]},
        {"preprocess": "resize"},
    ],
    ids=str,
)
def test_a_bad_argument_is_named(folder, arguments):
    with pytest.raises(explorer.ExplorerError, match=f"^{next(iter(arguments))} "):
        explorer.images(folder, **arguments)
