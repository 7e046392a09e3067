"""From sources' ids to ranked candidates: length limits, loops and MBR, whatever the engine."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import fastchrf

from hf_lowres.errors import InputError
from hf_lowres.generation.engine import Engine, Hypothesis
from hf_lowres.generation.profile import Profile
from hf_lowres.languages.framing import Framing

_MBR_SAMPLING = {"do_sample": True, "num_beams": 1, "top_k": 10}


def _repetition(ids: Sequence[int]) -> float:
    triples = list(zip(ids, ids[1:], ids[2:], strict=False))
    return 1 - len(set(triples)) / len(triples) if len(triples) > 5 else 0.0


def is_loop(output: Sequence[int], source: Sequence[int]) -> bool:
    """Whether the output, or its end, repeats itself much more than the source does."""
    return max(_repetition(output), _repetition(output[-24:])) > 0.4 + _repetition(source)


def by_consensus(candidates: list[str]) -> list[int]:
    """The candidates' positions, by their mean chrF against all of them (minimum Bayes risk)."""
    [scores] = fastchrf.pairwise_chrf([candidates], [candidates])
    return sorted(range(len(candidates)), key=lambda at: -sum(scores[at]))


@dataclass
class Decoding:
    """One request's choices. `options` override the saved generation settings."""

    options: dict[str, Any] = field(default_factory=dict)
    n_best: int = 1
    mbr: int = 0
    seed: int | None = None
    scored: bool = False
    # Stop where the saved settings do, or else at this many times the source's length.
    saved_limit: bool = False
    length_ratio: float | None = None

    def __post_init__(self) -> None:
        for name, value, least in (
            ("num_beams", self.options.get("num_beams", 1), 1),
            ("n_best", self.n_best, 1),
            ("mbr", self.mbr, 0),
        ):
            if value < least:
                raise InputError(f"{name} is {value}, but must be {least} or more.")
        if self.options.get("do_sample"):
            self.options.setdefault("num_beams", 1)

    def _limits(self, profile: Profile, sources: list[list[int]], ratio: float | None) -> list[int]:
        def limit_in(settings: Mapping[str, Any]) -> int:
            return settings.get("max_new_tokens") or (settings.get("max_length") or 1) - 1

        most = limit_in(self.options) or (limit_in(profile.settings) or 255 if self.saved_limit else profile.max_length)
        most = min(most, profile.max_length - 1)
        return [min(most, round(ratio * len(ids)) + 8) if ratio else most for ids in sources]

    def _generate(
        self,
        engine: Engine,
        profile: Profile,
        sources: list[list[int]],
        framing: Framing,
        options: dict[str, Any],
        seed: int | None,
    ) -> list[list[Hypothesis]]:
        adapts = not self.saved_limit and not self.length_ratio
        limits = self._limits(profile, sources, 2 if adapts else self.length_ratio)
        outputs = engine.generate(sources, framing, limits, options, seed, self.scored)
        # A tight limit keeps loops cheap. Output that was cut short for no such reason gets another try.
        wider = self._limits(profile, sources, 12) if adapts else limits
        cut = [
            at
            for at, (best, *_) in enumerate(outputs)
            if not best.finished and wider[at] > limits[at] and not is_loop(best.ids, sources[at])
        ]
        if cut:
            again = engine.generate(
                [sources[at] for at in cut], framing, [wider[at] for at in cut], options, seed, self.scored
            )
            for at, hypotheses in zip(cut, again, strict=True):
                outputs[at] = hypotheses
        return outputs

    def candidates(
        self, engine: Engine, profile: Profile, sources: list[list[int]], framing: Framing
    ) -> list[list[Hypothesis]]:
        options = dict(self.options)
        if self.n_best > 1 and not self.mbr:
            options["num_return_sequences"] = self.n_best
            if not (settings := profile.settings | options).get("do_sample"):
                options["num_beams"] = max(settings.get("num_beams") or 1, self.n_best)
        outputs = self._generate(engine, profile, sources, framing, options, self.seed)
        if not self.mbr:
            return outputs
        sampling = _MBR_SAMPLING | options | {"do_sample": True, "num_beams": 1, "num_return_sequences": self.mbr}
        samples = self._generate(engine, profile, sources, framing, sampling, self.seed or 0)
        return [best + sampled for best, sampled in zip(outputs, samples, strict=True)]
