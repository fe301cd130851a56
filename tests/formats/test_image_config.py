"""Images are prepared as the file beside the model says."""

import numpy as np
import pytest
from PIL import Image

import explorer

COLOUR = (255, 102, 0)
DETECTOR = """
arch: YOLO
Preprocess:
- {type: Resize, interp: 2, keep_ratio: true, target_size: [40, 60]}
- {type: NormalizeImage, is_scale: true, mean: [0.5, 0.4, 0.25], std: [0.5, 1, 0.25]}
- {type: Permute}
- {type: PadStride, stride: 32}
"""
CLASSIFIER = """
PreProcess:
  transform_ops:
  - ResizeImage: {resize_short: 20}
  - CropImage: {size: 16}
  - NormalizeImage: {scale: 1.0/255.0, mean: [0.5, 0.4, 0.25], std: [0.5, 1, 0.25], order: ''}
  - ToCHWImage: null
"""
READER = """
PreProcess:
  transform_ops:
  - DecodeImage: {img_mode: BGR}
  - MultiLabelEncode:
  - RecResizeImg:
      image_shape: !!python/tuple [3, 8, 40]
  - KeepKeys: {keep_keys: [image]}
"""
TEXT_FINDER = "PreProcess: {transform_ops: [{DetResizeForTest: {resize_long: 300}}]}"
SEGMENTER = "Deploy: {transforms: [{type: Resize, target_size: [12, 6]}, {type: Normalize}]}"


@pytest.fixture
def prepared(tmp_path):
    def prepare(text, shape=(-1, 3, -1, -1), others=(), name="inference.yml", **arguments):
        b = explorer.Builder()
        inputs = [b.input("image", shape), *(b.input(each, (-1, 2)) for each in others)]
        program = explorer.save(b.finish(*(b.op("relu", x) for x in inputs)), tmp_path / "m" / "m")
        if text is not None:
            program.with_name(name).write_bytes(text.encode() if isinstance(text, str) else text)
        Image.new("RGB", (200, 100), COLOUR).save(tmp_path / "a.png")
        return explorer.images(tmp_path / "a.png", model=program.parent, **arguments)

    return prepare


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("text", "size", "corner"),
    [
        (CLASSIFIER, (16, 16), [1, 0, -1]),
        (b"\xef\xbb\xbf" + CLASSIFIER.replace("\n", "\r\n").encode(), (16, 16), [1, 0, -1]),
        (CLASSIFIER.encode("utf-16"), (16, 16), [1, 0, -1]),
        (READER, (8, 40), [-1, -0.2, 1]),
        (TEXT_FINDER, (256, 384), COLOUR),
        (SEGMENTER, (6, 12), [1, -0.2, -1]),
    ],
    ids=["classifier", "marked", "wide", "reader", "text finder", "segmenter"],
)
def test_size_order_mean_and_deviation_come_from_the_file(prepared, text, size, corner):
    (sample,) = prepared(text)
    assert sample.shape == (1, 3, *size)
    assert sample[0, :, 0, 0] == pytest.approx(corner, abs=1e-6)


def test_a_detector_gets_its_sizes(prepared):
    (sample,) = prepared(DETECTOR, others=["im_shape", "scale_factor"], name="infer_cfg.yml")
    assert sample["image"].shape == (1, 3, 32, 64)
    assert sample["image"][0, 0, 29:31, 59:61].tolist() == [[1, 0], [0, 0]]
    assert sample["im_shape"].tolist() == [[30, 60]]
    assert sample["scale_factor"] == pytest.approx(np.array([[0.3, 0.3]]))


def test_a_step_that_is_not_known_is_named_in_the_trace(prepared, tmp_path):
    with pytest.warns(UserWarning, match="does not know and left out: Sharpen"):
        samples = prepared(CLASSIFIER + "  - Sharpen: {amount: 2}\n")
    assert any("Sharpen" in note for note in explorer.trace(tmp_path / "m", [], samples).notes)


def test_without_a_file_the_size_is_the_models_and_there_is_a_warning(prepared):
    with pytest.warns(UserWarning, match="No normalisation was given"):
        assert prepared(None, (-1, 3, 10, -1))[0].shape == (1, 3, 10, 20)
    assert prepared(None, (2, 7, 9, 1), mean=0.5)[0].shape == (2, 7, 9, 1)


def test_what_the_caller_gives_comes_before_the_file(prepared):
    (sample,) = prepared(CLASSIFIER, size=4, mean=0)
    assert sample[0, :, 3, 3] == pytest.approx([1, 0.4, 0])


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("Preprocess: [{type: Resize", r"Cannot read inference\.yml: .* line 1"),
        ("Preprocess: [{type: Resize, target_size: big}]", "Cannot apply Resize"),
        ("Preprocess: [{type: Resize, target_size: 99999}]", "over the limit"),
        ("Preprocess: [{type: DecodeImage, img_mode: BGR.}]", "Cannot apply DecodeImage"),
        ("Preprocess: [7]", "7 is not a step"),
    ],
)
def test_a_bad_file_is_named(prepared, text, words):
    with pytest.raises(explorer.ExplorerError, match=words):
        prepared(text)


def test_an_input_that_no_image_fills_is_named(prepared):
    with pytest.raises(explorer.ExplorerError, match=r"cannot fill .* mask \[-1, 2\]"):
        prepared(None, others=["mask"])
