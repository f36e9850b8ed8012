"""What uploads and pushes leave on the server's machine, and for whom."""

import os
import signal
from concurrent.futures import ThreadPoolExecutor

import pytest
import shop
from processes import children, have_ended
from support.serving import Client, Server, eventually, serving
from wire import half_pushed

each_end = pytest.mark.parametrize("end", [Server.kill, Server.stop], ids=["kill", "stop"])


@pytest.fixture
def server(binary, tmp_path):
    """It has compiled nothing, and has a temporary folder of its own."""
    (tmp_path / "temporary").mkdir()
    settings = 'server.shutdown_grace = "1ms"'
    own = Server(binary, tmp_path / "server", tmp_path / "compiled", settings, TMPDIR=str(tmp_path / "temporary"))
    with serving(own):
        yield own


def add_tenant(server, name: str) -> Client:
    """With machine code of its own."""
    return Client(server, server.operator.post("tenants", {"name": name}, status=201)["token"], name)


def leftovers(server) -> list:
    folders = [server.home / "components", server.compiled, server.folder.parent / "temporary"]
    return [file for folder in folders for file in shop.files_in(folder)]


def test_tenants_share_neither_an_uploads_copy_nor_its_machine_code(server):
    def files_of(name):
        return [shop.files_in(folder / name) for folder in (server.home / "components", server.compiled / "tenants")]

    def use_a_component(client):
        client.upload("logic", shop.UPSERT)
        shop.stocked(client).post("workloads/w/validate", {"name": "w", "task": [shop.component_task("logic")]})

    north = add_tenant(server, "north")
    south = add_tenant(server, "south")
    use_a_component(north)
    assert all(files_of("north")) and not any(files_of("south"))
    use_a_component(south)
    theirs = files_of("south")
    assert all(theirs)
    north.delete("components/logic")
    assert not any(files_of("north"))
    assert files_of("south") == theirs
    server.operator.delete("tenants/south")
    assert leftovers(server) == []


@each_end
def test_an_upload_that_is_cut_off_leaves_no_process_and_no_file(server, guest, end):
    client = add_tenant(server, "shop")
    with ThreadPoolExecutor() as pool:
        upload = pool.submit(client.upload, "guest", guest)
        [compiler] = eventually(lambda: children(*children(server.process.pid)), "the compiler")
        # Or it could finish in the last moments that a server gives its requests.
        if end is Server.stop:
            os.kill(compiler, signal.SIGSTOP)
        workers = children(server.process.pid)
        end(server)
    assert upload.exception()
    eventually(lambda: have_ended(workers | {compiler}), "the worker and the compiler to end")
    assert leftovers(server) == []


@each_end
def test_a_push_that_is_cut_off_leaves_no_process_and_no_file(server, end):
    client = add_tenant(server, "shop")
    with half_pushed(client, "t", b"id\n" + b"1\n" * 2**20):
        eventually(lambda: leftovers(server), "the body to be written down")
        workers = children(server.process.pid)
        end(server)
        eventually(lambda: have_ended(workers), "the worker to end")
    assert leftovers(server) == []
