import json
import re
import struct

import numpy as np
import pytest

LAYERS, HEADS, WIDTH, WORDS, PLACES = 2, 2, 32, 50, 16
NEW_TOKENS = 4


def make_weights():
    shapes = {"wte.weight": (WORDS, WIDTH), "wpe.weight": (PLACES, WIDTH)}
    parts = {"ln_f": (WIDTH,)}
    for layer in range(LAYERS):
        parts |= {
            f"h.{layer}.ln_1": (WIDTH,),
            f"h.{layer}.attn.c_attn": (WIDTH, 3 * WIDTH),
            f"h.{layer}.attn.c_proj": (WIDTH, WIDTH),
            f"h.{layer}.ln_2": (WIDTH,),
            f"h.{layer}.mlp.c_fc": (WIDTH, 4 * WIDTH),
            f"h.{layer}.mlp.c_proj": (4 * WIDTH, WIDTH),
        }
    for name, shape in parts.items():
        shapes |= {f"{name}.weight": shape, f"{name}.bias": shape[-1:]}
    random = np.random.default_rng(1)
    return {name: random.normal(0, 0.5, shape).astype("<f4") for name, shape in shapes.items()}


WEIGHTS = make_weights()


def save_weights(folder, bits):
    header, data = {}, b""
    for name, values in WEIGHTS.items():
        stored = values.astype(f"<f{bits // 8}").tobytes()
        span = [len(data), len(data) + len(stored)]
        header[name] = {"dtype": f"F{bits}", "shape": values.shape, "data_offsets": span}
        data += stored
    text = json.dumps(header).encode()
    (folder / "model.safetensors").write_bytes(struct.pack("<Q", len(text)) + text + data)


@pytest.fixture
def folder(tmp_path):
    save_weights(tmp_path, 32)
    config = {"n_layer": LAYERS, "n_head": HEADS, "n_embd": WIDTH, "layer_norm_epsilon": 1e-5}
    (tmp_path / "config.json").write_text(json.dumps(config))
    # In GPT-2's spelling, this is a space, the id, and the two bytes of an e with an acute accent.
    words = {f"\u0120{token}\u00c3\u00a9": token for token in range(WORDS)}
    (tmp_path / "vocab.json").write_text(json.dumps(words))
    return tmp_path


def normalise(x, name):
    centred = x - x.mean(axis=-1, keepdims=True)
    normal = centred / np.sqrt(x.var(axis=-1, keepdims=True) + 1e-5)
    return normal * WEIGHTS[f"{name}.weight"] + WEIGHTS[f"{name}.bias"]


def project(x, name):
    return x @ WEIGHTS[f"{name}.weight"] + WEIGHTS[f"{name}.bias"]


def attend(qkv):
    length = len(qkv)
    q, k, v = qkv.reshape(length, 3, HEADS, -1).transpose(1, 2, 0, 3)
    scores = q @ k.transpose(0, 2, 1) / np.sqrt(WIDTH // HEADS)
    shares = np.tril(np.exp(scores - scores.max(axis=-1, keepdims=True)))
    return (shares / shares.sum(axis=-1, keepdims=True) @ v).transpose(1, 0, 2).reshape(length, -1)


def logits_after(tokens):
    x = WEIGHTS["wte.weight"][tokens].astype(float) + WEIGHTS["wpe.weight"][: len(tokens)]
    for name in (f"h.{layer}" for layer in range(LAYERS)):
        attended = attend(project(normalise(x, f"{name}.ln_1"), f"{name}.attn.c_attn"))
        x += project(attended, f"{name}.attn.c_proj")
        h = project(normalise(x, f"{name}.ln_2"), f"{name}.mlp.c_fc")
        h = h * (1 + np.tanh(np.sqrt(2 / np.pi) * (h + 0.044715 * h**3))) / 2
        x += project(h, f"{name}.mlp.c_proj")
    return normalise(x[-1], "ln_f") @ WEIGHTS["wte.weight"].T


def generate_and_check(run, folder, mode, prompt, tolerance=1e-4):
    path = folder / "logits.f32"
    flags = ["--tokens", NEW_TOKENS, "--logits", path]
    done = run("examples/gpt2-generate", folder, *flags, *prompt, mode=mode)
    tokens = list(prompt)
    for got in np.fromfile(path, np.float32).reshape(NEW_TOKENS, WORDS):
        expected = logits_after(tokens)
        assert np.linalg.norm(got - expected) < tolerance * np.linalg.norm(expected)
        tokens.append(int(expected.argmax()))
    assert done.stdout.decode() == "".join(f" {token}\u00e9" for token in tokens) + "\n"
    return done.stderr


def test_the_production_loop_ends_with_no_miss(run, folder):
    # With one token, the prompt has no keys of its own to tune.
    assert "\n0 misses" not in generate_and_check(run, folder, "cached", [49])
    flags = ["--misses", "--effort=quick", "--budget=0.01"]
    run("tune/warm/tune-warm", *flags)
    report = generate_and_check(run, folder, "strict", [49])
    assert "\n0 misses, 0 trials, 0 builds from source" in report


def test_half_precision_weights_give_the_same_tokens_in_few_launches(run, folder):
    save_weights(folder, 16)
    report = generate_and_check(run, folder, "cached", [3, 1, 49], tolerance=2e-2)
    # Six calls are left in a layer and six outside, and attention and argmax may each take two.
    assert int(re.search(r"(\d+) launches", report)[1]) <= 7 * LAYERS + 7


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["50"], "there is no token 50"),
        (["--tokens", "17", "1"], "room for 17 tokens"),
        (["one"], '"one" is not a whole number'),
        ([], "usage"),
    ],
)
def test_a_bad_request_is_explained(run, folder, arguments, message):
    arguments = arguments if "--tokens" in arguments else ["--tokens", "2", *arguments]
    assert message in run("examples/gpt2-generate", folder, *arguments, succeeds=False).stderr


def test_cut_weights_are_explained(run, folder):
    path = folder / "model.safetensors"
    path.write_bytes(path.read_bytes()[:-4])
    done = run("examples/gpt2-generate", folder, "--tokens", "2", "1", succeeds=False)
    assert "h.1.mlp.c_proj.bias is cut short" in done.stderr
