"""A real Slurm of one node on 127.0.0.1, with its own configuration, key, socket and ports."""

import contextlib
import getpass
import os
import shutil
import socket
import subprocess
import tempfile
from pathlib import Path
from unittest import mock

from studies import wait_for

SEARCH = f"{os.environ['PATH']}:/usr/sbin"
PROGRAMS = ("munged", "slurmctld", "slurmd", "sbatch", "squeue", "scancel", "scontrol", "sinfo", "srun")

CONFIGURATION = """\
ClusterName=test
SlurmctldHost={host}(127.0.0.1)
SlurmctldPort={ports[0]}
SlurmdPort={ports[1]}
CommunicationParameters=NoInAddrAny,NoCtldInAddrAny
SlurmUser={user}
SlurmdUser={user}
AuthType=auth/munge
AuthInfo=socket={home}/munge.socket,cred_expire=5
StateSaveLocation={home}/state
SlurmdSpoolDir={home}/spool
SlurmctldPidFile={home}/slurmctld.pid
SlurmdPidFile={home}/slurmd.pid
TmpFS={home}
MailProg=/bin/true
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=sched_interval=1,batch_sched_delay=0,sched_min_interval=0
SlurmdParameters=config_overrides
ReturnToService=2
NodeName={host} NodeAddr=127.0.0.1 CPUs=2 RealMemory=4000
PartitionName=main Nodes={host} Default=YES State=UP
PartitionName=other Nodes={host} State=UP
"""


def is_installed():
    return all(shutil.which(name, path=SEARCH) for name in PROGRAMS)


def slurm(*command):
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout.strip()


def queue():
    return slurm("squeue", "--noheader", "--array", "--format=%i").split()


def free_ports():
    with socket.create_server(("127.0.0.1", 0)) as a, socket.create_server(("127.0.0.1", 0)) as b:
        return a.getsockname()[1], b.getsockname()[1]


def cancel_all():
    slurm("scancel", f"--user={os.getuid()}")
    wait_for(lambda: not queue(), "an empty queue")


@contextlib.contextmanager
def cluster():
    """While it lasts, Slurm's commands in this process and its children reach this cluster and no other."""
    with contextlib.ExitStack() as stack:
        home = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="slurm")))
        home.chmod(0o755)
        for name in ("state", "spool"):
            (home / name).mkdir()
        (home / "key").touch(0o600)
        (home / "key").write_bytes(os.urandom(128))
        host = socket.gethostname().split(".")[0]
        text = CONFIGURATION.format(home=home, host=host, ports=free_ports(), user=getpass.getuser())
        (home / "slurm.conf").write_text(text)
        ours = {k: v for k, v in os.environ.items() if not k.startswith(("SLURM", "SBATCH", "SQUEUE", "SCANCEL"))}
        ours |= {"SLURM_CONF": str(home / "slurm.conf"), "SLURM_PMIX_DIRECT_CONN": "false"}
        stack.enter_context(mock.patch.dict(os.environ, ours, clear=True))
        log = stack.enter_context(open(home / "daemons.log", "w"))
        daemons = []

        def start(name, *arguments):
            command = [shutil.which(name, path=SEARCH), *arguments]
            daemons.append(stack.enter_context(subprocess.Popen(command, stdout=log, stderr=log, cwd=home)))
            stack.callback(daemons[-1].terminate)

        def alive():
            if any(daemon.poll() is not None for daemon in daemons):
                raise RuntimeError((home / "daemons.log").read_text())
            return True

        files = {"socket": "munge.socket", "key-file": "key", "pid-file": "munged.pid", "seed-file": "seed"}
        start("munged", "--foreground", "--force", *(f"--{key}={home / name}" for key, name in files.items()))
        wait_for(lambda: alive() and (home / "munge.socket").exists(), "munged")
        start("slurmctld", "-D")
        start("slurmd", "-D", "-N", host)
        node = ["sinfo", "--noheader", "--partition=main", "--format=%t"]
        wait_for(
            lambda: alive() and subprocess.run(node, capture_output=True, check=False).stdout == b"idle\n", "Slurm"
        )
        stack.callback(cancel_all)
        yield
