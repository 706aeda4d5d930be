"""Embeddings from a small English model that runs on this computer's processor."""

from importlib import import_module
from pathlib import Path

from langchain_core.embeddings import Embeddings

REPOSITORY = "Xenova/all-MiniLM-L6-v2"  # sentence-transformers/all-MiniLM-L6-v2, as ONNX
FILES = ("onnx/model.onnx", "tokenizer.json")
LONGEST = 256  # tokens. The model was made for short texts, and the rest is not read.


class MiniLM(Embeddings):
    """Reads the model from `folder`, or else downloads it once from huggingface.co (90 MB)."""

    dims = 384

    def __init__(self, folder: str | Path | None = None, *, download: bool = True) -> None:
        try:  # here, so that the package can be imported without them
            onnx, tokenizers, _ = map(
                import_module, ("onnxruntime", "tokenizers", "huggingface_hub")
            )
        except ImportError as error:
            raise ImportError(
                f"MiniLM needs the embeddings extra ({error}). "
                'In the course\'s folder, run: pip install -e ".[embeddings]"'
            ) from error
        model, vocabulary = (_find(name, folder, download) for name in FILES)
        tokenizer = tokenizers.Tokenizer.from_file(vocabulary)
        tokenizer.padding, tokenizer.truncation = None, tokenizers.Truncation(LONGEST)
        self._tokenizer = tokenizer.compile()
        onnx.disable_telemetry_events()
        self._model = onnx.InferenceSession(model, providers=["CPUExecutionProvider"])

    def embed_documents(self, texts: list[str]) -> list[list[float]]:
        return [self.embed_query(text) for text in texts]

    def embed_query(self, text: str) -> list[float]:
        """The mean of the tokens' vectors, scaled to length 1."""
        ids = list(self._tokenizer.encode(text).ids)
        inputs = {
            "input_ids": [ids],
            "attention_mask": [[1] * len(ids)],
            "token_type_ids": [[0] * len(ids)],
        }
        mean = self._model.run(None, inputs)[0][0].mean(axis=0)
        return [float(number) for number in mean / (mean @ mean) ** 0.5]


def _find(name: str, folder: str | Path | None, download: bool) -> str:
    if folder is not None:
        path = Path(folder, name).expanduser()
        if not path.is_file():
            raise FileNotFoundError(f"There is no {path}. Copy {name} from {REPOSITORY}.")
        return str(path)
    hub = import_module("huggingface_hub")
    if isinstance(cached := hub.try_to_load_from_cache(REPOSITORY, name), str):
        return cached  # no request, so that later starts work offline
    if not download:
        raise FileNotFoundError(f"{REPOSITORY} has not been downloaded. Call MiniLM() once.")
    return str(hub.hf_hub_download(REPOSITORY, name))
