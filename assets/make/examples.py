"""Train and export the example models. Needs Paddle 3.3.1 and scikit-learn."""

import argparse
import json
import shutil
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import paddle
from networks import SEED, DigitsCNN, FaultyCast, RowAttention, digits, export

HERE = Path(__file__).resolve().parent
NETWORKS = {"digits_cnn": DigitsCNN, "attention": RowAttention, "faulty_cast": FaultyCast}
EPOCHS = 15
BATCH = 50
SAMPLES = 64


def trained(network_class):
    paddle.seed(SEED)
    shuffler = np.random.RandomState(SEED)
    with paddle.utils.unique_name.guard():
        network = network_class()
    (images, labels), (test_images, test_labels) = digits()
    optimiser = paddle.optimizer.Adam(0.01, parameters=network.parameters())
    for _ in range(EPOCHS):
        for batch in shuffler.permutation(len(images)).reshape(-1, BATCH):
            logits = network.logits(paddle.to_tensor(images[batch]))
            paddle.nn.functional.cross_entropy(logits, paddle.to_tensor(labels[batch])).backward()
            optimiser.step()
            optimiser.clear_grad()
    network.eval()
    right = network(paddle.to_tensor(test_images)).numpy().argmax(1) == test_labels
    print(f"{network_class.__name__}: {right.sum()} of {len(right)} held-out digits right")
    return network


def start_folder(folder):
    _, (images, labels) = digits()
    folder.mkdir(parents=True, exist_ok=True)
    np.savez_compressed(folder / "feeds.npz", image=images[:SAMPLES])
    np.save(folder / "labels.npy", labels[:SAMPLES])
    return folder


def strip_call_stacks(path):
    """They hold the paths of the machine that exported the model."""

    def without_call_stack(node):
        if isinstance(node.get("A"), list) and node["#"] != "p":
            node["A"] = [attr for attr in node["A"] if attr["N"] != "op_callstack"]
        return node

    document = json.loads(path.read_bytes(), object_hook=without_call_stack)
    path.write_text(json.dumps(document, separators=(",", ":")))


def save_float(network, folder):
    export(network, folder / "inference")
    (folder / "inference.pdiparams.info").unlink(missing_ok=True)
    strip_call_stacks(folder / "inference.json")
    image = paddle.to_tensor(np.load(folder / "feeds.npz")["image"])
    output = paddle.jit.load(str(folder / "inference"))(image)
    np.savez_compressed(folder / "expected.npz", output.numpy())


def save_quantised(state, folder, legacy_python):
    with tempfile.TemporaryDirectory() as scratch:
        np.savez(Path(scratch) / "state.npz", **state)
        subprocess.run([legacy_python, HERE / "quantise.py", scratch, folder], check=True)


def save_translated(legacy, folder):
    paddle.enable_static()
    with paddle.pir_utils.OldIrGuard():
        old = paddle.static.Program.parse_from_string((legacy / "inference.pdmodel").read_bytes())
    program = paddle.pir.translate_to_pir(old.desc)
    paddle.base.core.serialize_pir_program(program, str(folder / "inference.json"))
    strip_call_stacks(folder / "inference.json")
    # Both formats store the weights alike, and Paddle 3 cannot run dequantize_linear.
    for name in ("inference.pdiparams", "expected.npz"):
        shutil.copyfile(legacy / name, folder / name)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--legacy-python", required=True, help="an interpreter with Paddle 2.6.2 and scikit-learn"
    )
    parser.add_argument("--out", type=Path, default=HERE.parent / "examples")
    options = parser.parse_args()

    networks = {name: trained(network_class) for name, network_class in NETWORKS.items()}
    state = {key: value.numpy() for key, value in networks["digits_cnn"].state_dict().items()}
    for name, network in networks.items():
        save_float(network, start_folder(options.out / name))
    legacy = start_folder(options.out / "digits_int8_legacy")
    save_quantised(state, legacy, options.legacy_python)
    save_translated(legacy, start_folder(options.out / "digits_int8"))


if __name__ == "__main__":
    main()
