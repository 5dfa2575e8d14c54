import shutil

import pytest
from helpers import browser_page, cli, mlflow_client, mlflow_runs, small_dcase, sound, sweep

pytestmark = pytest.mark.skipif(not shutil.which("chromium"), reason="no chromium on PATH")
HOSTILE = "<img src=x onerror=alert(1)>"
ALWAYS = {"Scores", "Reconstructions"}


def opened(path):
    """The page's text, and the titles of the pictures that loaded."""
    with browser_page() as page:
        events = []
        page.on("dialog", lambda dialog: events.append(dialog.message))
        page.on(
            "request", lambda request: request.url.startswith("data:") or events.append(request.url)
        )
        page.goto(path.as_uri())
        pictures = page.eval_on_selector_all("img", "all => all.map(i => [i.alt, i.naturalWidth])")
        text = page.inner_text("body")
    assert events == [path.as_uri()]
    assert all(width > 300 for _, width in pictures)
    return text, {title for title, _ in pictures}


def test_one_run_and_then_the_whole_grid(tmp_path):
    root, out = small_dcase(tmp_path / "data"), tmp_path / "outputs"
    sweep(root, out, "machine=fan")
    cli("report")
    assert opened(out / "report.html")[1] == ALWAYS | {"ROC curves"}

    tiny = "model.encoder=[8]", "model.decoder=[8]", "model.frames=2"
    sweep(root, out, "machine=fan", "sweep=paper_grid", *tiny)
    printed = cli("ensemble")
    cli("report")
    text, pictures = opened(out / "report.html")
    assert pictures == ALWAYS | {"ROC curves", "Weights", "alpha × C"}
    assert text.count("idcae alpha=") == 48 + 3
    headline = next(line for line in printed.splitlines() if "Ensemble, cross" in line)
    assert " ".join(headline.split()) in " ".join(text.split())
    (run,) = mlflow_runs(out, "params.chosen_from = '48'")
    assert len(mlflow_client(out)[0].list_artifacts(run.info.run_id, "figures")) == 5


def test_without_labels_and_with_hostile_names(tmp_path):
    root, out = tmp_path / f"{HOSTILE} $x_$", tmp_path / "outputs"
    for n in range(16):
        sound(root / f"=1+1/{HOSTILE}{n}.wav", n)
        sound(root / f"$\\odd{{$/{HOSTILE}{n}.wav", 20 + n, tone=400)
    sweep(root, out, "C=0,5,10", "data.test_share=0")
    cli("report")
    text, pictures = opened(out / "report.html")
    assert pictures == ALWAYS | {"Weights", "alpha × C"}
    assert f"=1+1/{HOSTILE}" in text
    assert "stand-in" in text
    assert "AUC" not in text

    shutil.rmtree(out / "cache")
    cli("report")
    assert "restore the deleted cache" in opened(out / "report.html")[0]
