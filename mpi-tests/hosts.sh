#!/bin/bash
# Runs a command on the head of a cluster of three hosts, alpha, beta and gamma. Each is a network
# namespace with its own host name and clock. All of it ends with the command.
#
#   hosts.sh COMMAND...          needs root
#   hosts.sh --on HOST COMMAND   stands in for ssh, inside the cluster
#
# With UNSHARED set to a directory, each host has its own there, kept in UNSHARED-HOST.
set -euo pipefail

hosts=(alpha beta gamma)
declare -A clock_offset=([alpha]=5000 [beta]=-7 [gamma]=86400)

build_cluster() {
    mount -t tmpfs none /run
    hostname head
    printf '127.0.0.1 localhost\n10.77.0.1 head\n' >/run/hosts
    mount --bind /run/hosts /etc/hosts
    ip link set lo up
    ip link add eth0 type bridge
    ip address add 10.77.0.1/24 dev eth0
    ip link set eth0 up
    local number=1 host
    for host in "${hosts[@]}"; do
        number=$((number + 1))
        echo "10.77.0.$number $host" >>/run/hosts
        ip netns add "$host"
        ip link add "$host" type veth peer name eth0 netns "$host"
        ip link set "$host" master eth0 up
        ip -n "$host" address add "10.77.0.$number/24" dev eth0
        ip -n "$host" link set eth0 up
        ip -n "$host" link set lo up
    done
}

become_host() {
    hostname "$1"
    if [[ -n ${UNSHARED:-} ]]; then
        mkdir -p "$UNSHARED" "$UNSHARED-$1"
        mount --bind "$UNSHARED-$1" "$UNSHARED"
    fi
}

case $1 in
--head)
    build_cluster
    exec "${@:2}"
    ;;
--on)
    shift
    while [[ $1 == -* ]]; do shift; done
    # As with ssh, the launcher's environment stays behind. END_TO_END_JOB lets a test find its processes.
    exec env -i PATH="$PATH" HOME="${HOME:-/}" END_TO_END_JOB="${END_TO_END_JOB:-}" UNSHARED="${UNSHARED:-}" \
        ip netns exec "$1" unshare --uts --time --monotonic="${clock_offset[$1]}" --fork "$0" --host "$@"
    ;;
--host)
    become_host "$2"
    cd /
    exec sh -c "${*:3}"
    ;;
*)
    exec unshare --net --mount --uts "$0" --head "$@"
    ;;
esac
