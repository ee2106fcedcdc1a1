"""An HTTP/2 server that resets every second request, and answers any over HTTP/1.1.

Usage: PEM_FILE ERROR_CODE [BODY]

With a body, which has no Content-Length, every answer has it and is then reset: every second one
after its first byte.

It prints its port, and then each line of its input asks for the number of requests so far.
"""

import socket
import ssl
import sys
import threading

DATA, HEADERS, RST_STREAM, SETTINGS = 0, 1, 3, 4
END_STREAM, END_HEADERS, ACK = 1, 4, 1
STATUS_200 = b"\x88"
requests = 0


def serve(peer):
    global requests

    def frame(kind, flags, stream, payload=b""):
        return len(payload).to_bytes(3, "big") + bytes([kind, flags]) + stream + payload

    def send(*parts):
        peer.sendall(frame(*parts))

    incoming = peer.makefile("rb")
    if peer.selected_alpn_protocol() != "h2":
        requests += 1
        peer.sendall(b"HTTP/1.1 204 No Content\r\n\r\n")
        incoming.read()
        return
    incoming.read(24)
    send(SETTINGS, 0, bytes(4))
    while head := incoming.read(9):
        incoming.read(int.from_bytes(head[:3], "big"))
        kind, flags, stream = head[3], head[4], head[5:]
        if kind == SETTINGS and not flags & ACK:
            send(SETTINGS, ACK, stream)
        elif kind <= HEADERS and flags & END_STREAM:
            requests += 1
            code = int(sys.argv[2]).to_bytes(4, "big")
            if sys.argv[3:]:
                flags, body = (END_STREAM, sys.argv[3]) if requests % 2 else (0, sys.argv[3][0])
                peer.sendall(frame(HEADERS, END_HEADERS, stream, STATUS_200) + frame(DATA, flags, stream, body.encode())
                             + frame(RST_STREAM, 0, stream, code))
            elif requests % 2:
                send(HEADERS, END_STREAM | END_HEADERS, stream, STATUS_200)
            else:
                send(RST_STREAM, 0, stream, code)


def accept(listener):
    while True:
        threading.Thread(target=serve, args=listener.accept()[:1], daemon=True).start()


tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
tls.load_cert_chain(sys.argv[1])
tls.set_alpn_protocols(["h2", "http/1.1"])
threading.excepthook = lambda _: None  # A client may hang up at any time.
with tls.wrap_socket(socket.create_server(("127.0.0.1", 0)), server_side=True) as server:
    threading.Thread(target=accept, args=[server], daemon=True).start()
    print(server.getsockname()[1], flush=True)
    for _ in sys.stdin:
        print(requests, flush=True)
