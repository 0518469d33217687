"""A one-node Slurm on loopback, whose daemons and files are all the test's own."""

import contextlib
import getpass
import os
import socket
import subprocess
import time

CONFIGURATION = """
ClusterName=hone
SlurmctldHost=localhost(127.0.0.1)
SlurmctldPort={ports[0]}
SlurmdPort={ports[1]}
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmUser={user}
SlurmdUser={user}
AuthInfo=socket={folder}/munge.socket
StateSaveLocation={folder}
SlurmdSpoolDir={folder}
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/slurmd.pid
ProctrackType=proctrack/linuxproc
SelectType=select/cons_tres
SlurmdParameters=config_overrides
GresTypes=gpu
NodeName=node NodeAddr=127.0.0.1 CPUs=32 Gres=gpu:4
PartitionName=all Nodes=node Default=YES State=UP
"""


def free_ports(count):
    with contextlib.ExitStack() as stack:
        servers = [
            stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)
        ]
        return [server.getsockname()[1] for server in servers]


def wait_for(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline, "Slurm did not start"
        time.sleep(0.2)


@contextlib.contextmanager
def daemon(env, *command):
    process = subprocess.Popen(command, env=env)
    try:
        yield
    finally:
        process.terminate()
        process.wait()


@contextlib.contextmanager
def cluster(folder):
    """Yields the variables that send Slurm's commands to it. Its four GPUs are empty files."""
    folder.mkdir()
    settings = CONFIGURATION.format(folder=folder, user=getpass.getuser(), ports=free_ports(2))
    (folder / "slurm.conf").write_text(settings)
    (folder / "gres.conf").write_text(f"Name=gpu File={folder}/gpu[0-3]\n")
    for gpu in range(4):
        (folder / f"gpu{gpu}").touch()
    variables = {"SLURM_CONF": str(folder / "slurm.conf")}
    env = os.environ | variables

    def node_is_idle():
        state = subprocess.run(["sinfo", "-ho%t"], env=env, capture_output=True, text=True)
        return state.stdout.strip() == "idle"

    subprocess.run(["mungekey", f"--keyfile={folder}/munge.key"], check=True)
    munge_files = [f"--{kind}-file={folder}/munge.{kind}" for kind in ("key", "pid", "seed")]
    with daemon(env, "munged", "-Ff", f"--socket={folder}/munge.socket", *munge_files):
        wait_for((folder / "munge.socket").exists)
        with daemon(env, "slurmctld", "-D"), daemon(env, "slurmd", "-D", "-N", "node"):
            wait_for(node_is_idle)
            yield variables
