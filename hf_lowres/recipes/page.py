"""A page for translating text and files, and for saving corrections."""

import html
import json
import os
import tempfile
from pathlib import Path
from typing import Any

from filelock import FileLock

from hf_lowres.corpus.textfile import read_lines
from hf_lowres.errors import InputError, import_extra
from hf_lowres.generation.translator import Translation, Translator
from hf_lowres.languages.codes import language_name
from hf_lowres.languages.text import normalize_text

_DOUBTFUL_BELOW = 0.4


def doubts(translations: list[Translation]) -> list[tuple[str, str | None]]:
    """Each sentence, with why it is doubtful if it is."""
    return [
        (
            sentence.text + " ",
            ", ".join(sentence.flags) or ("unsure" if sentence.confidence < _DOUBTFUL_BELOW else None),
        )
        for translation in translations
        for sentence in translation.sentences
    ]


def save_correction(path: Path, source: str, target: str, languages: tuple[str | None, str | None]) -> int:
    """Append a pair for each line, as JSON Lines that `train` reads, and count them."""
    sides = [[text for line in side.split("\n") if (text := normalize_text(line))] for side in (source, target)]
    if not sides[0] or len(sides[0]) != len(sides[1]):
        raise InputError(
            f"The text has {len(sides[0])} lines and the translation {len(sides[1])}. Give a line for each."
        )
    named = {name: code for name, code in zip(("source_lang", "target_lang"), languages, strict=True) if code}
    rows = [json.dumps({"source": a, "target": b, **named}, ensure_ascii=False) for a, b in zip(*sides, strict=True)]
    with FileLock(path.with_name(f".{path.name}.lock")), path.open("a", encoding="utf-8") as file:
        file.write("".join(row + "\n" for row in rows))
    return len(rows)


def build_page(translator: Translator, corrections: Path, directions: list[Any], **decoding: Any) -> Any:
    os.environ["GRADIO_ANALYTICS_ENABLED"] = "False"
    gradio, outputs = import_extra("gradio", "serve"), tempfile.TemporaryDirectory()
    names = [" to ".join(language_name(code) if code else "any" for code in pair) for pair in directions]

    def reporting(work: Any) -> Any:
        def reported(*arguments: Any) -> Any:
            try:
                return work(*arguments)
            except (InputError, OSError) as error:
                raise gradio.Error(html.escape(str(error)), print_exception=False) from None

        return reported

    def translate_text(text: str, direction: int) -> tuple[str, Any]:
        found = translator.translate_in_detail([text or ""], *directions[direction], **decoding)
        return found[0].text, doubts(found)

    def translate_file(name: str, direction: int) -> tuple[str, Any]:
        found = translator.translate_in_detail(list(read_lines(Path(name))), *directions[direction], **decoding)
        result = Path(tempfile.mkdtemp(dir=outputs.name), "translation.txt")
        result.write_text("".join(line.text + "\n" for line in found), "utf-8")
        return str(result), [
            (f"{n}: {text}\n", why) for n, line in enumerate(found, 1) for text, why in doubts([line]) if why
        ]

    def save(source: str, target: str, direction: int) -> str:
        count = save_correction(corrections, source or "", target or "", directions[direction])
        return f"Saved {count} to {corrections.name}."

    with gradio.Blocks(title="hf_lowres", analytics_enabled=False) as page:
        direction = gradio.Dropdown(names, value=names[0], type="index", label="Direction")
        with gradio.Tab("Text"):
            with gradio.Row():
                source = gradio.Textbox(label="Source", lines=6)
                target = gradio.Textbox(label="Translation, which you can correct", lines=6, interactive=True)
            with gradio.Row():
                go, keep = gradio.Button("Translate", variant="primary"), gradio.Button("Save correction")
            status = gradio.Textbox(label="Status", interactive=False)
        with gradio.Tab("File"):
            upload, download = gradio.File(label="Plain text"), gradio.File(label="Translated file", interactive=False)
        marked = gradio.HighlightedText(label="Doubtful sentences are marked", elem_id="doubts")
        go.click(reporting(translate_text), [source, direction], [target, marked])
        keep.click(reporting(save), [source, target, direction], status)
        upload.upload(reporting(translate_file), [upload, direction], [download, marked])
    return page


def serve(page: Any, port: int | None) -> None:
    gradio = import_extra("gradio", "serve")
    theme = gradio.themes.Default(
        font=["system-ui", "sans-serif"], font_mono=["monospace"]
    )  # the usual fonts are remote
    css = "textarea, #doubts { unicode-bidi: plaintext; line-height: 1.9 !important; }"
    page.launch(
        server_name="127.0.0.1",
        server_port=port,
        share=False,
        ssr_mode=False,
        theme=theme,
        css=css,
        footer_links=[],
        max_file_size="20mb",
    )
