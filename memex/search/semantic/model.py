"""Turn texts into vectors with a sentence-embedding model. This runs in a worker."""

from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from memex.errors import UnavailableError

_MODEL_FILES = ("onnx/model_quantized.onnx", "onnx/model.onnx", "model.onnx")
_TOKENS = 200


def embed(model: str, texts: list[list[str]]) -> list[bytes]:
    """For each text, given as passages, one unit vector of float16."""
    tokenizer, session = _load(model)
    vectors = []
    for passages in texts:
        total: Any = 0
        # One at a time: with a quantised model, a vector would depend on its batch.
        for passage in passages:
            ids = np.array([tokenizer.encode(passage).ids])
            given = {"input_ids": ids, "attention_mask": ids * 0 + 1, "token_type_ids": ids * 0}
            tokens = session.run(None, {i.name: given[i.name] for i in session.get_inputs()})[0]
            total += _unit(tokens[0].mean(axis=0))
        vectors.append(_unit(total).astype(np.float16).tobytes())
    return vectors


def _unit(vector: Any) -> Any:
    return vector / np.linalg.norm(vector)


@cache
def _load(model: str) -> tuple[Any, Any]:
    try:
        import onnxruntime
        import tokenizers
    except ImportError:
        raise UnavailableError(
            "Search by meaning needs the `semantic` extra.",
            "Install memex again with it, such as: pip install '.[semantic]'",
        ) from None
    tokenizer = tokenizers.Tokenizer.from_file(_fetch(model, ("tokenizer.json",)))
    tokenizer.truncation, tokenizer.padding = tokenizers.Truncation(_TOKENS), None
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    return tokenizer.compile(), onnxruntime.InferenceSession(_fetch(model, _MODEL_FILES), options)


def _fetch(model: str, names: tuple[str, ...]) -> str:
    """The first of these files, from a folder, the local cache, or else Hugging Face."""
    cause = "the folder has no such file"
    if Path(model).is_absolute():
        for path in (Path(model, name) for name in names):
            if path.exists():
                return str(path)
    else:
        from huggingface_hub import hf_hub_download

        for is_offline, name in ((offline, name) for offline in (True, False) for name in names):
            try:
                return str(hf_hub_download(model, name, local_files_only=is_offline))
            # The hub's errors have no common base.
            except Exception as error:
                cause = str(error).partition("\n")[0]
    raise UnavailableError(
        f"Could not get {names[0]} of the model {model}: {cause}.", "Check semantic.model."
    )
