"""Names what a picture shows. The weights come from Hugging Face's hub, on first use."""

import argparse
import json
from pathlib import Path

import hone
import numpy as np
import pyopencl as cl
from huggingface_hub import hf_hub_download
from models import ResNet, ViT, Weights
from PIL import Image, ImageOps
from safetensors.numpy import load_file

SIDE = 224
# The class, its weights, and the mean and deviation of each colour that it was trained with.
MODELS = {
    "resnet": (ResNet, "timm/resnet50.a1_in1k", (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)),
    "vit": (ViT, "google/vit-base-patch16-224", (0.5, 0.5, 0.5), (0.5, 0.5, 0.5)),
}


def load_weights(model: str) -> Weights:
    return load_file(hf_hub_download(MODELS[model][1], "model.safetensors"))


def load_picture(path: Path, model: str) -> np.ndarray:
    upright = ImageOps.exif_transpose(Image.open(path)).convert("RGB")
    pixels = np.asarray(ImageOps.fit(upright, (SIDE, SIDE)), np.float32) / 255
    return (pixels[None] - MODELS[model][2]) / MODELS[model][3]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("picture", type=Path)
    parser.add_argument("--model", choices=MODELS, default="resnet")
    parser.add_argument("--dtype", choices=["float32", "float16"], default="float32")
    options = parser.parse_args()
    try:
        images = load_picture(options.picture, options.model)
    except OSError as error:
        parser.error(str(error))

    queue = cl.CommandQueue(cl.create_some_context(interactive=False))
    runtime = hone.Runtime(queue, mode="cached")
    weights = load_weights(options.model)
    model = MODELS[options.model][0](runtime, queue, weights, images.shape, options.dtype)
    logits = model(images)[0].astype(np.float64)
    odds = np.exp(logits - logits.max())
    # Both models have ImageNet's classes, and only this one's files name them.
    names = json.loads(Path(hf_hub_download(MODELS["vit"][1], "config.json")).read_text())
    for best in np.argsort(-odds)[:3]:
        print(f"{odds[best] / odds.sum():6.1%}  {names['id2label'][str(best)]}")


if __name__ == "__main__":
    main()
