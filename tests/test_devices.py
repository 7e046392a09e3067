"""Devices and threads. None of these tests needs a GPU."""

import pytest
import torch
from tiny import tiny_parent

import hf_lowres as lowres
from hf_lowres.cores import own_cores
from hf_lowres.generation.ctranslate2_engine import CTranslate2Engine, default_device
from hf_lowres.hardware import best_device


@pytest.mark.parametrize(("flag", "device"), [("True", "cpu"), ("False", "cuda")])
def test_accelerates_cpu_flag_passes_over_a_gpu(flag, device, monkeypatch):
    monkeypatch.setattr("torch.accelerator.current_accelerator", lambda **_: torch.device("cuda"))
    monkeypatch.setattr("ctranslate2.get_cuda_device_count", lambda: 1)
    monkeypatch.setenv("ACCELERATE_USE_CPU", flag)
    assert best_device().type == default_device() == device


def test_a_loaded_model_fetches_no_kernels(parent):
    assert parent[0].use_kernels is False


def test_a_missing_cuda_library_leaves_decoding_to_transformers(monkeypatch, caplog):
    def fail(*_):
        raise RuntimeError("Library libcublas.so.12 is not found")

    monkeypatch.setattr("hf_lowres.generation.translator.convert", lambda *_: None)
    monkeypatch.setattr(CTranslate2Engine, "__init__", fail)
    translator = lowres.Translator(*tiny_parent("t5")).accelerate()
    assert translator.fast is None and "libcublas" in caplog.text
    assert len(translator.translate(["el perro"], num_beams=1, max_new_tokens=4)) == 1


def test_ctranslate2_leaves_torch_its_threads():
    before = torch.get_num_threads()
    torch.set_num_threads(wanted := own_cores() + 1)
    try:
        translator = lowres.Translator(*tiny_parent("t5")).accelerate()
        translator.translate(["el perro"], do_sample=True, num_beams=1, seed=1, max_new_tokens=4)
        del translator
        assert torch.get_num_threads() == wanted
    finally:
        torch.set_num_threads(before)
