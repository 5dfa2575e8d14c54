import hashlib
import shutil
import threading
import tomllib
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pooch
import pytest
from helpers import REPO, sound

from asdsweep.data import dcase2020
from asdsweep.errors import UserError
from asdsweep.workspace.out import Workspace

CONTENTS = {
    "dev_data_fan": ["fan/train/normal_id_00_0", "fan/test/anomaly_id_00_0"],
    "eval_data_train_fan": ["fan/train/normal_id_01_0"],
    "eval_data_test_fan": ["fan/test/id_01_0"],
}


@pytest.fixture
def zenodo(tmp_path, monkeypatch):
    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            server.asked.append(self.path)
            server.agent = self.headers["User-Agent"]
            if server.agent.startswith("python-requests"):
                self.send_error(403)
                return
            body = (tmp_path / "served" / Path(self.path).name).read_bytes()
            self.send_response(200)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(server.spoil(body))

    for number, (name, clips) in enumerate(CONTENTS.items()):
        for offset, clip in enumerate(clips):
            sound(tmp_path / "served" / name / f"{clip}.wav", 10 * number + offset)
        archive = Path(
            shutil.make_archive(tmp_path / "served" / name, "zip", tmp_path / "served" / name)
        )
        monkeypatch.setitem(dcase2020.MD5, name, hashlib.md5(archive.read_bytes()).hexdigest())
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.asked, server.spoil = [], lambda body: body
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def load(server, machine="fan", additional=False, evaluation=False):
    url = f"http://127.0.0.1:{server.server_port}"
    source = dcase2020.Dcase2020(root="data", url=url, additional=additional, evaluation=evaluation)
    (loaded,) = source.load([machine], Workspace.at("out"), 16000)
    return sorted(clip.name for clip in loaded.table.clips)


def test_only_what_is_asked_for_is_fetched_and_used(zenodo, caplog):
    development = load(zenodo)
    assert development == ["anomaly_id_00_0.wav", "normal_id_00_0.wav"]
    assert zenodo.asked == ["/records/3678171/files/dev_data_fan.zip"]
    assert "CC BY-NC-SA 4.0" in caplog.text
    assert len(load(zenodo, additional=True)) == 3
    assert len(load(zenodo, evaluation=True)) == 4
    assert load(zenodo) == development
    assert [path.split("/")[2] for path in zenodo.asked] == ["3678171", "3727685", "3841772"]


def test_we_name_ourselves_to_a_server_that_refuses_the_default_agent(zenodo):
    with pytest.raises(OSError, match="403"):
        pooch.retrieve(f"http://127.0.0.1:{zenodo.server_port}/dev_data_fan.zip", None, path="raw")
    assert len(load(zenodo)) == 2
    project = tomllib.loads((REPO / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    assert zenodo.agent == f"asdsweep/{project['version']}"


@pytest.mark.parametrize("spoil", [lambda body: body[:999], lambda body: body[::-1]])
def test_a_cut_or_altered_download_is_not_kept(zenodo, spoil):
    zenodo.spoil = spoil
    with pytest.raises(UserError, match=r"downloading dev_data_fan\.zip failed"):
        load(zenodo)
    assert not list(Path("data").glob("[!.]*"))
    zenodo.spoil = lambda body: body
    assert len(load(zenodo)) == 2


def test_zips_and_folders_that_are_there_are_used(zenodo):
    shutil.copytree("served/dev_data_fan/fan", "data/dev_data/fan")
    shutil.copy("served/eval_data_train_fan.zip", "data")
    assert len(load(zenodo, additional=True)) == 3
    Path("data/eval_data_test_fan.zip").write_text("half a download")
    with pytest.raises(UserError, match="cut off or altered"):
        load(zenodo, evaluation=True)
    assert Path("data/eval_data_test_fan.zip").read_text() == "half a download"
    assert zenodo.asked == []


def test_an_unknown_machine_is_refused_before_any_download(zenodo):
    with pytest.raises(UserError, match="no machine 'Valves'"):
        load(zenodo, "Valves")
    assert zenodo.asked == []
