"""A real API server accepts the shipped manifest, and `closurex fuzz` accepts its command."""

import json
import os
import shutil

import pytest
from own_host import OwnHost
from support import paths
from support.processes import wait_for

MISSING = [name for name in ("etcd", "kube-apiserver", "kubectl") if not shutil.which(name)]
MANIFEST = paths.ROOT / "docs/cluster/job.yaml"

pytestmark = [
    pytest.mark.skipif(os.geteuid() != 0, reason="the test's own network needs root"),
    pytest.mark.skipif(bool(MISSING), reason=f"PATH lacks {', '.join(MISSING)}; conda-forge has "
                       "them in etcd, kubernetes-server and kubernetes-client")]


@pytest.fixture
def cluster(tmp_path):
    (tmp_path / "tokens").write_text("test,test,1,system:masters\n")
    env = os.environ | {"HOME": str(tmp_path), "KUBECONFIG": "/dev/null", "NO_PROXY": "127.0.0.1"}
    with OwnHost(tmp_path, env) as host:
        host.run("openssl", "genrsa", "-out", "accounts.key", "2048")
        host.serve("etcd", "--data-dir=etcd", "--listen-client-urls=http://127.0.0.1:2379",
                   "--advertise-client-urls=http://127.0.0.1:2379")
        host.serve("kube-apiserver", "--etcd-servers=http://127.0.0.1:2379", "--cert-dir=certs",
                   "--bind-address=127.0.0.1", "--advertise-address=192.0.2.1",
                   "--endpoint-reconciler-type=none", "--service-cluster-ip-range=10.0.0.0/24",
                   "--token-auth-file=tokens", "--service-account-issuer=test",
                   "--service-account-key-file=accounts.key",
                   "--service-account-signing-key-file=accounts.key")
        yield host


def kubectl(host, *words, check=True):
    return host.run("kubectl", "--server=https://127.0.0.1:6443", "--token=test",
                    "--certificate-authority=certs/apiserver.crt", *words, check=check)


def test_the_manifest(cluster, tmp_path):
    wait_for(lambda: kubectl(cluster, "get", "namespace", "default", check=False).returncode == 0,
             "the API server", 180)
    kubectl(cluster, "label", "namespace", "default", "pod-security.kubernetes.io/warn=restricted")
    kubectl(cluster, "apply", "--validate=strict", "--warnings-as-errors", "-f", MANIFEST)
    (tmp_path / "wrong.yaml").write_text(MANIFEST.read_text().replace("workingDir", "workDir"))
    assert "unknown field" in kubectl(cluster, "apply", "-f", "wrong.yaml", check=False).stderr

    job = json.loads(kubectl(cluster, "get", "job", "closurex-campaign", "-ojson").stdout)["spec"]
    (container,) = job["template"]["spec"]["containers"]
    assert job["completionMode"] == "Indexed" and container["command"] == ["closurex", "fuzz"]
    (tmp_path / "seeds").mkdir()
    shutil.copy(shutil.which("true"), tmp_path / "program")
    plan = cluster.run("env", "JOB_COMPLETION_INDEX=3", paths.CLOSUREX, "fuzz", "--dry-run",
                       *container["args"]).stdout
    assert plan.startswith("r3-0: ") and "-o /shared/out -S r3-0" in plan
