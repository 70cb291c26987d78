"""Real ClickHouse servers on loopback, and a relay that counts, drops or encrypts their traffic."""

import contextlib
import select
import socket
import socketserver
import ssl
import subprocess
import threading
import time
import urllib.request
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

SERVER = Path("/usr/sbin/clickhouse-server")
ZOOKEEPER = Path("/usr/share/java/zookeeper.jar")
CLUSTER = "fleet"
PASSWORD = "s3cret:pass word"

CONFIG = """<yandex>
  <logger><level>warning</level><console>1</console></logger>
  <listen_host>127.0.0.1</listen_host>
  <http_port>{http_port}</http_port>
  <tcp_port>{tcp_port}</tcp_port>
  <interserver_http_host>127.0.0.1</interserver_http_host>
  <interserver_http_port>{interserver_port}</interserver_http_port>
  <path>{path}/</path>
  <tmp_path>{path}/tmp/</tmp_path>
  <mark_cache_size>268435456</mark_cache_size>
  <timezone>Asia/Tokyo</timezone>
  <users_config>users.xml</users_config>
  <remote_servers><{cluster}>{shards}</{cluster}></remote_servers>
  {zookeeper}
</yandex>"""
SHARD = "<shard><internal_replication>true</internal_replication>{}</shard>"
REPLICA = "<replica><host>127.0.0.1</host><port>{}</port></replica>"
ZOOKEEPER_NODE = "<zookeeper><node><host>127.0.0.1</host><port>{}</port></node></zookeeper>"
# Its admin server would listen on every address.
ZOOKEEPER_CONFIG = """dataDir={path}
clientPortAddress=127.0.0.1
clientPort={port}
admin.enableServer=false
"""
USER = """<{0}><password>{1}</password><networks><ip>127.0.0.1</ip></networks>
  <profile>{2}</profile><quota>default</quota></{0}>"""
USERS = f"""<yandex>
  <profiles>
    <default>
      <connect_timeout_with_failover_ms>5000</connect_timeout_with_failover_ms>
    </default>
    <reading><readonly>1</readonly></reading>
  </profiles>
  <quotas><default/></quotas>
  <users>
    {USER.format("default", "", "default")}
    {USER.format("shipper", PASSWORD, "default")}
    {USER.format("reader", PASSWORD, "reading")}
  </users>
</yandex>"""


def eventually(condition: Callable[[], object], seconds: float = 120) -> None:
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() > deadline:
            raise TimeoutError(f"still not so after {seconds} s")
        time.sleep(0.1)


@contextlib.contextmanager
def reserved_port() -> Iterator[int]:
    """Refuses connections until a server listens on it, and goes to no other program meanwhile."""
    with socket.socket() as holder:
        holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        holder.bind(("127.0.0.1", 0))
        yield holder.getsockname()[1]


def query(url: str, sql: str) -> str:
    with urllib.request.urlopen(url, sql.encode(), timeout=600) as answer:
        return str(answer.read().decode().strip())


@contextlib.contextmanager
def zookeeper(path: Path) -> Iterator[int]:
    """Gives its port."""
    path.mkdir(parents=True)
    with reserved_port() as port, (path / "log").open("w") as log:
        (path / "zoo.cfg").write_text(ZOOKEEPER_CONFIG.format(path=path, port=port))
        java = ["java", "-Xmx256m", "-Dzookeeper.admin.enableServer=false", "-cp", str(ZOOKEEPER)]
        main = ["org.apache.zookeeper.server.ZooKeeperServerMain", str(path / "zoo.cfg")]
        process = subprocess.Popen(java + main, stdout=log, stderr=log)

        def ready() -> bool:
            if process.poll() is not None:
                raise RuntimeError((path / "log").read_text())
            with contextlib.suppress(OSError):
                with socket.create_connection(("127.0.0.1", port), timeout=5) as connection:
                    connection.sendall(b"srvr")
                    return b"Mode: standalone" in connection.makefile("rb").read()
            return False

        try:
            eventually(ready)
            yield port
        finally:
            process.kill()
            process.wait()


class Server:
    def __init__(self, path: Path, ports: Sequence[int], zookeeper_port: int | None) -> None:
        path.mkdir(parents=True)
        (path / "users.xml").write_text(USERS)
        self.config = path / "config.xml"
        self.port, self.tcp_port, self.interserver_port = ports
        self.zookeeper_port = zookeeper_port
        self.url = f"http://127.0.0.1:{self.port}"

    def configure(self, shards: Sequence[Sequence["Server"]]) -> None:
        """For its next start."""
        replicas = ["".join(REPLICA.format(each.tcp_port) for each in shard) for shard in shards]
        self.config.write_text(
            CONFIG.format(
                http_port=self.port,
                tcp_port=self.tcp_port,
                interserver_port=self.interserver_port,
                path=self.config.parent,
                cluster=CLUSTER,
                shards="".join(map(SHARD.format, replicas)),
                zookeeper=ZOOKEEPER_NODE.format(self.zookeeper_port) if self.zookeeper_port else "",
            )
        )

    def start(self) -> None:
        log_path = self.config.with_name("log")
        with log_path.open("a") as log:
            self.process = subprocess.Popen(
                [SERVER, f"--config-file={self.config}"], stdout=log, stderr=log
            )

        def ready() -> bool:
            if self.process.poll() is not None:
                raise RuntimeError(log_path.read_text())
            with contextlib.suppress(OSError):
                return self.query("SELECT 1") == "1"
            return False

        eventually(ready)

    def kill(self) -> None:
        self.process.kill()
        self.process.wait()

    def query(self, sql: str) -> str:
        return query(self.url, sql)


@contextlib.contextmanager
def cluster(
    work: Path, shards: int, replicas: int = 1, has_zookeeper: bool = False
) -> Iterator[list[Server]]:
    """The replicas of a shard are next to each other."""
    with contextlib.ExitStack() as stack:
        keeper = stack.enter_context(zookeeper(work / "zookeeper")) if has_zookeeper else None
        servers = []
        for at in range(shards * replicas):
            ports = [stack.enter_context(reserved_port()) for _ in range(3)]
            servers.append(Server(work / f"server{at}", ports, keeper))
        layout = [servers[at * replicas :][:replicas] for at in range(shards)]
        for server in servers:
            server.configure(layout)
            server.start()
            stack.callback(server.kill)
        yield servers


@contextlib.contextmanager
def serving(server: socketserver.TCPServer) -> Iterator[None]:
    with server:
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        try:
            yield
        finally:
            server.shutdown()


class Relay(socketserver.ThreadingTCPServer):
    """Passes bytes to a port. `on_answer` sees each request's start, and may lose its answer."""

    daemon_threads = True

    def __init__(self, port: int, tls: ssl.SSLContext | None = None) -> None:
        super().__init__(("127.0.0.1", 0), socketserver.BaseRequestHandler)
        self.target_port = port
        self.tls = tls
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self.server_address[1]}"
        self.sent_bytes = 0
        self.on_request: Callable[[bytes], bytes] = lambda piece: piece
        self.on_answer: Callable[[bytes], bool] = lambda request: True

    def finish_request(self, request: object, client_address: object) -> None:
        assert isinstance(request, socket.socket)
        with contextlib.suppress(OSError), contextlib.ExitStack() as stack:
            client = self.tls.wrap_socket(request, server_side=True) if self.tls else request
            stack.enter_context(client)
            server = stack.enter_context(socket.create_connection(("127.0.0.1", self.target_port)))
            for each in (client, server):
                each.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            self.pump(client, server)

    def pump(self, client: socket.socket, server: socket.socket) -> None:
        latest = b""
        while True:
            source = select.select([client, server], [], [])[0][0]
            piece = source.recv(1 << 20)
            if not piece or (source is server and not self.on_answer(latest)):
                return
            if source is server:
                client.sendall(piece)
            else:
                latest = piece if piece.startswith(b"POST ") else latest
                self.sent_bytes += len(piece)
                server.sendall(self.on_request(piece))
