# shellcheck shell=bash
# What the scripts share. Sourcing it moves to the top of the repository.

set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

say() { printf '%s: %s\n' "${0##*/}" "$*" >&2; }

die() {
    say "$@"
    exit 1
}

have() { command -v "$1" >/dev/null; }

need_rust() {
    # Just after rustup's installer, the shell's PATH does not have it yet.
    have cargo || PATH=$PATH:${CARGO_HOME:-$HOME/.cargo}/bin
    have cargo || die "install Rust first: https://rustup.rs"
}

target_directory() { realpath --canonicalize-missing "${CARGO_TARGET_DIR:-target}"; }

# Runs two commands at once, and fails if either does. The second's output comes after the first's.
together() {
    local output second status=0
    output=$(mktemp)
    $2 >"$output" 2>&1 &
    second=$!
    $1 || status=$?
    wait "$second" || status=$?
    cat "$output" >&2
    rm "$output"
    return "$status"
}

as_root() {
    if ((EUID == 0)); then
        "$@"
    elif [[ -t 0 ]]; then
        sudo "$@"
    else
        sudo --non-interactive "$@"
    fi
}

# Installs those of the Debian packages that are missing. Fails, and names the rest, unless it installed all.
install_packages() {
    local package missing=() offered=() unknown=()
    for package; do
        [[ $(dpkg-query --show --showformat='${db:Status-Status}' "$package" 2>/dev/null) == installed ]] ||
            missing+=("$package")
    done
    ((${#missing[@]})) || return 0

    if have apt-get && { ((EUID == 0)) || have sudo; }; then
        say "installing ${missing[*]}"
        # One stale source fails the update, but leaves the others usable.
        as_root apt-get update -qq || true
        for package in "${missing[@]}"; do
            if [[ -n $(apt-cache madison "$package") ]]; then offered+=("$package"); else unknown+=("$package"); fi
        done
        if as_root env DEBIAN_FRONTEND=noninteractive \
            apt-get install -qq --no-install-recommends -o DPkg::Lock::Timeout=300 "${offered[@]}" >/dev/null; then
            ((${#unknown[@]})) || return 0
            missing=("${unknown[@]}")
        fi
    fi
    say "cannot install these Debian packages; install them, or your system's equivalents: ${missing[*]}"
    return 1
}

# A C compiler and some MPI.
need_mpi() {
    local wanted=()
    have cc || wanted+=(gcc libc6-dev)
    have mpicc || wanted=(gcc libc6-dev libopenmpi-dev openmpi-bin)
    install_packages "${wanted[@]}" || die "a C compiler and an MPI are needed; on a cluster, load their modules"
}

# Lets Open MPI start more ranks than there are cores, also as root and in a container. Other MPIs ignore these.
allow_local_jobs() {
    export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1
    export OMPI_MCA_rmaps_base_oversubscribe=1 PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe
    export OMPI_MCA_pml=ob1 OMPI_MCA_btl=^tcp,openib,ofi,uct,usnic OMPI_MCA_btl_vader_single_copy_mechanism=none
}
