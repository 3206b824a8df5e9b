#!/bin/sh
# Runs a command on a Ray cluster of two nodes that this Linux machine holds, with no route out:
#
#   sh ray_two_nodes.sh python train_rllib.py --address 10.77.0.1:6379
#
# Everything lives in new user, mount, process and network namespaces, and ends with the command.
set -eu
if [ "${1:?give a command}" != --inside ]; then
    exec unshare --map-root-user --mount-proc --pid --net --kill-child sh "$0" --inside "$@"
fi
shift

# The head node has this network namespace, and the second node has another.
mount -t tmpfs none /run
ip netns add second
ip link add head type veth peer name second netns second
ip address add 10.77.0.1/24 dev head
ip -n second address add 10.77.0.2/24 dev second
for link in lo head; do ip link set $link up; done
for link in lo second; do ip -n second link set $link up; done

# Ray asks no metadata address, name server or public address, and reports no usage.
PYTHONUSERBASE=$(python -m site --user-base || true)
export PYTHONUSERBASE HOME=/run/home RAY_TMPDIR=/run/home
export RAY_USAGE_STATS_ENABLED=0 RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER=0
mkdir $HOME
echo "max_workers: 0" > $HOME/ray_bootstrap_config.yaml
[ ! -e /etc/resolv.conf ] || mount --bind /dev/null /etc/resolv.conf

ray get-auth-token --generate > /dev/null  # Both nodes find it in the home folder.
ray start --head --node-ip-address 10.77.0.1 --num-cpus 1 --object-store-memory 200000000 \
    --include-dashboard false

# `ray start --address` needs RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER=1, and then looks up its route to a
# public address even if it is given its own. So the node is made as ray.cluster_utils makes one.
ip netns exec second python - <<END
from ray._private.node import Node
from ray._private.parameter import RayParams

addresses = {"gcs_address": "10.77.0.1:6379", "node_ip_address": "10.77.0.2"}
sizes = {"num_cpus": 1, "object_store_memory": 200_000_000}
Node(RayParams(**addresses, **sizes), shutdown_at_exit=False, spawn_reaper=False)
END

"$@"
