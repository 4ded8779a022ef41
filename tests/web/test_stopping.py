"""`seas serve` ends at a signal, whenever that comes."""

import signal
import subprocess

import pytest

from tests.builders import environment
from tests.indexes import with_fake_model

pytest.importorskip("fastapi")

# Python drops whatever is raised in a __del__, as it does in a weak reference's callback.
_SIGNALLED_IN_A_FINALISER = """
import uvicorn
from seas_mm.web import app
class Signal:
    def __del__(self):
        signal.raise_signal(signal.{name})
step = {step}
{step} = lambda *args: (bool(Signal()), step(*args))[1]
"""


def serve_until_signalled(index, folder, name, step):
    command = with_fake_model(_SIGNALLED_IN_A_FINALISER.format(name=name, step=step))
    (scratch := folder / "tmp").mkdir()
    done = subprocess.run(
        [*command, "serve", "--index", index.folder.path, "--port", "0"],
        env=environment(TMPDIR=str(scratch)),
        capture_output=True,
        text=True,
        timeout=60,
    )
    assert not done.stderr and not list(scratch.glob("seas-serve-*"))
    return done.returncode


@pytest.mark.parametrize("name", ["SIGTERM", "SIGINT"])
@pytest.mark.parametrize("step", ["app.create_app", "uvicorn.Server.run"])
def test_a_signal_before_the_first_request_is_not_lost(index, tmp_path, name, step):
    assert serve_until_signalled(index, tmp_path, name, step) == 0


def test_it_can_be_terminated_while_the_model_loads(index, tmp_path):
    status = serve_until_signalled(index, tmp_path, "SIGTERM", "own_model.load_embedder")
    assert status == -signal.SIGTERM


def test_the_callers_own_handlers_come_back(index, monkeypatch):
    from seas_mm import serve

    def handlers():
        return signal.getsignal(signal.SIGINT), signal.getsignal(signal.SIGTERM)

    before = handlers()
    monkeypatch.setattr("uvicorn.Server.run", lambda *_: None)
    serve(index, port=0)
    assert handlers() == before
