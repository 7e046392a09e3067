"""Translation and generation for languages with little data. Names load their modules on first use."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.3.0"

_EXPORTS = {
    "cli.script": [
        "add_publishing",
        "add_settings",
        "chosen_settings",
        "is_main_process",
        "portable_flags",
        "run_script",
    ],
    "collators.denoising": ["DenoisingCollator"],
    "collators.noisy": ["CharSpanCollator", "NoisyCollator"],
    "collators.text_pair": ["TextPairCollator"],
    "corpus.audit": ["audit_corpus"],
    "corpus.avenue": ["AVENUE_CREDIT", "AVENUE_LICENSE", "load_avenue"],
    "corpus.clean": ["clean_corpus"],
    "corpus.columns": ["reverse_corpus"],
    "corpus.dictionary": ["load_dictionary"],
    "corpus.ledger": ["Ledger"],
    "corpus.load": ["load_corpus"],
    "corpus.mix": ["mix_corpora"],
    "corpus.monolingual": ["load_labelled", "load_monolingual"],
    "corpus.sample": ["SAMPLE_CREDIT", "generate_sample"],
    "corpus.split": ["sample_corpus", "split_corpus"],
    "corpus.tasks": ["load_task", "rand_summary"],
    "errors": ["InputError"],
    "evaluation.bertscore": ["bert_score"],
    "evaluation.classification": ["compare_labels"],
    "evaluation.corpus_scores": ["score_table"],
    "evaluation.metrics": ["Bleu", "Chrf", "ChrfPlusPlus"],
    "evaluation.ratings": ["summarize_ratings", "write_rating_sheet"],
    "evaluation.scores": ["score"],
    "families.loading": ["load_config", "load_pretrained"],
    "generation.back_translation": ["back_translate"],
    "generation.language_vectors": ["encoder_vectors"],
    "generation.translator": ["Translation", "Translator"],
    "hub.dataset": ["push_dataset"],
    "hub.upload": ["push_model"],
    "languages.clusters": ["META_XNLG_CLUSTERS", "cluster_languages"],
    "languages.identification": ["LanguageIdentifier"],
    "languages.vectors": ["fuse_views", "read_vectors", "uriel_vectors"],
    "noise.characters": ["CharSpanNoise", "CharUnigramNoise"],
    "noise.dictionary": ["DictionaryNoise"],
    "noise.spelling": ["SpellingVariation"],
    "recipes.adaptive": ["train_adaptively"],
    "recipes.compare": ["compare_runs"],
    "recipes.encoders": ["adapt_encoder", "train_classifier"],
    "recipes.pretrain": ["pretrain"],
    "recipes.settings": ["EncoderSettings", "PretrainingSettings", "read_settings"],
    "recipes.train": ["train_translator"],
    "trainers.arguments": ["LowResArguments"],
    "trainers.averaging": ["average_checkpoints"],
    "trainers.frozen": ["FrozenDecoderTrainer"],
    "trainers.lowres": ["LowResTrainer"],
    "trainers.maml": ["MAMLTrainer"],
    "trainers.noisy": ["NoisyCollatorTrainer"],
    "vocabulary.extend": ["extend_vocabulary"],
    "vocabulary.language": ["add_language", "add_tags"],
    "vocabulary.remap": ["remap_by_frequency"],
    "vocabulary.report": ["vocabulary_report"],
    "vocabulary.scratch": ["build_from_scratch"],
    "vocabulary.trim": ["trim_vocabulary"],
}
_MODULES = {name: module for module, names in _EXPORTS.items() for name in names}
__all__ = list(_MODULES)

if TYPE_CHECKING:
    from hf_lowres.cli.script import (
        add_publishing,
        add_settings,
        chosen_settings,
        is_main_process,
        portable_flags,
        run_script,
    )
    from hf_lowres.collators.denoising import DenoisingCollator
    from hf_lowres.collators.noisy import CharSpanCollator, NoisyCollator
    from hf_lowres.collators.text_pair import TextPairCollator
    from hf_lowres.corpus.audit import audit_corpus
    from hf_lowres.corpus.avenue import AVENUE_CREDIT, AVENUE_LICENSE, load_avenue
    from hf_lowres.corpus.clean import clean_corpus
    from hf_lowres.corpus.columns import reverse_corpus
    from hf_lowres.corpus.dictionary import load_dictionary
    from hf_lowres.corpus.ledger import Ledger
    from hf_lowres.corpus.load import load_corpus
    from hf_lowres.corpus.mix import mix_corpora
    from hf_lowres.corpus.monolingual import load_labelled, load_monolingual
    from hf_lowres.corpus.sample import SAMPLE_CREDIT, generate_sample
    from hf_lowres.corpus.split import sample_corpus, split_corpus
    from hf_lowres.corpus.tasks import load_task, rand_summary
    from hf_lowres.errors import InputError
    from hf_lowres.evaluation.bertscore import bert_score
    from hf_lowres.evaluation.classification import compare_labels
    from hf_lowres.evaluation.corpus_scores import score_table
    from hf_lowres.evaluation.metrics import Bleu, Chrf, ChrfPlusPlus
    from hf_lowres.evaluation.ratings import summarize_ratings, write_rating_sheet
    from hf_lowres.evaluation.scores import score
    from hf_lowres.families.loading import load_config, load_pretrained
    from hf_lowres.generation.back_translation import back_translate
    from hf_lowres.generation.language_vectors import encoder_vectors
    from hf_lowres.generation.translator import Translation, Translator
    from hf_lowres.hub.dataset import push_dataset
    from hf_lowres.hub.upload import push_model
    from hf_lowres.languages.clusters import META_XNLG_CLUSTERS, cluster_languages
    from hf_lowres.languages.identification import LanguageIdentifier
    from hf_lowres.languages.vectors import fuse_views, read_vectors, uriel_vectors
    from hf_lowres.noise.characters import CharSpanNoise, CharUnigramNoise
    from hf_lowres.noise.dictionary import DictionaryNoise
    from hf_lowres.noise.spelling import SpellingVariation
    from hf_lowres.recipes.adaptive import train_adaptively
    from hf_lowres.recipes.compare import compare_runs
    from hf_lowres.recipes.encoders import adapt_encoder, train_classifier
    from hf_lowres.recipes.pretrain import pretrain
    from hf_lowres.recipes.settings import EncoderSettings, PretrainingSettings, read_settings
    from hf_lowres.recipes.train import train_translator
    from hf_lowres.trainers.arguments import LowResArguments
    from hf_lowres.trainers.averaging import average_checkpoints
    from hf_lowres.trainers.frozen import FrozenDecoderTrainer
    from hf_lowres.trainers.lowres import LowResTrainer
    from hf_lowres.trainers.maml import MAMLTrainer
    from hf_lowres.trainers.noisy import NoisyCollatorTrainer
    from hf_lowres.vocabulary.extend import extend_vocabulary
    from hf_lowres.vocabulary.language import add_language, add_tags
    from hf_lowres.vocabulary.remap import remap_by_frequency
    from hf_lowres.vocabulary.report import vocabulary_report
    from hf_lowres.vocabulary.scratch import build_from_scratch
    from hf_lowres.vocabulary.trim import trim_vocabulary


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'hf_lowres' has no attribute {name!r}")
    return getattr(import_module(f"hf_lowres.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
