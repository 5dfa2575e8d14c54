import re
import shutil
import socket
import subprocess
import sys

import psutil
import pytest
from helpers import QUICK, SMALL_DEMO, browser_page, cli, mlflow_runs


@pytest.mark.skipif(not shutil.which("chromium"), reason="no chromium on PATH")
def test_the_printed_address_shows_the_runs(tmp_path):
    cli("run", "-m", *QUICK, *SMALL_DEMO, "machine=fan", "alpha=0.55,0.85")
    command = [sys.executable, "-m", "asdsweep", "ui", "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            address = re.search(r"http://127\.0\.0\.1:(\d+)\S+", server.stdout.readline())
            family = psutil.Process(server.pid).children(recursive=True)
            with browser_page() as page:
                page.goto(address[0])
                page.get_by_text("fan idcae alpha=0.85").wait_for()
                for run in mlflow_runs(tmp_path / "outputs"):
                    row = page.locator(".ag-row", has_text=run.info.run_name).get_attribute(
                        "row-id"
                    )
                    cells = page.locator(f'.ag-row[row-id="{row}"] .ag-cell').all_inner_texts()
                    assert run.data.params["alpha"] in cells
                    assert any(c.startswith(str(run.data.metrics["mauc"])[:5]) for c in cells)
        finally:
            server.terminate()
    assert not psutil.wait_procs(family, timeout=20)[1]
    with pytest.raises(ConnectionRefusedError):
        socket.create_connection(("127.0.0.1", int(address[1])))
