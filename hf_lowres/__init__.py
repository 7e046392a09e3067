"""Translation and generation for languages with little data. Names load their modules on first use."""

lazy from hf_lowres.cli.script import (
    add_publishing,
    add_settings,
    chosen_settings,
    is_main_process,
    portable_flags,
    run_script,
)
lazy from hf_lowres.collators.denoising import DenoisingCollator
lazy from hf_lowres.collators.noisy import CharSpanCollator, NoisyCollator
lazy from hf_lowres.collators.text_pair import TextPairCollator
lazy from hf_lowres.corpus.audit import audit_corpus
lazy from hf_lowres.corpus.avenue import AVENUE_CREDIT, AVENUE_LICENSE, load_avenue
lazy from hf_lowres.corpus.clean import clean_corpus
lazy from hf_lowres.corpus.columns import reverse_corpus
lazy from hf_lowres.corpus.dictionary import load_dictionary
lazy from hf_lowres.corpus.ledger import Ledger
lazy from hf_lowres.corpus.load import load_corpus
lazy from hf_lowres.corpus.mix import mix_corpora
lazy from hf_lowres.corpus.monolingual import load_labelled, load_monolingual
lazy from hf_lowres.corpus.sample import SAMPLE_CREDIT, generate_sample
lazy from hf_lowres.corpus.split import sample_corpus, split_corpus
lazy from hf_lowres.corpus.tasks import load_task, rand_summary
lazy from hf_lowres.errors import InputError
lazy from hf_lowres.evaluation.bertscore import bert_score
lazy from hf_lowres.evaluation.classification import compare_labels
lazy from hf_lowres.evaluation.corpus_scores import score_table
lazy from hf_lowres.evaluation.metrics import Bleu, Chrf, ChrfPlusPlus
lazy from hf_lowres.evaluation.ratings import summarize_ratings, write_rating_sheet
lazy from hf_lowres.evaluation.scores import score
lazy from hf_lowres.families.loading import load_config, load_pretrained
lazy from hf_lowres.generation.back_translation import back_translate
lazy from hf_lowres.generation.language_vectors import encoder_vectors
lazy from hf_lowres.generation.translator import Translation, Translator
lazy from hf_lowres.hub.dataset import push_dataset
lazy from hf_lowres.hub.upload import push_model
lazy from hf_lowres.languages.clusters import META_XNLG_CLUSTERS, cluster_languages
lazy from hf_lowres.languages.identification import LanguageIdentifier
lazy from hf_lowres.languages.vectors import fuse_views, read_vectors, uriel_vectors
lazy from hf_lowres.noise.characters import CharSpanNoise, CharUnigramNoise
lazy from hf_lowres.noise.dictionary import DictionaryNoise
lazy from hf_lowres.noise.spelling import SpellingVariation
lazy from hf_lowres.recipes.adaptive import train_adaptively
lazy from hf_lowres.recipes.compare import compare_runs
lazy from hf_lowres.recipes.encoders import adapt_encoder, train_classifier
lazy from hf_lowres.recipes.pretrain import pretrain
lazy from hf_lowres.recipes.settings import EncoderSettings, PretrainingSettings, read_settings
lazy from hf_lowres.recipes.train import train_translator
lazy from hf_lowres.trainers.arguments import LowResArguments
lazy from hf_lowres.trainers.averaging import average_checkpoints
lazy from hf_lowres.trainers.frozen import FrozenDecoderTrainer
lazy from hf_lowres.trainers.lowres import LowResTrainer
lazy from hf_lowres.trainers.maml import MAMLTrainer
lazy from hf_lowres.trainers.noisy import NoisyCollatorTrainer
lazy from hf_lowres.vocabulary.extend import extend_vocabulary
lazy from hf_lowres.vocabulary.language import add_language, add_tags
lazy from hf_lowres.vocabulary.remap import remap_by_frequency
lazy from hf_lowres.vocabulary.report import vocabulary_report
lazy from hf_lowres.vocabulary.scratch import build_from_scratch
lazy from hf_lowres.vocabulary.trim import trim_vocabulary

__version__ = "0.3.2"
__all__ = [name for name in dir() if not name.startswith("_")]
