"""Pictures to vectors, by a vision model in PyTorch."""

import json
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from rankone._core.types import Array
from rankone._features.text.embedding.settings import UnusableError


class Network:
    """A model and its own way of sizing pictures, ready to run. No code in the model's folder is ever run."""

    def __init__(self, folder: Path) -> None:
        with _running():
            import transformers

            transformers.logging.set_verbosity_error()
            transformers.logging.disable_progress_bar()
            only_data: dict[str, Any] = {"local_files_only": True, "trust_remote_code": False}
            # Always Pillow, so that a picture has one vector whether or not torchvision is installed.
            self._processor = transformers.AutoImageProcessor.from_pretrained(folder, backend="pil", **only_data)
            model = transformers.AutoModel.from_pretrained(folder, use_safetensors=True, dtype="float32", **only_data)
        # A model of both text and images, such as CLIP, has a part for each.
        self._model = getattr(model, "vision_model", model).eval()
        names = [name for name, _ in self._model.named_parameters()]
        self._has_class_token = any(name.endswith(("cls_token", "class_embedding")) for name in names)

    def pixels(self, picture: Any) -> Array:
        """Size and scale one picture as the model takes it."""
        with _running():
            return np.asarray(self._processor(picture, return_tensors="np")["pixel_values"][0], dtype=np.float32)

    def vectors(self, pixels: list[Array]) -> Array:
        """Give a vector of length 1 for each picture: the last state of its class token, or else the mean state."""
        import torch

        if len({array.shape for array in pixels}) > 1:
            return np.vstack([self.vectors([array]) for array in pixels])
        with _running(), torch.inference_mode():
            vectors = self._pooled(torch.from_numpy(np.stack(pixels))).numpy()
        return vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(1e-12)

    def _pooled(self, pixels: Any) -> Any:
        states = self._model(pixel_values=pixels).last_hidden_state
        if states.ndim == 4:
            return states.mean(dim=(2, 3))
        return states[:, 0] if self._has_class_token else states.mean(dim=1)

    @property
    def sizing(self) -> dict[str, Any]:
        """How it sizes and scales a picture, as in its preprocessor_config.json."""
        return dict(json.loads(self._processor.to_json_string()))

    def write_onnx(self, path: Path, pixels: Array) -> None:
        """Write it as a graph that takes one picture of this size, and gives its vector at any length."""
        import torch

        whole = torch.nn.Sequential(self._model).eval()
        whole.forward = self._pooled
        example = (torch.from_numpy(pixels[np.newaxis]),)
        # The newer exporter needs another package, and the older one warns of that.
        with _running(), warnings.catch_warnings(action="ignore"), torch.no_grad():
            torch.onnx.export(whole, example, path, input_names=["pixels"], output_names=["vector"], dynamo=False)


@lru_cache(1)
def loaded(folder: Path, sha256: str) -> Network:
    """Load a network, unless it is the last one that was loaded."""
    return Network(folder)


@contextmanager
def _running() -> Iterator[None]:
    try:
        yield
    except Exception as error:
        # The two libraries raise exceptions of no common kind.
        raise UnusableError("{cause}", cause=str(error).strip().partition("\n")[0].rstrip(".")) from None
