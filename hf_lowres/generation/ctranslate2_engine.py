"""Decoding with CTranslate2."""

import json
import os
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import ctranslate2

from hf_lowres.cores import is_kept_to_cpu, own_cores
from hf_lowres.generation.engine import Hypothesis, batches_by_length
from hf_lowres.languages.framing import Framing

_RENAMED = {
    "num_beams": "beam_size",
    "num_return_sequences": "num_hypotheses",
    "length_penalty": "length_penalty",
    "repetition_penalty": "repetition_penalty",
    "no_repeat_ngram_size": "no_repeat_ngram_size",
}
_HANDLED = {
    *_RENAMED,
    *("do_sample", "top_k", "top_p", "temperature", "suppress_tokens", "bad_words_ids"),
    *("max_length", "max_new_tokens", "min_length", "min_new_tokens"),
    *("early_stopping", "renormalize_logits", "use_cache", "output_attentions", "output_hidden_states"),
}
_BATCH = {"cpu": (128, 4000), "cuda": (1024, 40_000)}  # hypotheses, and their source tokens


def unsupported(settings: Mapping[str, Any]) -> list[str]:
    """The generation settings that only `generate` follows."""
    names = [
        name for name, value in settings.items() if value and name not in _HANDLED and not name.endswith("_token_id")
    ]
    return names + ["do_sample with beams"] * bool(settings.get("do_sample") and (settings.get("num_beams") or 1) > 1)


def default_device() -> str:
    return "cuda" if not is_kept_to_cpu() and ctranslate2.get_cuda_device_count() else "cpu"


class CTranslate2Engine:
    def __init__(self, folder: Path, settings: Mapping[str, Any], device: str = "cpu", precision: str = "int8") -> None:
        self.folder, self.settings = folder, settings
        self.device, _, index = device.partition(":")
        self.placement = {
            "device_index": int(index or os.environ.get("LOCAL_RANK", "0")) if self.device != "cpu" else 0
        }
        self.compute_type = "int8_float32" if precision == "int8" else precision  # T5 overflows in fp16
        self.tokens: list[str] = json.loads((folder / "shared_vocabulary.json").read_bytes())
        self.ids = {token: index for index, token in enumerate(self.tokens)}
        self.takes_start = json.loads((folder / "config.json").read_bytes())["decoder_start_token"] is None
        # Batches side by side use the cores far better than one batch shared among them.
        self.workers = min(own_cores(), 8) if self.device == "cpu" else 1
        self.translator = self._load(self.workers)
        if self.device != "cpu":  # a missing CUDA library shows only at the first use
            self.log_probabilities([0], [0, 0])

    def _load(self, workers: int) -> ctranslate2.Translator:
        threads = {"inter_threads": workers, "intra_threads": max(1, own_cores() // workers), "max_queued_batches": -1}
        options = {"compute_type": self.compute_type, **self.placement, **threads}
        # Loading sets the OpenMP threads of its caller, which would leave torch with one worker's share of the cores.
        with ThreadPoolExecutor(1) as apart:
            return apart.submit(ctranslate2.Translator, str(self.folder), self.device, **options).result()

    def _spelled(self, ids: Any) -> list[str]:
        return [self.tokens[token] for token in ids]

    def log_probabilities(self, source: list[int], output: list[int]) -> list[float]:
        """Of each token of `output` after the first. It must end in the end token."""
        target = output[0 if self.takes_start else 1 : -1]
        return self.translator.score_batch([self._spelled(source)], [self._spelled(target)])[0].log_probs

    def _options(self, settings: Mapping[str, Any]) -> dict[str, Any]:
        options = {"beam_size": 1} | {
            new: settings[old] for old, new in _RENAMED.items() if settings.get(old) is not None
        }
        options["min_decoding_length"] = max(settings.get("min_new_tokens") or (settings.get("min_length") or 1) - 1, 0)
        banned = [*([token] for token in settings.get("suppress_tokens") or ()), *(settings.get("bad_words_ids") or ())]
        options["suppress_sequences"] = [self._spelled(ids) for ids in banned] or None
        if settings.get("do_sample"):
            top_k = settings.get("top_k")
            options["sampling_topk"] = min(50 if top_k is None else top_k, len(self.tokens))
            options["sampling_topp"] = settings.get("top_p") or 1
            options["sampling_temperature"] = settings.get("temperature") or 1
        return options

    def generate(
        self,
        sources: list[list[int]],
        framing: Framing,
        limits: list[int],
        options: Mapping[str, Any],
        seed: int | None,
        scored: bool,
    ) -> list[list[Hypothesis]]:
        forced, end = len(framing.target_prefix), framing.target_suffix[-1]
        chosen = self._options({**self.settings, **options})
        translator = self.translator
        if seed is not None and "sampling_topk" in chosen:  # a worker takes the seed once, when it first draws
            ctranslate2.set_random_seed(seed % (2**32 - 1))
            translator = self._load(1)
        prefix = self._spelled([framing.decoder_start] * self.takes_start + list(framing.target_prefix))
        width = max(chosen["beam_size"], chosen.get("num_hypotheses", 1))
        rows, tokens = (max(1, size // width) for size in _BATCH.get(self.device, _BATCH["cpu"]))
        rows = max(1, min(rows, -(-len(sources) // (2 * self.workers if self.workers > 1 else 1))))
        pending: list[tuple[int, Any]] = []
        for batch in reversed(list(batches_by_length([len(ids) for ids in sources], rows, tokens))):  # longest first
            limit = max(limits[index] for index in batch)
            results = translator.translate_batch(
                [self._spelled(sources[index]) for index in batch],
                [prefix] * len(batch) if prefix else None,
                asynchronous=True,
                max_input_length=0,
                max_decoding_length=limit + self.takes_start,
                return_end_token=True,
                return_scores=scored,
                **chosen | {"min_decoding_length": min(chosen["min_decoding_length"], limit)},
            )
            pending += zip(batch, results, strict=True)
        outputs: list[list[Hypothesis]] = [[] for _ in sources]
        for index, waiting in pending:
            result = waiting.result()
            for at, pieces in enumerate(result.hypotheses):
                ids = [self.ids[piece] for piece in pieces[forced + self.takes_start :]]
                steps = len(pieces) - self.takes_start
                total = result.scores[at] * steps ** chosen.get("length_penalty", 1) if scored else 0.0
                finished = ids[-1:] == [end]
                outputs[index].append(Hypothesis(ids[: len(ids) - finished], finished, total / max(1, len(ids))))
        return outputs
