"""Pretrained encoders give what transformers gives when it is called directly."""

import json
import os
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest
import soundfile
import torch
import transformers
from helpers import cli, cli_error, read_csv, results, shell
from huggingface_hub import constants

import asdsweep
from asdsweep.errors import UserError
from asdsweep.frontends import pretrained_files
from asdsweep.frontends.pretrained import Pretrained
from asdsweep.frontends.weights import new_model
from asdsweep.workspace.records import read_arrays

pytestmark = pytest.mark.filterwarnings("ignore:At least one mel filter")

SIZES = {"hidden_size": 8, "num_hidden_layers": 3, "num_attention_heads": 2, "intermediate_size": 8}
NAME, COMMIT = "someone/tiny", "a" * 40


def save_ast(folder, seed=0, **options):
    """With a classifier's head, as the default has. Its input is 2 bands by 9 patches, or 1 s."""
    torch.manual_seed(seed)
    shape = {"num_mel_bins": 26, "max_length": 100}
    config = transformers.ASTConfig(initializer_range=0.3, **SIZES, **shape)
    transformers.ASTForAudioClassification(config).save_pretrained(folder, **options)
    transformers.ASTFeatureExtractor(**shape).save_pretrained(folder)
    return folder


@pytest.fixture
def ast(tmp_path):
    return save_ast(tmp_path / "models" / "ast")


@pytest.fixture
def offline_cache(tmp_path, monkeypatch):
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "hub"))
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    pretrained_files._download.cache_clear()
    return tmp_path / "hub" / f"models--{NAME.replace('/', '--')}"


def cache_as_latest(cache, commit, seed):
    save_ast(cache / "snapshots" / commit, seed)
    (cache / "refs").mkdir(exist_ok=True)
    (cache / "refs/main").write_text(commit)
    pretrained_files._download.cache_clear()


def noise(samples):
    return (np.random.RandomState(0).normal(size=samples) * np.linspace(0.01, 0.2, samples)).astype(
        "float32"
    )


def resolved(source, sample_rate=16000, **settings):
    return Pretrained(name="pretrained", source=str(source), **settings).resolved(sample_rate)


def vector(source, samples, device="cpu", **settings):
    model = new_model(resolved(source, **settings), 1, 1, 0).to(device)
    return model.describe(torch.tensor(samples, device=device)[None, :, None], None)[1][0].cpu()


@torch.no_grad()
def direct(source, samples, layer):
    model = transformers.AutoModel.from_pretrained(source)
    extractor = transformers.AutoFeatureExtractor.from_pretrained(source)
    model = model.encoder if model.config.is_encoder_decoder else model
    inputs = extractor(samples, sampling_rate=16000, return_tensors="pt")
    output = model(**inputs, output_hidden_states=True)
    return (output.last_hidden_state if layer == -1 else output.hidden_states[layer])[0]


def edit_config(folder, **changes):
    path = folder / "config.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


def close(found, expected):
    torch.testing.assert_close(torch.as_tensor(found), expected, rtol=1e-4, atol=1e-4)


@pytest.mark.parametrize("layer", [0, 1, 2, -1])
def test_each_layer_is_pooled_over_the_patches_that_hold_sound(ast, layer):
    samples = noise(8000)  # 48 frames, which fill 4 patches
    tokens = direct(ast, samples, layer)[[2, 3, 4, 5, 11, 12, 13, 14]].numpy()
    pooled = {"mean": tokens.mean(0), "max": tokens.max(0)}
    pooled["mean_std"] = np.r_[tokens.mean(0), tokens.std(0)]
    for pooling, expected in pooled.items():
        close(vector(ast, samples, layer=layer, pooling=pooling), torch.tensor(expected))


def test_a_long_clip_is_heard_to_its_end_and_a_short_one_at_all(ast):
    samples = noise(48000)
    windows = [direct(ast, window, -1)[2:] for window in np.split(samples, 3)]
    close(vector(ast, samples), torch.cat(windows).mean(dim=0))
    close(vector(ast, samples[:400]), direct(ast, samples[:400], -1)[[2, 11]].mean(dim=0))


@pytest.mark.parametrize("kind", ["Wav2Vec2", "Hubert", "WavLM"])
def test_models_that_read_the_waveform(tmp_path, kind):
    small = {"conv_dim": [4] * 7, "num_conv_pos_embeddings": 4, "num_conv_pos_embedding_groups": 2}
    config = getattr(transformers, f"{kind}Config")(initializer_range=0.3, **SIZES, **small)
    getattr(transformers, f"{kind}ForCTC")(config).save_pretrained(tmp_path)
    transformers.Wav2Vec2FeatureExtractor().save_pretrained(tmp_path)
    for layer in (1, -1):
        expected = direct(tmp_path, noise(4000), layer).mean(dim=0)
        close(vector(tmp_path, noise(4000), layer=layer), expected)


def test_whisper_by_name_is_pooled_without_its_padding():
    try:
        front = resolved(name := "openai/whisper-tiny")
    except UserError:
        if os.environ.get("CI"):
            raise
        pytest.skip("the Hugging Face Hub can't be reached")
    assert (len(front.revision), front.layer) == (40, 4)
    assert constants.HF_HUB_DISABLE_TELEMETRY
    folder = pretrained_files.find(name, front.revision)
    for layer in (1, -1):
        expected = direct(folder, noise(32000), layer)[:100].mean(dim=0)
        close(vector(name, noise(32000), layer=layer), expected)


def test_the_network_follows_its_model_to_another_device(ast):
    model = new_model(resolved(ast), 1, 1, 0)
    assert model.to("meta").network.model.device.type == "meta"
    assert list(model.state_dict()) == ["spectra"]


@pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no GPU")
def test_a_gpu_gives_the_same_vector(ast):
    found, expected = (vector(ast, noise(20000), device) for device in ("cuda", "cpu"))
    assert (found - expected).norm() < 2e-3 * expected.norm()


def test_sweep_ensemble_and_predict_keep_to_the_pinned_commit(tmp_path, offline_cache, monkeypatch):
    cache_as_latest(offline_cache, COMMIT, seed=0)
    root, out = tmp_path / "recordings", tmp_path / "outputs"
    for row in range(12):
        samples = noise(8000) * (1 + np.sin(np.arange(8000) / (50 + 9 * row))) / 2
        (root / "fan/normal").mkdir(parents=True, exist_ok=True)
        soundfile.write(root / f"fan/normal/{row}.wav", samples, 16000, "FLOAT")
    words = "data=folder", f"data.root={root}", "compute.processes=1"
    cli("run", "-m", *words, "model=pretrained", f"model.source={NAME}", "model.layer=1,-1")
    first, last = sorted(results(out), key=lambda result: result.run.params["layer"])
    assert (last.run.params["revision"], last.run.params["layer"]) == (COMMIT, 3)
    samples = soundfile.read(first.table.clips[first.table.rows("train")[0]].path)[0]
    tokens = direct(offline_cache / "snapshots" / COMMIT, samples, 1)[[2, 3, 4, 5, 11, 12, 13, 14]]
    close(read_arrays(first.folder.references)[0]["references/vectors"][0], tokens.mean(dim=0))

    cli("ensemble")
    for path in (first.folder.weights, *out.glob("ensemble/weights-*")):
        assert list(read_arrays(path)[0]) == ["spectra"]
    assert "transformers==" in (out / "ensemble/serving/requirements.txt").read_text()
    cache_as_latest(offline_cache, "b" * 40, seed=1)
    assert resolved(NAME).revision == "b" * 40
    (scores,) = out.glob("ensemble/scores-*.csv")
    row = next(row for row in read_csv(scores) if row["split"] != "train")
    (verdict,) = asdsweep.Detector.load(out / "ensemble").score(row["file"])
    assert verdict.score == pytest.approx(float(row["score"]), rel=1e-4)
    assert Path(row["file"]).name in cli("predict", out / "ensemble", row["file"])

    shutil.rmtree(offline_cache / "snapshots" / COMMIT)
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
    monkeypatch.setattr("huggingface_hub.HfApi.list_repo_tree", None)  # a download's first call
    error = cli_error("predict", out / "ensemble", row["file"])
    assert f"hf download {NAME} --revision {COMMIT} --include" in error


def test_a_folder_is_pinned_by_its_files_and_can_move_to_the_working_folder(ast, tmp_path):
    front = resolved("models/ast")
    assert front.spec.key == resolved(ast, layer=3).spec.key
    shutil.move(ast, tmp_path / "aside")
    with pytest.raises(UserError, match=r"not on this computer\. Copy that folder"):
        front.build(1, 1)
    assert resolved(save_ast(ast, seed=1)).spec.key != front.spec.key
    with pytest.raises(UserError, match="has changed since the sweep"):
        front.build(1, 1)
    shutil.move(tmp_path / "aside", tmp_path / "ast")
    front.build(1, 1)


def test_shards_load_and_a_folders_own_code_is_ignored(ast, tmp_path):
    other = save_ast(tmp_path / "other", max_shard_size="4KB")
    assert not (other / "model.safetensors").exists()
    (other / "own.py").write_text("raise SystemExit('this ran')")
    edit_config(
        other,
        auto_map={"AutoModel": "own.Model", "AutoConfig": "own.Config"},
        attn_implementation="no_such_attention",
        transformers_weights="adapter_model.bin",
    )
    close(vector(other, noise(8000)), vector(ast, noise(8000)))


@pytest.mark.parametrize(
    ("settings", "config", "message"),
    [
        ({"sample_rate": 22050}, {}, "needs sample_rate=16000, not 22050"),
        ({"layer": 4}, {}, "has no layer 4. Give model.layer from 0 to 3"),
        ({"revision": "main"}, {}, "Leave out model.revision"),
        ({}, {"model_type": "bert"}, "of type bert. These can be used: audio-spec"),
        ({}, {"num_hidden_layers": 4}, "don't fit its config.json"),
        ({}, {"intermediate_size": 4}, "don't fit its config.json"),
    ],
)
def test_settings_and_configs_that_dont_fit(ast, settings, config, message):
    edit_config(ast, **config)
    with pytest.raises(UserError, match=message):
        vector(ast, noise(400), **settings)


def test_files_that_cant_be_used(ast, offline_cache):
    (ast / "model.safetensors").write_bytes(b"cut short")
    with pytest.raises(UserError, match=r"model\.safetensors is damaged"):
        vector(ast, noise(400))
    (ast / "model.safetensors").rename(ast / "pytorch_model.bin")
    for source, message in {
        ast: "has no model.safetensors. Weights in other formats",
        "./absent": "neither a folder nor a name",
        NAME: "can't be fetched from the Hugging Face Hub",
    }.items():
        with pytest.raises(UserError, match=message):
            resolved(source)


def test_without_transformers_the_error_says_how_to_install_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "transformers", None)
    assert 'pip install ".[pretrained]"' in cli_error("run", "model=pretrained")


def test_importing_it_does_not_import_transformers(tmp_path):
    code = "import sys, asdsweep.frontends.pretrained; print(*sys.modules)"
    assert not {"transformers", "huggingface_hub"} & {*shell("-c", code, cwd=tmp_path).split()}
