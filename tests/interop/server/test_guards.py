"""Access, limits, bad clients and stopping. Every file and listener here is the test's own."""

import ctypes
import gzip
import itertools
import json
import os
import select
import shutil
import signal
import socket
import subprocess
import threading
import time

import pytest
from harness import EOF, KEY, answer, converse, eventually, form, samples, until_closed, wav
from websockets.exceptions import ConnectionClosed, InvalidStatus

FORM = form(wav(" GO NO "))
SERVED = (200, "GO NO")


def handshake_status(server, path="/", **options):
    try:
        with server.websocket(path, **options):
            return 101
    except InvalidStatus as refusal:
        return refusal.response.status_code


@pytest.fixture
def gated_ffmpeg(tmp_path):
    """A PATH whose first run of ffmpeg has begun once the FIFO "gate" opens, and goes on when that closes.

    Each run adds a line to "runs", with the number of files in memory that it has inherited.
    """
    (tmp_path / "ffmpeg").write_text(
        "#!/bin/bash\n"
        "ls -l /proc/$$/fd/[3-9] /proc/$$/fd/??* | grep -c ossicle-audio >>runs\n"
        "mkdir begun 2>/dev/null && read -r <gate\n"
        f'exec {shutil.which("ffmpeg")} "$@"\n'
    )
    (tmp_path / "ffmpeg").chmod(0o755)
    os.mkfifo(tmp_path / "gate")
    return f"{tmp_path}:{os.environ['PATH']}"


def test_another_address_needs_a_key(model):
    result = subprocess.run(["transcribe-server", "--host=0.0.0.0", "--port=0", model], capture_output=True, timeout=30)
    assert result.returncode == 1
    assert b"needs a key" in result.stderr


def test_other_origins_and_rebound_names_are_refused(server):
    assert server.upload(FORM, {"Origin": server.url}) == SERVED
    assert server.upload(FORM, {"Origin": "http://other.test"}) == (403, "origin_not_allowed")
    assert server.upload(FORM, {"Host": "rebound.test", "Origin": "http://rebound.test"}) == (403, "host_not_allowed")
    assert handshake_status(server, origin=server.url) == 101
    assert handshake_status(server, origin="http://other.test") == 403
    with server.send(
        b"GET / HTTP/1.1\r\nHost: rebound.test\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n\r\n"
    ) as raw:
        assert answer(raw)[0] == 403


def test_the_key_guards_all_but_the_page_and_health_and_the_log_has_no_secret(start, tmp_path):
    (tmp_path / "key").write_text(KEY + "\n")
    server = start("--key-file=key", "--verbose=1")
    bearer = {"Authorization": f"Bearer {KEY}"}
    assert [server.request("GET", path)[0] for path in ("/", "/health", "/metrics", "/v1/models")] == [
        200,
        200,
        401,
        401,
    ]
    assert server.upload(FORM) == (401, "invalid_api_key")
    assert server.upload(FORM, bearer | {"Host": "speech.test"}) == SERVED
    assert server.upload(form(b"a private note", "private.wav"), bearer) == (400, "invalid_audio")
    assert handshake_status(server, "/?key=private") == 401
    assert handshake_status(server, additional_headers=bearer) == 101
    with server.websocket(f"/?key={KEY}") as websocket:
        assert converse(websocket, samples(" GO NO ", 8000))[-1]["text"] == "GO NO"
    server.process.terminate()
    server.process.wait(30)
    log = server.log.read_text().split("listening")[1]
    assert "transcriptions 400 invalid_audio" in log
    assert not any(secret in log for secret in ("horse", "private", "GO NO"))
    assert sorted(os.listdir(tmp_path)) == ["key", "server.log"]


def test_no_upload_opens_a_path_or_a_url(server, tmp_path, encode):
    bait = tmp_path / "bait.ts"
    encode(wav(" GO NO "), bait.name)
    libc = ctypes.CDLL(None)
    opened = libc.inotify_init()
    assert libc.inotify_add_watch(opened, bytes(bait), 0x20) >= 0  # IN_OPEN
    with socket.create_server(("127.0.0.1", 0)) as listener:
        playlist = "#EXTM3U\n#EXT-X-TARGETDURATION:2\n#EXT-X-MEDIA-SEQUENCE:0\n#EXTINF:2,\n{}\n#EXT-X-ENDLIST\n"
        concat = "ffconcat version 1.0\nfile '{}'\n"
        dash = (
            '<MPD profiles="urn:mpeg:dash:profile:isoff-on-demand:2011" type="static"><Period><AdaptationSet '
            'contentType="audio"><Representation id="0"><BaseURL>{}</BaseURL></Representation></AdaptationSet></Period></MPD>'
        )
        url = f"http://127.0.0.1:{listener.getsockname()[1]}/bait.ts"
        uploads = [kind.format(place) for kind in (playlist, concat, dash) for place in (f"file://{bait}", url)]
        for upload in [*uploads, str(bait), f"cat {bait} |"]:
            assert server.upload(form(upload.encode(), "list.m3u8")) == (400, "invalid_audio")
        assert server.upload(form(b"", bait)) == (400, "invalid_audio")
        assert select.select([opened, listener], [], [], 0)[0] == []

    # Left to itself, ffmpeg does follow that playlist, and the watch does see it.
    (tmp_path / "list.m3u8").write_text(uploads[0])
    subprocess.run(["ffmpeg", "-nostdin", "-i", tmp_path / "list.m3u8", "-f", "null", "-"], capture_output=True)
    assert select.select([opened], [], [], 0)[0] == [opened]


def test_small_files_that_unpack_to_too_much_are_refused(start, encode):
    server = start("--max-seconds=10", "--max-memory-mb=2")
    silence = wav(" " * 3000, 8000)
    flac = encode(silence, "long.flac")
    without_length = flac[:22] + bytes(4) + flac[26:]
    for bomb in flac, without_length, encode(flac, "long.mka", "-c", "copy"), wav(" " * 30) * 2:
        assert server.upload(form(bomb)) == (413, "audio_too_long")
    assert server.upload(form(gzip.compress(silence[:999_999]))) == (400, "invalid_audio")
    assert server.upload(form(wav(" ", 1000) * 101)) == (400, "invalid_audio")
    dense = encode(wav(" " * 45), "dense.mka", "-ar", "48000", "-ac", "2", "-c:a", "flac")
    assert server.upload(form(dense)) == (413, "file_too_large")
    assert server.upload(form(wav(" GO NO " + " " * 43))) == SERVED
    eventually(lambda: server.metric("upload_memory_bytes") == 0)


def test_size_is_refused_before_the_body_or_as_it_passes_the_limit(start):
    server = start("--max-upload-mb=0.1")
    with server.begin_upload(10**12) as connection:
        assert answer(connection)[0] == 413
    assert server.upload(iter([FORM[:999], FORM[999:]])) == SERVED  # In chunks.
    assert server.upload(iter([form(bytes(200_000))])) == (413, "file_too_large")


def test_countless_empty_fields_are_refused(server):
    field = b'--xyz\r\nContent-Disposition: form-data; name="a"\r\n\r\n\r\n'
    assert server.upload(field * 20_001 + FORM) == (413, "fields_too_large")


def test_ffmpeg_holds_no_other_upload_and_is_not_run_for_a_client_that_left(start, tmp_path, encode, gated_ffmpeg):
    part = encode(wav(" ON "), "on.m4a")
    joined = form(part * 3)
    server = start(PATH=gated_ffmpeg)
    with server.begin_upload(len(joined), joined) as leaving, (tmp_path / "gate").open("w"):
        assert server.upload(form(part)) == (200, "ON")
        leaving.close()
    eventually(lambda: server.metric("requests_total", status="499") == 1)
    assert (tmp_path / "runs").read_text().split() == ["3", "3"]


def test_four_ffmpegs_run_at_once_and_other_formats_do_not_wait_for_them(start, tmp_path, encode):
    video = form(encode(wav(" ON "), "on.m4a"))
    (tmp_path / "ffmpeg").write_text(
        f'#!/bin/bash\necho >>runs\nuntil [[ -e go ]]; do sleep 0.02; done\nexec {shutil.which("ffmpeg")} "$@"\n'
    )
    (tmp_path / "ffmpeg").chmod(0o755)
    runs = tmp_path / "runs"
    runs.touch()
    server = start("--num-threads=1", PATH=f"{tmp_path}:{os.environ['PATH']}")
    uploads = [server.begin_upload(len(video), video) for _ in range(6)]
    try:
        eventually(lambda: server.metric("connections") == 6 and runs.stat().st_size >= 4)
        with server.begin_upload(len(video), video):
            eventually(lambda: server.metric("connections") == 7)
        eventually(lambda: server.metric("requests_total", status="499") == 1)
        assert server.upload(FORM) == SERVED
        assert runs.stat().st_size == 4
    finally:
        (tmp_path / "go").touch()
    for upload in uploads:
        with upload:
            assert answer(upload)[1]["text"] == "ON"


def test_phrases_count_towards_the_memory(start):
    def phrase_list(count):
        words = map("".join, itertools.islice(itertools.product("GON", repeat=9), count))
        return json.dumps({"config": {"phrase_list": list(words)}})

    def refusal(count):
        with server.websocket() as websocket:
            websocket.send(phrase_list(count))
            (reply,), code = until_closed(websocket)
        return code, reply["error"]

    server = start("--max-memory-mb=1")
    code, message = refusal(10_000)
    assert (code, "need over 0.75 MB" in message) == (1008, True)
    with server.websocket() as holder:
        holder.send(phrase_list(1200))
        assert eventually(lambda: server.metric("upload_memory_bytes")) > 375_000
        assert refusal(1200) == (1001, "other clients fill the server's memory. Try again soon.")
        assert server.upload(form(wav(" GO ", 4000))) == (200, "GO")
        holder.send(phrase_list(1199))  # It takes the place of the first list.
        assert converse(holder, wav(" GO "))[-1]["text"] == "GO"
        assert server.metric("upload_memory_bytes") == 0


def test_a_client_that_has_its_last_result_finds_its_place_free(start):
    server = start("--max-connections=1")
    with server.websocket() as first:
        answered = threading.Event()
        first.protocol.receive_data = lambda _: answered.set()  # So it never answers the close.
        first.send(EOF)
        assert answered.wait(30)
        assert handshake_status(server) == 101
        first.close_socket()


def test_past_the_connection_limit_monitoring_works_and_silent_sockets_give_way(start):
    server = start("--max-connections=2")
    silent = [server.send(b"GET / HTTP/1.1\r\nHo") for _ in range(270)]
    with server.websocket(), server.begin_upload(len(FORM), FORM[:-1]) as upload:
        eventually(lambda: server.metric("connections") == 2)
        assert select.select(silent[-1:], [], [], 0)[0] == []  # It has not merely timed out.
        assert server.upload(FORM) == (503, "too_many_connections")
        assert handshake_status(server) == 503
        assert server.request("GET", "/health") == (200, b'{"status":"ok"}\n')
        upload.sendall(FORM[-1:])
        assert answer(upload)[1]["text"] == "GO NO"
        assert server.upload(FORM) == SERVED
    assert server.metric("refusals_total", code="too_many_connections") == 2
    for connection in silent:
        connection.close()


def test_idle_and_trickling_clients_are_ended(start):
    server = start("--idle-seconds=0.5")
    with server.websocket(ping_interval=0.1) as websocket:
        websocket.send(samples(" GO ", 8000))
        with server.send(b"") as silent, server.send(b"GET / HT") as head, server.begin_upload(9999) as body:
            while not select.select([body], [], [], 0.05)[0]:
                body.sendall(b"x")
            assert (silent.recv(1), answer(head)[0], answer(body)[0]) == (b"", 408, 408)
        (_, result, error), code = until_closed(websocket)
    assert (result["text"], code) == ("GO", 1008)
    assert "0.5 seconds" in error["error"]


def test_malformed_and_vanishing_clients_cost_no_other_its_result(server):
    left = server.metric("requests_total", route="transcriptions", status="499")
    post = b"POST /v1/audio/transcriptions HTTP/1.1\r\nContent-Type: multipart/form-data; boundary=xyz\r\n"
    with server.begin_upload(len(FORM), FORM[:999]) as patient, server.websocket() as websocket:
        for request, status in [
            (b"\x16\x03\x01 not HTTP\r\n\r\n", 400),
            (b"GET / HTTP/1.1\r\nCookie: " + b"x" * 20_000 + b"\r\n\r\n", 431),
            (post + b"Content-Length: -1\r\n\r\n", 400),
            (post + b"Transfer-Encoding: chunked\r\n\r\nzz\r\n", 400),
            (post + b"Transfer-Encoding: gzip\r\n\r\n", 400),
            (post + b"Content-Encoding: gzip\r\n\r\n", 415),
            (b"DELETE /health HTTP/1.1\r\n\r\n", 405),
            (b"GET /../server.log HTTP/1.1\r\n\r\n", 404),
        ]:
            with server.send(request) as connection:
                assert answer(connection)[0] == status, request[:99]
        with server.websocket() as garbled:
            garbled.socket.sendall(b"\xff" * 20)
            assert until_closed(garbled) == ([], 1002)
        server.begin_upload(len(FORM), FORM[:999]).close()
        with server.begin_upload(len(FORM), FORM[:-1]) as impatient:
            impatient.send(FORM[-1:], socket.MSG_MORE)  # It arrives with the close.
        eventually(lambda: server.metric("requests_total", route="transcriptions", status="499") == left + 2)

        patient.sendall(FORM[999:])
        assert answer(patient)[1]["text"] == "GO NO"
        assert converse(websocket, samples(" GO NO ", 8000))[-1]["text"] == "GO NO"


def test_term_finishes_what_was_accepted(start, tmp_path, encode, gated_ffmpeg):
    video = form(encode(wav(" ON "), "on.mka", "-c:a", "flac"))
    server = start("--drain-seconds=1.5", PATH=gated_ffmpeg)
    with (
        server.send(b"") as idle,
        server.begin_upload(len(FORM), FORM[:999]) as sending,
        server.begin_upload(len(video), video) as decoding,
        server.websocket() as ending,
        server.websocket() as endless,
    ):
        endless.send(samples(" NO ", 8000))
        with (tmp_path / "gate").open("w"):
            os.killpg(server.process.pid, signal.SIGTERM)
        ending.send(samples(" GO ", 8000))
        ending.send(EOF)
        assert idle.recv(1) == b""
        (_, result), code = until_closed(ending)
        assert (result["text"], code) == ("GO", 1000)
        (_, result, _), code = until_closed(endless)
        assert (result["text"], code) == ("NO", 1001)
        sending.sendall(FORM[999:])
        assert [answer(upload)[1]["text"] for upload in (sending, decoding)] == ["GO NO", "ON"]
    assert server.process.wait(30) == 0


def test_term_does_not_wait_without_end_for_a_slow_upload(start):
    server = start("--idle-seconds=3")
    with server.begin_upload(100_000_000, FORM[:999]) as upload:
        eventually(lambda: server.metric("connections") == 1)
        server.process.terminate()
        deadline = time.monotonic() + 20
        while not select.select([upload], [], [], 0.05)[0] and time.monotonic() < deadline:
            upload.sendall(bytes(2000))
        status, reply = answer(upload)
    assert (status, reply["error"]["code"]) == (503, "stopping")
    assert time.monotonic() < deadline
    assert server.process.wait(30) == 0


def test_term_ends_a_stream_whose_client_stays_ahead_of_the_server(start):
    server = start("--drain-seconds=0.1")
    audio = samples(" GO NO " * 8, 8000)

    def send_without_waiting(websocket):
        for _ in range(10):
            websocket.send(audio)
        server.process.terminate()
        deadline = time.monotonic() + 10
        while time.monotonic() < deadline:
            websocket.send(audio)

    with server.websocket(max_queue=None) as websocket:
        with pytest.raises(ConnectionClosed):
            send_without_waiting(websocket)
        (*_, error), code = until_closed(websocket)
    assert (error, code) == ({"error": "the server is stopping."}, 1001)
    assert server.process.wait(30) == 0
