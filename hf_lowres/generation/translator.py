"""`Translator`: text in, translations out. With a converted model in the cache, it imports no torch."""

import logging
import math
import os
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

lazy from accelerate.utils import gather_object
lazy from datasets import Dataset
lazy from transformers import PreTrainedModel, PreTrainedTokenizerBase

from hf_lowres.errors import InputError, require_choice
from hf_lowres.generation import cache
from hf_lowres.generation.ctranslate2_engine import CTranslate2Engine, default_device, unsupported
from hf_lowres.generation.decoding import Decoding, by_consensus, is_loop
from hf_lowres.generation.documents import fitting_parts, sentences_of
from hf_lowres.generation.engine import Engine
from hf_lowres.generation.profile import Profile
from hf_lowres.generation.spelling import Speller
from hf_lowres.languages.framing import Framing
from hf_lowres.languages.text import joined, lost_in_spelling, restyle, show_characters
lazy from hf_lowres.corpus.columns import as_parallel, column, row_kinds
lazy from hf_lowres.families.loading import load_pretrained
lazy from hf_lowres.generation.conversion import convert
lazy from hf_lowres.generation.transformers_engine import TransformersEngine
lazy from hf_lowres.hardware import best_device, processes

logger = logging.getLogger(__name__)

ENGINES, PRECISIONS = ("ctranslate2", "transformers"), ("int8", "float32")
_LONGEST_SENTENCE = 256  # tokens; models that learned from sentences drop words beyond it


@dataclass(frozen=True)
class Translation:
    text: str
    # The geometric mean of the tokens' probabilities, in the least confident sentence.
    confidence: float = 1.0
    # Any of `loop`, `truncated`, `empty`, `cut` (the input was too long for one piece) and `unspellable`.
    flags: tuple[str, ...] = ()
    alternatives: tuple[str, ...] = ()  # the `n_best`, the first of them being `text`
    source: str = ""
    sentences: tuple[Translation, ...] = ()


class Translator:
    """Translates in batches by length, keeping the order. Given a model in memory, it decodes with `generate`."""

    def __init__(self, model: PreTrainedModel, tokenizer: PreTrainedTokenizerBase, *, quiet: bool = False) -> None:
        self._setup(Profile.of(model, tokenizer), Speller.of(tokenizer), lambda: (model, tokenizer), quiet)

    def _setup(self, profile: Profile, speller: Speller, load: Callable[[], Any], quiet: bool = False) -> None:
        self.profile, self.speller, self._load, self.quiet = profile, speller, load, quiet
        self.directions = [(source, target) for source, target in profile.directions]
        self.fast: CTranslate2Engine | None = None
        self.folder: Path | None = None
        self.precision = "float32"

    @classmethod
    def from_pretrained(
        cls,
        name: str | os.PathLike[str],
        *,
        device: str | None = None,
        engine: str = "ctranslate2",
        precision: str = "int8",
    ) -> Translator:
        """Load a folder or a Hub id, on a GPU if there is one. `precision` is CTranslate2's: int8 or float32."""

        def load() -> Any:
            model, tokenizer = load_pretrained(name)
            return model.to(device or best_device()), tokenizer

        translator = None
        require_choice("precision", precision, PRECISIONS)
        if require_choice("engine", engine, ENGINES) == "ctranslate2":
            try:
                folder = cache.converted(str(name), precision)
                translator = cls.__new__(cls)
                translator._setup(Profile.load(folder), Speller.load(folder), load)
                translator._use(folder, device or default_device(), precision)
            except InputError:
                raise
            except (OSError, RuntimeError, ValueError) as error:
                translator = None
                logger.warning("Using transformers, which is slower, since CTranslate2 cannot run %s: %s", name, error)
        translator = translator or cls(*load())
        translator.folder = Path(name) if Path(name).is_dir() else None
        return translator

    def _use(self, folder: Path, device: str, precision: str) -> None:
        self.fast, self.precision = CTranslate2Engine(folder, self.profile.settings, device, precision), precision

    def accelerate(self, precision: str = "int8") -> Translator:
        """Switch to a CTranslate2 copy of the weights as they are now, if one can be made."""
        self._temporary = tempfile.TemporaryDirectory()
        try:
            convert(self.model, self.tokenizer, self.profile, Path(self._temporary.name))
            self._use(Path(self._temporary.name), str(self.model.device), precision)
        except (OSError, RuntimeError, ValueError) as error:
            logger.warning("Using transformers, which is slower, since CTranslate2 cannot run the model: %s", error)
        return self

    @property
    def identity(self) -> str:
        """A text that differs between models."""
        if self.fast and "_temporary" not in vars(self):
            return self.fast.folder.name
        return str(sum(float(weight.detach().double().sum()) for weight in self.model.parameters()))

    @cached_property
    def _loaded(self) -> Any:
        return self._load()

    @property
    def model(self) -> PreTrainedModel:
        return self._loaded[0]

    @property
    def tokenizer(self) -> PreTrainedTokenizerBase:
        return self._loaded[1]

    def _engine(self, options: dict[str, Any]) -> Engine:
        beyond = unsupported(self.profile.settings | options)
        if self.fast and not beyond:
            return self.fast
        if self.fast and "_loaded" not in vars(self):
            logger.warning("Using transformers, which is slower, since CTranslate2 lacks %s.", ", ".join(beyond))
        return TransformersEngine(self.model)

    def direction(self, source_lang: str | None, target_lang: str | None) -> tuple[str | None, str | None]:
        """The languages that a translation with these arguments would be from and into."""
        return self.profile.direction(source_lang, target_lang)

    def translate(
        self, texts: Sequence[str], source_lang: str | None = None, target_lang: str | None = None, **options: Any
    ) -> list[str]:
        """One translation for each text. The options are those of `translate_in_detail`."""
        found = self.translate_in_detail(texts, source_lang, target_lang, scored=False, **options)
        for flag, fault in (("loop", "repeat themselves"), ("truncated", "stop at the length limit")):
            if not self.quiet and (flagged := [entry.source for entry in found if flag in entry.flags]):
                logger.warning("%d translations %s (first: that of %.60s)", len(flagged), fault, flagged[0])
        return [entry.text for entry in found]

    def translate_in_detail(
        self,
        texts: Sequence[str],
        source_lang: str | None = None,
        target_lang: str | None = None,
        *,
        split: bool | None = None,
        prefix: str = "",
        n_best: int = 1,
        mbr: int = 0,
        seed: int | None = None,
        scored: bool = True,
        length_ratio: float | None = None,
        saved_limit: bool = False,
        **options: Any,
    ) -> list[Translation]:
        """Translations with their confidence, flags and `n_best` alternatives. Line breaks and blank lines are kept.

        `split` says whether to go sentence by sentence; models that translate do by default. `prefix` goes before each
        sentence. `mbr` is a number of samples, among which chrF picks the consensus. Other options override the saved
        generation settings.
        """
        if isinstance(texts, str):
            raise InputError("translate takes a list of texts, as in translate([text]).")
        source_lang, target_lang = self.direction(source_lang, target_lang)
        framing, profile = self.profile.framer(source_lang, target_lang), self.profile
        adapts = profile.translates or prefix or any(text.startswith(tuple(profile.prefixes)) for text in texts)
        decoding = Decoding(
            options,
            n_best,
            mbr,
            seed,
            scored,
            saved_limit or not adapts,
            length_ratio,
        )
        plans = [self._plan(text, source_lang, framing, split, prefix) for text in texts]
        distinct = list(dict.fromkeys(part for lines in plans for line in lines for part, _ in line))
        done = dict(zip(distinct, self._decode(distinct, framing, decoding), strict=True))
        return [
            _assembled(
                text, [[replace(done[part], flags=done[part].flags + cut) for part, cut in line] for line in lines]
            )
            for text, lines in zip(texts, plans, strict=True)
        ]

    def _room(self, framing: Framing) -> int:
        return self.profile.max_length - len(framing.source_prefix) - len(framing.source_suffix)

    def _plan(
        self, text: str, lang: str | None, framing: Framing, split: bool | None, prefix: str
    ) -> list[list[tuple[str, tuple[str, ...]]]]:
        """For each line, the pieces to translate, and their flags."""
        profile = self.profile
        if own := next((known for known in profile.prefixes if text.startswith(known)), None):
            prefix, text = own, text[len(own) :]
        split = bool(profile.translates or prefix) if split is None else split
        room = min(self._room(framing), _LONGEST_SENTENCE) if split else self._room(framing)

        def fits(part: str) -> bool:
            return len((prefix + part).encode()) < room - 1 or len(self.speller.encode([prefix + part])[0]) <= room

        lines: list[list[tuple[str, tuple[str, ...]]]] = []
        for line in text.split("\n") if split else [text]:
            line = restyle(line.replace("\ufeff", ""), profile.lowercase, profile.ascii_fold)
            if profile.generates and line:  # the end of the passage goes, as in training
                lines.append([(prefix + line, () if fits(line) else ("cut",))])
                continue
            cuts = [fitting_parts(unit, fits) for unit in (sentences_of(line, lang) if split else [line]) if unit]
            lines.append([(prefix + part, ("cut",) * (len(parts) > 1)) for parts in cuts for part in parts])
            if not self.quiet and any(len(parts) > 1 for parts in cuts):
                logger.warning("A sentence of over %d tokens is translated in parts: %.40s…", room, line)
        return lines

    def _decode(self, texts: list[str], framing: Framing, decoding: Decoding) -> list[Translation]:
        engine, lost = self._engine(decoding.options), self._unspellable(texts)
        room = self._room(framing)
        sources = [[*framing.source_prefix, *ids[:room], *framing.source_suffix] for ids in self.speller.encode(texts)]
        outputs = decoding.candidates(engine, self.profile, sources, framing)
        decoded = iter(self.speller.decode([found.ids for hypotheses in outputs for found in hypotheses]))
        translations = []
        for text, source, hypotheses in zip(texts, sources, outputs, strict=True):
            candidates = [next(decoded) for _ in hypotheses]
            order = by_consensus(candidates) if decoding.mbr else range(len(candidates))
            best, ranked = hypotheses[order[0]], [candidates[at] for at in order]
            faults = {"loop": is_loop(best.ids, source), "truncated": not best.finished, "empty": not ranked[0]}
            faults["unspellable"] = not lost.isdisjoint(text)
            alternatives = tuple(dict.fromkeys(ranked) if decoding.mbr else ranked)[: decoding.n_best]
            flags = tuple(name for name, found in faults.items() if found)
            translations.append(Translation(ranked[0], math.exp(best.log_probability), flags, alternatives, text))
        return translations

    def _unspellable(self, texts: list[str]) -> set[str]:
        lost = lost_in_spelling(
            texts, self.speller.encode, lambda ids: self.speller.decode([ids])[0], self.profile.unknown
        )
        if lost and not self.quiet:
            affected = [text for text in texts if not lost.keys().isdisjoint(text)]
            logger.warning(
                "The model cannot spell %d of the texts, for it lacks these characters: %s (first in: %.60s)",
                len(affected),
                show_characters(lost),
                affected[0],
            )
        return set(lost)

    def translate_corpus(self, corpus: Dataset, *, shared: bool = False, **options: Any) -> list[str]:
        """Translate each row's source whole, in the row's own direction and within the saved length limit.

        With `shared`, every process of an accelerate launch must call this; they divide the rows among them.
        """
        corpus = as_parallel(corpus)
        sources, (pairs, kinds) = column(corpus, "source"), row_kinds(corpus, ("source_lang", "target_lang"))
        mine = range(len(sources))
        if shared:
            mine = mine[processes().process_index :: processes().num_processes]
        done: list[tuple[int, str]] = []
        for number, pair in enumerate(pairs):
            rows = [index for index in mine if kinds[index] == number]
            whole: dict[str, Any] = {"split": False, "saved_limit": True} | options
            done += zip(rows, self.translate([sources[index] for index in rows], *pair, **whole), strict=True)
        return [translation for _, translation in sorted(gather_object(done) if shared else done)]


def _assembled(source: str, lines: list[list[Translation]]) -> Translation:
    """A text's translation from those of its sentences. Its nth alternative takes the nth of each."""
    parts = tuple(part for line in lines for part in line)
    alternatives = tuple(
        "\n".join(joined([part.alternatives[: rank + 1][-1] for part in line]) for line in lines)
        for rank in range(max((len(part.alternatives) for part in parts), default=1))
    )
    flags = tuple(dict.fromkeys(flag for part in parts for flag in part.flags))
    confidence = min((part.confidence for part in parts), default=1.0)
    return Translation(alternatives[0], confidence, flags, alternatives, source, parts)
